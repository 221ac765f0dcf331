"""The resource registry: what a type's name stands for, and what is set for single resources."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from hotplate.language.bundle import TEMPLATE_SUFFIXES, Bundle, is_url, resolve_name
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.nodes import MapNode, YamlNode
from hotplate.language.reading import SectionReader
from hotplate.language.spelling import choices, suggestion

HOOKS = ("pre-create", "pre-update", "pre-delete", "post-create", "post-update", "post-delete")
_FLAGS = {"hooks": HOOKS, "restricted_actions": ("update", "replace")}
_GNOCCHI_ALARMS = ("AggregationByMetrics", "AggregationByResources", "Resources")
DEFAULT_ALIASES = {
    "OS::Quantum*": "OS::Neutron*",
    "OS::Metering::Alarm": "OS::Aodh::Alarm",
    **{
        f"OS::Ceilometer::{kind}Alarm": f"OS::Aodh::{kind}Alarm"
        for kind in ("", "Combination", *(f"Gnocchi{each}" for each in _GNOCCHI_ALARMS))
    },
}


class Mapped(NamedTuple):
    name: str  # of a built-in type, or of a template in the bundle's files
    is_template: bool


class Entry(NamedTuple):
    name: str
    target: str
    span: Span | None = None  # of the name; the default aliases have none
    base_url: str = ""


class Level:
    """The entries for a stack, or for the resources of one name or pattern within it."""

    def __init__(self, span: Span | None = None) -> None:
        self.span = span
        self.entries: dict[str, Entry] = {}
        self.flags: dict[str, frozenset[str]] = {}
        self.resources: dict[str, Level] = {}


def based(reference: str, base_url: str) -> str:
    """A reference in a registry, with the registry's `base_url` applied."""
    if not base_url or is_url(reference):
        return reference
    if is_url(base_url):
        return resolve_name(reference, base_url.rstrip("/") + "/")
    return posixpath.join(base_url, reference)


def read_level(
    entries: Mapping[str, tuple[YamlNode, YamlNode]],
    reader: SectionReader,
    base_url: str = "",
    top: bool = True,
) -> Level:
    """Read a registry from its keys, each with its key's node and its value's."""
    level = Level()
    if "base_url" in entries and isinstance(entries["base_url"][1].value, str):
        base_url = entries["base_url"][1].value
    for name, (key, node) in entries.items():
        if node.value is None:
            if name.endswith("*"):
                kept = level.entries.items()
                level.entries = {n: e for n, e in kept if not n.startswith(name[:-1])}
        elif name in _FLAGS:
            level.flags[name] = _read_flags(name, node, reader)
        elif isinstance(node, MapNode) and (name == "resources" or not top):
            inner = read_level(pairs(node), reader, base_url, top=False)
            inner.span = key.span
            level.resources.update(inner.resources if top else {name: inner})
        elif not isinstance(node.value, str):
            reader.wrong_kind(node, f"the registry's entry {name!r}", "a type or a file")
        elif name != "base_url":
            level.entries[name] = Entry(name, node.value, key.span, base_url)
    return level


def pairs(node: MapNode) -> dict[str, tuple[YamlNode, YamlNode]]:
    return {name: (node.keys[name], entry) for name, entry in node.entries.items()}


def _read_flags(kind: str, node: YamlNode, reader: SectionReader) -> frozenset[str]:
    flags = set()
    for item in node.children() if isinstance(node.value, list) else [node]:
        if item.value in _FLAGS[kind]:
            flags.add(item.value)
        else:
            advice = choices(str(item.value), _FLAGS[kind])
            reader.report(f"{kind} cannot hold {item.value!r}", item.span, advice)
    return frozenset(flags)


class _Query(NamedTuple):
    own: Level | None
    within: frozenset[str]
    known: Callable[[str], bool] | None
    span: Span


class Registry:
    """The merged `resource_registry` of a stack's environments."""

    def __init__(self, bundle: Bundle, top: Level) -> None:
        self.bundle = bundle
        self.top = top
        self.has_resource_entries = bool(top.resources)
        self._defaults = Level()
        self._defaults.entries = {name: Entry(name, to) for name, to in DEFAULT_ALIASES.items()}
        self._wildcards = {
            level: [entry for entry in level.entries.values() if entry.name.endswith("*")]
            for level in (top, self._defaults)
        }
        self._resolved: dict[object, Mapped] = {}

    def resolve(
        self,
        type_name: str,
        path: tuple[str, ...],
        from_file: str,
        within: frozenset[str] = frozenset(),
        span: Span | None = None,
        known: Callable[[str], bool] | None = None,
    ) -> Mapped:
        """What a type stands for at an address. Raises TemplateError.

        A mapping to one of the enclosing templates, `within`, does not apply. If `known` tells
        the built-in types, a mapping that leads to none gives way to the next, as in Heat.
        """
        own = self._siblings(path).get(path[-1]) if self.has_resource_entries and path else None
        key = (type_name, own, from_file, within, known)
        target = self._resolved.get(key)
        if target is None:
            query = _Query(own, within, known, span or Span(from_file))
            if type_name.endswith(TEMPLATE_SUFFIXES):
                target = self._template(type_name, from_file, query.span)
            else:
                target = self._follow(type_name, query, ())
            self._resolved[key] = target
        return target

    def hooks(self, path: tuple[str, ...]) -> frozenset[str]:
        return self._flags("hooks", path)

    def restricted_actions(self, path: tuple[str, ...]) -> frozenset[str]:
        return self._flags("restricted_actions", path)

    def _flags(self, kind: str, path: tuple[str, ...]) -> frozenset[str]:
        if not self.has_resource_entries or not path:
            return frozenset()
        levels = _matching(self._siblings(path), path[-1])
        return frozenset(flag for level in levels for flag in level.flags.get(kind, ()))

    def _siblings(self, path: tuple[str, ...]) -> Mapping[str, Level]:
        """The per-resource entries that hold in the stack of the resource at `path`."""
        levels = self.top.resources
        for name in path[:-1]:
            levels = {k: v for level in _matching(levels, name) for k, v in level.resources.items()}
        return levels

    def _follow(self, name: str, query: _Query, trail: tuple[str, ...]) -> Mapped:
        if name in trail or len(trail) > 100:
            loop = " -> ".join((*trail[:10], name))
            message = f"the registry's mappings never end: {loop}"
            raise TemplateError(Diagnostic("invalid-environment", message, query.span))
        dead_end = None
        for entry in self._candidates(name, query.own):
            if entry.target.endswith(TEMPLATE_SUFFIXES):
                at = entry.span or query.span
                target = self._template(based(entry.target, entry.base_url), at.file, at, entry)
                if target.name in query.within:
                    continue
                return target
            mapped = entry.target
            if entry.name.endswith("*") and mapped.endswith("*"):
                mapped = mapped[:-1] + name[len(entry.name) - 1 :]
            target = self._follow(mapped, query, (*trail, name))
            if target.is_template or query.known is None or query.known(target.name):
                return target
            dead_end = dead_end or target
        if dead_end and query.known and not query.known(name):
            return dead_end
        return Mapped(name, False)

    def _candidates(self, name: str, own: Level | None) -> Iterator[Entry]:
        if own and name in own.entries:
            yield own.entries[name]
        for level, wildcards in self._wildcards.items():
            found = [
                entry
                for entry in wildcards
                if name.startswith(entry.name[:-1])
                and name != entry.target
                and not entry.target.endswith(TEMPLATE_SUFFIXES)
            ]
            if name in level.entries:
                found.append(level.entries[name])
            # Heat goes by the alphabet, so "My::*" beats "My::Box".
            yield from sorted(found, key=lambda entry: entry.name)

    def _template(
        self, reference: str, from_file: str, span: Span, entry: Entry | None = None
    ) -> Mapped:
        name = self.bundle.locate(reference, from_file)
        if name is None and entry and entry.base_url:
            name = self.bundle.locate(entry.target, from_file)
        if name is None:
            raise TemplateError(missing_file(self.bundle, reference, span))
        return Mapped(name, True)


def missing_file(bundle: Bundle, reference: str, span: Span) -> Diagnostic:
    if not bundle.origin:
        advice = suggestion(reference, bundle.files, "Send it among the request's files.")
    elif is_url(resolve_name(reference, span.file)):
        advice = "Files named by URL are fetched only with --allow-remote."
    else:
        advice = "The path is taken from the folder of the file that names it."
    return Diagnostic("missing-file", f"the file {reference!r} cannot be found", span, advice)


def _matching(levels: Mapping[str, Level], name: str) -> list[Level]:
    """The levels whose pattern fits, with the exact name last so that it wins."""
    fitting = [each for key, each in levels.items() if key != name and fnmatchcase(name, key)]
    return [*fitting, levels[name]] if name in levels else fitting
