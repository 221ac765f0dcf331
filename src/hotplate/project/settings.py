"""A project's settings for check: the table [check] of hotplate.toml."""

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
from hotplate.project.sources import absolute
from hotplate.project.toml_file import Key, Shape, TomlFile

SETTINGS_FILE = "hotplate.toml"

_TEXTS = Shape("a list of strings", list, str)
_FILE = {"check": Shape("a table", dict)}
_SETTINGS = {"ignore": _TEXTS, "exclude": _TEXTS, "stacks": Shape("a list of tables", list, dict)}
_STACK = {
    "template": Shape("a string", str),
    "environments": _TEXTS,
    "parameters": Shape("a table of strings, numbers and booleans", dict, (str, int, float)),
}


class Stack(NamedTuple):
    template: Path
    environments: Sequence[Path] = ()
    parameters: Mapping[str, Value] = {}


class Settings(NamedTuple):
    """The table [check] of a hotplate.toml."""

    folder: Path = Path()
    ignore: Sequence[str] = ()
    exclude: Sequence[str] = ()  # patterns for paths from `folder`
    stacks: Sequence[Stack] = ()

    def stacks_of(self, template: Path) -> list[Stack]:
        return [each for each in self.stacks if each.template == absolute(template)]

    def excludes(self, path: Path) -> bool:
        name = os.path.relpath(path, self.folder)
        return any(fnmatchcase(name, pattern) for pattern in self.exclude)


def settings_for(path: str | Path) -> Settings:
    """The settings of the nearest hotplate.toml at or above a template or folder."""
    start = absolute(path)
    for folder in (start, *start.parents):
        if os.path.isfile(file := folder / SETTINGS_FILE):  # noqa: PTH113 (it never raises)
            return _read_settings(file)
    return Settings()


def hold_to_known_codes(given: Sequence[str], source: str) -> None:
    for code in given:
        if code not in codes():
            advice = suggestion(code, codes(), "`hotplate explain` lists the codes.")
            raise UsageError(f"{source}: no rule has the code {code!r}", advice)


def _read_settings(path: Path) -> Settings:
    file = TomlFile(path)
    _hold_shape(file, (), file.table, _FILE, "the file")
    table = file.table.get("check", {})
    _hold_shape(file, ("check",), table, _SETTINGS, "[check]")
    if not set(ignore := table.get("ignore", ())).issubset(codes()):
        hold_to_known_codes(ignore, file.place(("check", "ignore")))
    stacks = [_read_stack(file, *each) for each in enumerate(table.get("stacks", ()))]
    exclude = [os.path.normpath(each) for each in table.get("exclude", ())]
    return Settings(path.parent, ignore, exclude, stacks)


def _read_stack(file: TomlFile, index: int, table: dict[str, Value]) -> Stack:
    at = ("check", "stacks", index)
    _hold_shape(file, at, table, _STACK, "[[check.stacks]]")
    if "template" not in table:
        raise file.error(at, "each of [[check.stacks]] needs a template")
    paths = [table["template"], *table.get("environments", ())]
    template, *environments = (absolute(file.path.parent / each) for each in paths)
    return Stack(template, environments, table.get("parameters", {}))


def _hold_shape(
    file: TomlFile, at: Key, table: dict[str, Value], shape: Mapping[str, Shape], what: str
) -> None:
    for key, value in table.items():
        if key not in shape:
            advice = "Write it under [check]." if key in _SETTINGS else choices(key, shape)
            raise file.error((*at, key), f"{what} has no key {key!r}", advice)
        file.require((*at, key), value, shape[key])
