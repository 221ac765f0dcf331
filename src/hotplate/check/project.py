"""A folder of templates: its settings, and which of its files are stacks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from hotplate.check.explanations import codes
from hotplate.errors import HotplateError, UsageError
from hotplate.language.spelling import choices, suggestion
from hotplate.language.values import Value
from hotplate.language.versions import VERSION_KEYS
from hotplate.limits import Limits
from hotplate.sources import load_bundle

SETTINGS_FILE = "hotplate.toml"

_SUFFIXES = (".yaml", ".yml", ".template", ".hot", ".json", ".env")
_LINE_START = r"""(?m)(?:^|[{,])[ \t"']*"""
_TEMPLATE = _LINE_START + rf"""({"|".join(VERSION_KEYS)})["']?\s*:"""
_ENVIRONMENT = _LINE_START + r"""(parameters|parameter_defaults|resource_registry)["']?\s*:"""

_Shape = tuple[type, type | tuple[type, ...], str]  # of a value, of its members, and in words
_TEXTS: _Shape = (list, str, "a list of strings")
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
        return [each for each in self.stacks if each.template == _absolute(template)]

    def excludes(self, path: Path) -> bool:
        name = os.path.relpath(path, self.folder)
        return any(fnmatchcase(name, pattern.rstrip("/")) for pattern in self.exclude)


def settings_for(path: str | Path) -> Settings:
    """Those of the nearest hotplate.toml at or above a template or folder."""
    start = _absolute(Path(path))
    for folder in (start, *start.parents):
        if os.path.isfile(file := folder / SETTINGS_FILE):  # noqa: PTH113 (it never raises)
            return _read_settings(file)
    return Settings()


def hold_to_known_codes(given: Sequence[str], source: str) -> None:
    for code in given:
        if code not in codes():
            advice = suggestion(code, codes(), "`hotplate explain` lists the codes.")
            raise UsageError(f"{source}: no rule has the code {code!r}", advice)


def _read_settings(file: Path) -> Settings:
    import tomllib

    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("check", {})
    except (OSError, ValueError) as error:
        raise UsageError(f"{file}: {error}") from None
    _hold_shape(table, _SETTINGS, f"{file}: [check]")
    hold_to_known_codes(table.get("ignore", ()), str(file))
    stacks = [_read_stack(each, file) for each in table.pop("stacks", ())]
    return Settings(file.parent, **table, stacks=stacks)


def _read_stack(table: dict[str, Value], file: Path) -> Stack:
    _hold_shape(table, _STACK, f"{file}: [[check.stacks]]")
    if "template" not in table:
        raise UsageError(f"{file}: each of [[check.stacks]] needs a template")
    paths = [table["template"], *table.get("environments", ())]
    template, *environments = (_absolute(file.parent / each) for each in paths)
    return Stack(template, environments, table.get("parameters", {}))


def _hold_shape(table: Value, shape: Mapping[str, _Shape], what: str) -> None:
    if not isinstance(table, dict):
        raise UsageError(f"{what} must be a table")
    for key, value in table.items():
        if key not in shape:
            raise UsageError(f"{what} has no key {key!r}", choices(key, shape))
        kind, member, wanted = shape[key]
        members = value.values() if isinstance(value, dict) else value
        if not isinstance(value, kind) or not all(isinstance(each, member) for each in members):
            raise UsageError(f"{what}: {key} must be {wanted}")


def stacks_in(folder: Path, settings: Settings, limits: Limits) -> list[Stack]:
    """Those that the settings list there, then each template that no other includes."""
    listed = [each for each in settings.stacks if each.template.is_relative_to(_absolute(folder))]
    covered = {each.template for each in listed}.union(*(_reached_from(e, limits) for e in listed))
    found = _discovered(folder, settings, limits)
    return listed + [each for each in found if _absolute(each.template) not in covered]


def _discovered(folder: Path, settings: Settings, limits: Limits) -> list[Stack]:
    """Each root has the environment that is plainly its own, if there is one."""
    templates, environments = [], []
    for path in _files_in(folder, settings):
        text = _head(path, limits)
        if re.search(_TEMPLATE, text):
            templates.append(path)
        elif re.search(_ENVIRONMENT, text):
            environments.append(path)
    includes = {path: _reached_from(Stack(path), limits) for path in templates}
    mapped = {each for path in environments for each in _reached_from(Stack(path, [path]), limits)}
    nested = mapped.union(*includes.values())
    roots = [path for path in templates if _absolute(path) not in nested]
    stacks = [Stack(root, _environment_of(root, roots, environments)) for root in roots]
    covered = {each for stack in stacks for each in _reached_from(stack, limits)}
    # What is left is mapped only by an environment that no root takes, or includes itself.
    for path in sorted(templates, key=lambda path: -len(includes[path])):
        if path not in roots and _absolute(path) not in covered:
            stacks.append(Stack(path))
            covered |= includes[path]
    return stacks


def _files_in(folder: Path, settings: Settings) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if _is_wanted(Path(parent, name), settings))
        for path in (Path(parent, name) for name in sorted(files)):
            if path.suffix in _SUFFIXES and _is_wanted(path, settings) and path.is_file():
                yield path


def _is_wanted(path: Path, settings: Settings) -> bool:
    return not path.name.startswith(".") and not settings.excludes(path)


def _head(path: Path, limits: Limits) -> str:
    """The ASCII in a file, whichever form of Unicode it is saved in."""
    try:
        with path.open("rb") as file:
            return file.read(limits.file_bytes).replace(b"\0", b"").decode("ascii", "ignore")
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _reached_from(stack: Stack, limits: Limits) -> set[Path]:
    with suppress(HotplateError):  # checking the stack will report it
        bundle = load_bundle(str(stack.template), list(map(str, stack.environments)), limits=limits)
        names = bundle.files.keys() - {bundle.template}
        return {_absolute(Path(bundle.origin, name)) for name in names}
    return set()


def _environment_of(root: Path, roots: list[Path], environments: list[Path]) -> list[Path]:
    beside = [path for path in environments if path.parent == root.parent]
    stems = (root.stem, *(f"{root.stem}{joint}env" for joint in ".-_"))
    if named := [path for path in beside if path.stem in stems]:
        return named[:1]
    is_alone = sum(each.parent == root.parent for each in roots) == 1
    return beside if is_alone and len(beside) == 1 else []
