"""The options that hold a stack to more rules: --select and --policy."""

from __future__ import annotations

from collections.abc import Sequence
from functools import wraps
from typing import Any

import click

from hotplate.check.policies import RULE_SETS
from hotplate.cli.options import FILE, Command
from hotplate.limits import Limits
from hotplate.project.policy_files import RuleSources


def ruleset_options(command: Command) -> Command:
    """The command gets `ruleset: Ruleset`."""

    @click.option(
        "--select",
        type=click.Choice(RULE_SETS),
        multiple=True,
        help="Also apply this set of rules, which is off by default.",
    )
    @click.option(
        "--policy",
        "policies",
        type=FILE,
        metavar="FILE",
        multiple=True,
        help="Hold every resource to the policies in this file.",
    )
    @wraps(command)
    def gather(*args: Any, select: Sequence[str], policies: Sequence[str], **options: Any) -> Any:
        ruleset = RuleSources(select, policies).load(Limits.from_environment())
        return command(*args, ruleset=ruleset, **options)

    return gather
