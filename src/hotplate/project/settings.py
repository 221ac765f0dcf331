"""A project's hotplate.toml: the table [check], and the stages that `stages` reads."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from hotplate.check.explanations import codes
from hotplate.errors import UsageError
from hotplate.language.spelling import choices, suggestion
from hotplate.language.values import Value
from hotplate.project.policy_files import RULE_KEYS, RuleSources, rule_sources
from hotplate.project.sources import absolute
from hotplate.project.stages import Stage, read_stages
from hotplate.project.toml_file import TABLES, TEXT, TEXTS, Shape, TomlFile

SETTINGS_FILE = "hotplate.toml"

_FILE = {"check": Shape("a table", dict), "stages": TABLES, "stacks": TABLES}
_SETTINGS = {
    "ignore": TEXTS,
    "exclude": TEXTS,
    "stacks": Shape("a list of tables", list, dict),
    **RULE_KEYS,
}
_STACK = {
    "template": TEXT,
    "environments": TEXTS,
    "parameters": Shape("a table of strings, numbers and booleans", dict, (str, int, float)),
}


class Stack(NamedTuple):
    template: Path
    environments: Sequence[Path] = ()
    parameters: Mapping[str, Value] = {}
    rules: RuleSources = RuleSources()  # those of its stage


class Settings(NamedTuple):
    """What a hotplate.toml says. All but the stages is from its table [check]."""

    folder: Path = Path()
    ignore: Sequence[str] = ()
    exclude: Sequence[str] = ()  # patterns for paths from `folder`
    stacks: Sequence[Stack] = ()
    stages: Mapping[str, Stage] = {}
    rules: RuleSources = RuleSources()

    def stage(self, name: str) -> Stage:
        if name in self.stages:
            return self.stages[name]
        if not self.folder.is_absolute():
            raise UsageError(
                f"there is no {SETTINGS_FILE} in this folder or above it",
                "A stage is named in that file, as in [stages.dev].",
            )
        advice = choices(name, self.stages) if self.stages else "Name one, as in [stages.dev]."
        raise UsageError(f"{self.folder / SETTINGS_FILE} has no stage {name!r}", advice)

    def stacks_of(self, template: Path) -> list[Stack]:
        return [each for each in self.stacks if each.template == absolute(template)]

    def excludes(self, path: Path) -> bool:
        name = os.path.relpath(path, self.folder)
        return any(fnmatchcase(name, pattern) for pattern in self.exclude)


def settings_for(path: str | Path, overrides: Mapping[Path, str] = {}) -> Settings:
    """The settings of the nearest hotplate.toml at or above a template or folder.

    `overrides` are texts that stand in for files on disk.
    """
    start = absolute(path)
    for folder in (start, *start.parents):
        if os.path.isfile(file := folder / SETTINGS_FILE):  # noqa: PTH113 (it never raises)
            return _read_settings(TomlFile(file, overrides.get(file)))
    return Settings()


def hold_to_known_codes(given: Sequence[str], source: str) -> None:
    for code in given:
        if code not in codes():
            advice = suggestion(code, codes(), "`hotplate explain` lists the codes.")
            raise UsageError(f"{source}: no rule has the code {code!r}", advice)


def _read_settings(file: TomlFile) -> Settings:
    for key in (each for each in file.table if each in _SETTINGS and each not in _FILE):
        raise file.error((key,), f"the file has no key {key!r}", "Write it under [check].")
    file.require_table((), file.table, _FILE, "the file")
    table = file.table.get("check", {})
    file.require_table(("check",), table, _SETTINGS, "[check]")
    if not set(ignore := table.get("ignore", ())).issubset(codes()):
        hold_to_known_codes(ignore, file.place(("check", "ignore")))
    stacks = [_read_stack(file, *each) for each in enumerate(table.get("stacks", ()))]
    exclude = [os.path.normpath(each) for each in table.get("exclude", ())]
    rules = rule_sources(file, ("check",), table)
    return Settings(file.path.parent, ignore, exclude, stacks, read_stages(file, rules), rules)


def _read_stack(file: TomlFile, index: int, table: dict[str, Value]) -> Stack:
    at = ("check", "stacks", index)
    file.require_table(at, table, _STACK, "[[check.stacks]]")
    if "template" not in table:
        raise file.error(at, "each of [[check.stacks]] needs a template")
    paths = [table["template"], *table.get("environments", ())]
    template, *environments = (absolute(file.path.parent / each) for each in paths)
    return Stack(template, environments, table.get("parameters", {}))
