"""Writes a stored revision out as files, from which the same stack can be deployed again."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import yaml

from hotplate.errors import UsageError
from hotplate.language.bundle import TEMPLATE_SUFFIXES, is_url, resolve_name
from hotplate.language.diagnostics import TemplateError
from hotplate.language.document import parse_document
from hotplate.language.nodes import MapNode, ScalarNode, YamlNode, walk
from hotplate.language.program import Program
from hotplate.language.registry import Level, based
from hotplate.language.values import Value
from hotplate.language.versions import VERSION_KEYS
from hotplate.tree.secrecy import Secrecy, secrecy_of

TEMPLATE, ENVIRONMENT = "main.yaml", "environment.yaml"

_ELSEWHERE = "files"  # the folder for files whose own names would lead out of the export
# It takes the place of a secret that a template spells out. Check then points at that line.
_LEFT_OUT = {"get_param": "a secret that was left out"}


class Export(NamedTuple):
    """The files of an export, by their names within its folder."""

    files: Mapping[str, str]
    left_out: list[str]  # the secrets that it lacks, in words


def exported(program: Program, *, secrets: bool) -> Export:
    return _Exporter(program, Secrecy() if secrets else secrecy_of(program), secrets).run()


def write_export(export: Export, folder: Path, *, private: bool) -> None:
    """Write the files into a folder that is new or empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder", "An export overwrites nothing.")
    mode = 0o600 if private else 0o666
    for name, text in export.files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(text.encode(errors="replace"))


class _Exporter:
    def __init__(self, program: Program, hidden: Secrecy, secrets: bool) -> None:
        self._program, self._bundle, self._hidden = program, program.bundle, hidden
        self._hidden_names = set() if secrets else hidden.names | _declared_hidden(program)
        self._secrets = secrets
        self._left_out: list[str] = []
        self._names = {self._bundle.template: TEMPLATE}  # in the export, by those in the bundle
        self._pending = [(self._bundle.template, True)]

    def run(self) -> Export:
        files = {ENVIRONMENT: _as_yaml(self._environment())}
        while self._pending:
            name, is_template = self._pending.pop(0)
            if name in self._hidden.files:
                self._left_out.append(f"the file {self._names[name]}")
            else:
                text = self._bundle.files[name]
                is_template = is_template or any(key in text for key in VERSION_KEYS)
                files[self._names[name]] = self._template(name) if is_template else text
        return Export(files, self._left_out)

    def _include(self, name: str, *, is_template: bool) -> str:
        """The file's name in the export, which it now is a part of."""
        if name not in self._names:
            self._names[name] = self._free_name(name)
            self._pending.append((name, is_template))
        return self._names[name]

    def _free_name(self, name: str) -> str:
        taken = [ENVIRONMENT, *self._names.values()]

        def is_free(candidate: str) -> bool:  # and neither is a folder of the other
            return all(
                posixpath.commonpath([candidate, each]) not in (candidate, each) for each in taken
            )

        is_plain = name.isprintable() and not is_url(name) and name == posixpath.normpath(name)
        leaves = name.startswith("/") or any(part.startswith(".") for part in name.split("/"))
        if is_plain and not leaves and is_free(name):
            return name
        base = re.sub(r"[^\w.-]", "_", posixpath.basename(name))[-100:].lstrip(".") or "file"
        folders = (_ELSEWHERE + (f"-{n}" if n > 1 else "") for n in range(1, len(taken) + 2))
        return next(filter(is_free, (f"{folder}/{base}" for folder in folders)))

    # Templates.

    def _template(self, name: str) -> str:
        """The file's own text, unless a reference must change or a secret must go."""
        text = self._bundle.files[name]
        try:
            root = parse_document(name, text, self._program.limits)
        except TemplateError:
            return text
        if not isinstance(root, MapNode) or root.entries.keys().isdisjoint(VERSION_KEYS):
            return text
        changes = dict(self._new_references(name, root)) | dict(self._without_secrets(name, root))
        return _as_yaml(_rebuilt(root, changes)) if changes else text

    def _new_references(self, name: str, root: MapNode) -> Iterator[tuple[YamlNode, Value]]:
        here = self._names[name]
        for node, is_template in _references(root):
            if (found := self._bundle.locate(node.value, name)) is not None:
                there = self._include(found, is_template=is_template)
                if resolve_name(node.value, here) != there:
                    yield node, posixpath.relpath(f"/{there}", posixpath.dirname(f"/{here}"))

    def _without_secrets(self, name: str, root: MapNode) -> Iterator[tuple[YamlNode, Value]]:
        if self._secrets:
            return
        template, here = self._program.template(name), self._names[name]
        section = root.entries.get("parameters") or root.entries.get("Parameters")
        for key, declared in section.entries.items() if isinstance(section, MapNode) else ():
            parts = declared.entries if isinstance(declared, MapNode) else {}
            default = parts.get("default") or parts.get("Default")
            if default and default.value not in (None, "") and self._hidden.hides(template, key):
                self._left_out.append(f"the default of {key} in {here}")
                yield default, None
        for literal in self._hidden.literals:
            if literal.node.file == name and literal.node.value not in (None, ""):
                self._left_out.append(f"a value that is written in {here}")
                yield literal.node, _LEFT_OUT

    # The environment.

    def _environment(self) -> dict[str, Value]:
        environment = self._program.environment
        sections = environment.data | {
            "parameters": self._public(environment.parameters),
            "parameter_defaults": self._public(environment.parameter_defaults),
            "resource_registry": self._registry(environment.registry.top, top=True),
        }
        return {name: section for name, section in sections.items() if section}

    def _public(self, values: Mapping[str, Value]) -> dict[str, Value]:
        self._left_out += (f"the parameter {name}" for name in values if name in self._hidden_names)
        return {name: value for name, value in values.items() if name not in self._hidden_names}

    def _registry(self, level: Level, *, top: bool) -> dict[str, Value]:
        entries: dict[str, Value] = {kind: sorted(flags) for kind, flags in level.flags.items()}
        for name, entry in level.entries.items():
            entries[name] = entry.target
            if entry.target.endswith(TEMPLATE_SUFFIXES) and entry.span is not None:
                references = based(entry.target, entry.base_url), entry.target
                found = (self._bundle.locate(each, entry.span.file) for each in references)
                if (file := next(filter(None, found), None)) is not None:
                    entries[name] = self._include(file, is_template=True)
        inner = {name: self._registry(each, top=False) for name, each in level.resources.items()}
        return entries | ({"resources": inner} if top and inner else inner)


def _declared_hidden(program: Program) -> set[str]:
    """Also those of templates that nothing uses now, which an environment may still feed."""
    parameters = (each for template in program.templates() for each in template.parameters.values())
    return {each.name for each in parameters if each.hidden}


def _references(root: MapNode) -> Iterator[tuple[YamlNode, bool]]:
    """Each text that may name a file, and whether that would be a template."""
    for node in walk(root):
        for key, entry in node.entries.items() if isinstance(node, MapNode) else ():
            if key == "get_file" and isinstance(entry.value, str):
                yield entry, False
            elif key in ("type", "Type", "TemplateURL", "resources"):
                texts = (
                    each for each in (entry, *entry.children()) if isinstance(each, ScalarNode)
                )
                yield from (
                    (each, True) for each in texts if str(each.value).endswith(TEMPLATE_SUFFIXES)
                )


def _rebuilt(node: YamlNode, changes: Mapping[YamlNode, Value]) -> Value:
    if node in changes:
        return changes[node]
    if changes.keys().isdisjoint(walk(node)):  # as it is, so that an alias stays an alias
        return node.value
    if isinstance(node, MapNode):
        return {key: _rebuilt(entry, changes) for key, entry in node.entries.items()}
    return [_rebuilt(item, changes) for item in node.children()]


class _Dumper(yaml.SafeDumper):
    """Writes text of several lines as a block."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def _as_yaml(value: Value) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
