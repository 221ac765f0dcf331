"""A project's settings for check: the table [check] of hotplate.toml."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hotplate.check.explanations import codes
from hotplate.errors import UsageError
from hotplate.language.spelling import choices, suggestion
from hotplate.language.values import Value
from hotplate.project.sources import absolute

if TYPE_CHECKING:
    from hotplate.project.toml_file import Key, TomlFile

SETTINGS_FILE = "hotplate.toml"

_Shape = tuple[type, type | tuple[type, ...], str]  # of a value, of its members, and in words
_TEXTS: _Shape = (list, str, "a list of strings")
_FILE: Mapping[str, _Shape] = {"check": (dict, object, "a table")}
_SETTINGS = {"ignore": _TEXTS, "exclude": _TEXTS, "stacks": (list, dict, "a list of tables")}
_STACK = {
    "template": (str, str, "a string"),
    "environments": _TEXTS,
    "parameters": (dict, (str, int, float), "a table of strings, numbers and booleans"),
}


class Stack(NamedTuple):
    template: Path
    environments: Sequence[Path] = ()
    parameters: Mapping[str, Value] = {}


class Settings(NamedTuple):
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
    """Those of the nearest hotplate.toml at or above a template or folder."""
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
    from hotplate.project.toml_file import TomlFile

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
    file: TomlFile, at: Key, table: dict[str, Value], shape: Mapping[str, _Shape], what: str
) -> None:
    for key, value in table.items():
        if key not in shape:
            advice = "Write it under [check]." if key in _SETTINGS else choices(key, shape)
            raise file.error((*at, key), f"{what} has no key {key!r}", advice)
        kind, member, wanted = shape[key]
        members = value.values() if isinstance(value, dict) else value
        if not isinstance(value, kind) or not all(isinstance(each, member) for each in members):
            raise file.error((*at, key), f"{key} must be {wanted}")
