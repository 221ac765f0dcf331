"""Finds the templates and environments in a folder, and which of the templates are stacks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from hotplate.errors import HotplateError, UsageError
from hotplate.language.bundle import TEMPLATE_SUFFIXES
from hotplate.language.text import encoding_of
from hotplate.language.versions import VERSION_KEYS
from hotplate.limits import Limits
from hotplate.project.settings import Settings, Stack
from hotplate.project.sources import absolute, load_sources, path_in

_SUFFIXES = (*TEMPLATE_SUFFIXES, ".yml", ".hot", ".json", ".env")
_LINE_START = r"""(?m)(?:^|[{,])[ \t"']*"""
_VERSION = _LINE_START + rf"""({"|".join(VERSION_KEYS)})["']?\s*:"""
_ENVIRONMENT = _LINE_START + r"""(parameters|parameter_defaults|resource_registry)["']?\s*:"""
# Together, these mark a template whose version is misspelt or missing.
_RESOURCES = r"(?m)^resources\s*:"
_BUILT_IN_TYPE = r"""\btype:[ \t"']*OS::"""


class Folder(NamedTuple):
    stacks: Sequence[Stack] = ()
    templates: Sequence[Path] = ()  # all of them, each before those that it includes
    environments: Sequence[Path] = ()
    nested: Set[Path] = frozenset()  # the templates that are written to be used by another


def discover(folder: Path, settings: Settings, limits: Limits) -> Folder:
    """What a folder holds. Its stacks are those that the settings list there, then each template
    that no other includes, with the environment that is plainly its own.
    """
    files = list(_files_in(absolute(folder), settings))
    templates, environments = [], []
    for path in files:
        text = _text(path, limits)
        if re.search(_VERSION, text) or (
            re.search(_RESOURCES, text) and re.search(_BUILT_IN_TYPE, text)
        ):
            templates.append(path)
        elif re.search(_ENVIRONMENT, text):
            environments.append(path)
    includes = {path: _included(Stack(path), limits) for path in templates}
    mapped = {each for path in environments for each in _mapped(path, limits)}
    nested = mapped.union(*includes.values())
    roots = [path for path in templates if path not in nested]

    listed = [each for each in settings.stacks if each.template.is_relative_to(absolute(folder))]
    covered = {each.template for each in listed}.union(*(_included(e, limits) for e in listed))
    unlisted = [root for root in roots if root not in covered]
    found = [Stack(root, _environment_of(root, roots, environments)) for root in unlisted]
    covered = covered.union(roots, *(_included(each, limits) for each in found))
    # What is left is mapped only by an environment that no root takes, or includes itself.
    templates += (path for path in files if path in mapped and path not in includes)
    templates.sort(key=lambda path: -len(includes.get(path, ())))
    for path in templates:
        if path not in covered:
            found.append(Stack(path))
            covered.update(includes.get(path, ()))
    nested.difference_update(each.template for each in listed)
    return Folder(listed + found, templates, environments, nested)


def _files_in(folder: Path, settings: Settings) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, onerror=_refuse):
        folders[:] = sorted(name for name in folders if _is_wanted(Path(parent, name), settings))
        for path in (Path(parent, name) for name in sorted(files)):
            if path.suffix.lower() in _SUFFIXES and _is_wanted(path, settings) and path.is_file():
                yield path


def _is_wanted(path: Path, settings: Settings) -> bool:
    return not path.name.startswith(".") and not settings.excludes(path)


def _text(path: Path, limits: Limits) -> str:
    """Enough of a file to tell its kind. A template with a bad byte must still be found."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.file_bytes)
    except OSError as error:
        _refuse(error)
    return data.decode(encoding_of(data), "replace").replace("\r", "\n")


def _refuse(error: OSError) -> NoReturn:
    raise UsageError(f"cannot read {error.filename}: {error.strerror}") from None


def _included(stack: Stack, limits: Limits) -> set[Path]:
    """The files that a stack names, at any depth."""
    with suppress(HotplateError):  # checking the stack will report it
        environments = list(map(str, stack.environments))
        bundle = load_sources(str(stack.template), environments, limits=limits).bundle
        names = bundle.files.keys() - {bundle.template}
        return {path_in(bundle, name) for name in names}
    return set()


def _mapped(environment: Path, limits: Limits) -> set[Path]:
    """The templates that an environment's registry leads to, at any depth."""
    with suppress(HotplateError):  # then none is taken for nested, and each is checked as a root
        bundle, encodings, _ = load_sources(None, [str(environment)], limits=limits)
        return {path_in(bundle, name) for name in encodings} - {environment}
    return set()


def _environment_of(root: Path, roots: list[Path], environments: list[Path]) -> list[Path]:
    beside = [path for path in environments if path.parent == root.parent]
    stems = (root.stem, *(f"{root.stem}{joint}env" for joint in ".-_"))
    if named := [path for path in beside if path.stem in stems]:
        return named[:1]
    is_alone = sum(each.parent == root.parent for each in roots) == 1
    return beside if is_alone and len(beside) == 1 else []
