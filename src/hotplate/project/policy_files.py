"""The rule sets and policy files that options and settings name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hotplate.check.policies import RULE_SETS, PolicyFile, Ruleset
from hotplate.errors import UsageError
from hotplate.language.spelling import choices
from hotplate.language.text import decode
from hotplate.limits import Limits
from hotplate.project.sources import absolute
from hotplate.project.toml_file import TEXTS, Key, TomlFile

RULE_KEYS = {"select": TEXTS, "policies": TEXTS}  # of a table of settings


class RuleSources(NamedTuple):
    """The rule sets and the policy files that a user names."""

    select: Sequence[str] = ()
    policies: Sequence[str | os.PathLike[str]] = ()

    def load(self, limits: Limits) -> Ruleset:
        """Read the files. It raises at any mistake in them."""
        _hold_to_rule_sets(self.select, lambda: "select")
        files = tuple(_read(Path(each), limits) for each in self.policies)
        ruleset = Ruleset(tuple(self.select), files)
        ruleset.policies(limits)
        return ruleset


def rule_sources(file: TomlFile, at: Key, table: Mapping[str, Any]) -> RuleSources:
    """Those of a table whose `RULE_KEYS` have their shapes. Paths are relative to the file."""
    select = table.get("select", ())
    _hold_to_rule_sets(select, lambda: file.place((*at, "select")))
    paths = [absolute(file.path.parent / each) for each in table.get("policies", ())]
    return RuleSources(select, paths)


def _hold_to_rule_sets(given: Iterable[str], source: Callable[[], str]) -> None:
    for name in given:
        if name not in RULE_SETS:
            message = f"{source()}: there is no rule set {name!r}"
            raise UsageError(message, choices(name, RULE_SETS))


def _read(path: Path, limits: Limits) -> PolicyFile:
    name = min(os.path.relpath(path), str(absolute(path)), key=len)
    try:
        with path.open("rb") as file:
            return PolicyFile(name, decode(name, file.read(limits.file_bytes + 1)))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"cannot read the policy file {name}: {cause}") from None
