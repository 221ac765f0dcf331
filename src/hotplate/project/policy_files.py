"""Reads policy files from disk."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from hotplate.check.policies import RULE_SETS, PolicyFile, Ruleset
from hotplate.errors import UsageError
from hotplate.language.spelling import choices
from hotplate.language.text import decode
from hotplate.limits import Limits


def load_ruleset(
    select: Iterable[str], paths: Iterable[str | os.PathLike[str]], limits: Limits
) -> Ruleset:
    """These rule sets, and the policies in these files. It raises at any mistake in them."""
    select = tuple(select)
    hold_to_rule_sets(select, "select")
    ruleset = Ruleset(select, tuple(_read(Path(each), limits) for each in paths))
    ruleset.policies(limits)
    return ruleset


def hold_to_rule_sets(given: Iterable[str], source: str) -> None:
    for name in given:
        if name not in RULE_SETS:
            raise UsageError(f"{source}: there is no rule set {name!r}", choices(name, RULE_SETS))


def _read(path: Path, limits: Limits) -> PolicyFile:
    name = min(os.path.relpath(path), os.path.abspath(path), key=len)  # noqa: PTH100 (keeps links)
    try:
        with path.open("rb") as file:
            return PolicyFile(name, decode(name, file.read(limits.file_bytes + 1)))
    except OSError as error:
        raise UsageError(f"cannot read the policy file {name}: {error.strerror}") from None
