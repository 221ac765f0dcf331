"""Everything that a stack is made from: its files, and the values given for it."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from hotplate.language.diagnostics import TemplateError
from hotplate.language.values import Value
from hotplate.language.versions import VERSION_KEYS
from hotplate.limits import Limits

_DECLARES_VERSION = re.compile(
    rf"""(?:^|[{{,])[ \t]*["']?(?:{"|".join(VERSION_KEYS)})["']?[ \t]*:""", re.MULTILINE
)
TEMPLATE_SUFFIXES = (".yaml", ".template")

Signals = Literal["direct", "swift"]  # whether guests call hotplate itself, or temporary URLs


class Bundle(NamedTuple):
    """The text of a stack's files, and the values given for its parameters."""

    template: str  # the root's name in `files`
    files: Mapping[str, str]
    environments: tuple[str, ...] = ()  # names in `files`; a later one beats an earlier one
    parameters: Mapping[str, Value] = MappingProxyType({})
    parameters_win: bool = True  # over the environments' own; in Heat's API they do not
    origin: str = ""  # the local folder that names are relative to; none if a client sent them
    outside: tuple[str, ...] = ()  # the files from outside the project, or from hidden places in it
    # The parameters whose values are secret by their source: such a file, a variable or an output.
    outside_parameters: tuple[str, ...] = ()
    secret_outputs: tuple[str, ...] = ()  # those that feed a secret of another stack
    signals: Signals = "direct"  # decides the transport of each resource that names none

    @property
    def secret_files(self) -> list[str]:
        """The files from outside that are neither templates nor environments."""
        others = (name for name in self.outside if name not in self.environments)
        return [name for name in others if not _DECLARES_VERSION.search(self.files[name])]

    def locate(self, reference: str, from_file: str) -> str | None:
        """The name in `files` of what `from_file` calls `reference`."""
        if not self.origin and reference in self.files:
            return reference
        name = resolve_name(reference, from_file)
        return name if name in self.files else None

    def display(self, name: str) -> str:
        """A file's name as the user would type it in the working directory."""
        if not self.origin or is_url(name) or name.startswith("<"):
            return name
        path = posixpath.normpath(posixpath.join(self.origin, name))
        return min(os.path.relpath(path), path, key=len)

    def overlaid(self, newer: Bundle) -> Bundle:
        """This bundle, with whatever `newer` gives in place of its own."""
        if not newer.template and self.origin and newer.origin:
            newer = newer._seen_from(self.origin)
        superseded = newer._environment_parameters()
        kept = {name: value for name, value in self.parameters.items() if name not in superseded}
        still = kept.keys() - newer.parameters.keys()
        still_outside = (name for name in self.outside_parameters if name in still)
        earlier = (name for name in self.environments if name not in newer.environments)
        return Bundle(
            newer.template or self.template,
            {**self.files, **newer.files},
            (*earlier, *newer.environments),
            {**kept, **newer.parameters},
            newer.parameters_win,
            newer.origin if newer.template else self.origin,
            (*(name for name in self.outside if name not in newer.files), *newer.outside),
            (*still_outside, *newer.outside_parameters),
            self.secret_outputs,
            self.signals,
        )

    def _seen_from(self, origin: str) -> Bundle:
        def renamed(name: str) -> str:
            if is_url(name) or posixpath.isabs(name):
                return name
            return posixpath.relpath(posixpath.join(self.origin, name), origin)

        return self._replace(
            files={renamed(name): text for name, text in self.files.items()},
            environments=tuple(map(renamed, self.environments)),
            origin=origin,
            outside=tuple(map(renamed, self.outside)),
        )

    def _environment_parameters(self) -> set[str]:
        from hotplate.language.document import parse_document  # the store does without YAML

        names: set[str] = set()
        for name in self.environments:
            try:
                data = parse_document(name, self.files.get(name, ""), Limits()).value
            except TemplateError:
                continue  # reported when the bundle is read as a program
            if isinstance(data, dict) and isinstance(given := data.get("parameters"), dict):
                names.update(key for key, value in given.items() if value is not None)
        return names


def is_url(name: str) -> bool:
    return "://" in name


def resolve_name(reference: str, from_file: str) -> str:
    """The name that `reference` stands for when `from_file` writes it."""
    if is_url(reference) or is_url(from_file):
        from urllib.parse import unquote, urljoin

        if reference.startswith("file:///") and not is_url(from_file):
            return posixpath.normpath(unquote(reference.removeprefix("file://")))
        try:
            return reference if is_url(reference) else urljoin(from_file, reference)
        except ValueError:
            return reference
    return posixpath.normpath(posixpath.join(posixpath.dirname(from_file), reference))
