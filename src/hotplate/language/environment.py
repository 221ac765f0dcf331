"""The environment of a stack: its files, merged in order as Heat merges them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError, warning
from hotplate.language.document import parse_document
from hotplate.language.nodes import MapNode, YamlNode
from hotplate.language.parameters import LIST_PARAMETER
from hotplate.language.reading import SectionReader
from hotplate.language.registry import Registry, missing_file, pairs, read_level
from hotplate.language.sizing import load_json
from hotplate.language.spelling import choices
from hotplate.language.values import Value
from hotplate.language.versions import VERSION_KEYS
from hotplate.limits import Limits

_LISTS = ("encrypted_param_names", "event_sinks")
SECTIONS = (
    "parameters",
    "parameter_defaults",
    "resource_registry",
    "parameter_merge_strategies",
    *_LISTS,
)
_STRATEGIES = ("overwrite", "merge", "deep_merge")


class Environment:
    """A stack's environment files, merged. A bad file never raises: see `diagnostics`.

    `declared_type` gives the type of a parameter that any template of the bundle has.
    """

    def __init__(
        self, bundle: Bundle, limits: Limits, declared_type: Callable[[str], str | None]
    ) -> None:
        self.parameters: dict[str, Value] = {} if bundle.parameters_win else dict(bundle.parameters)
        self.parameter_defaults: dict[str, Value] = {}
        self.spans: dict[tuple[str, str], Span] = {}  # of the key, by section and name
        self.documents: dict[str, MapNode] = {}
        self.diagnostics: list[Diagnostic] = []
        self._reader = SectionReader("invalid-environment", self.diagnostics)
        self._declared_type = declared_type
        self._strategies: dict[str, str] = {}
        self._registry: dict[str, tuple[YamlNode, YamlNode]] = {}
        self._lists: dict[str, list[Value]] = {section: [] for section in _LISTS}
        for name in bundle.environments:
            if (root := self._open(bundle, name, limits)) is not None:
                self.documents[name] = root
                self._add(root)
        if bundle.parameters_win:
            self.parameters.update(bundle.parameters)
            for name in bundle.parameters:
                self.spans.pop(("parameters", name), None)
        self.registry = Registry(bundle, read_level(self._registry, self._reader))

    @property
    def data(self) -> dict[str, Any]:
        registry = {name: node.value for name, (_, node) in self._registry.items() if node.value}
        return {
            "parameters": self.parameters,
            "parameter_defaults": self.parameter_defaults,
            "resource_registry": {"resources": {}, **registry},
            **self._lists,
        }

    def _open(self, bundle: Bundle, name: str, limits: Limits) -> MapNode | None:
        if name not in bundle.files:
            self.diagnostics.append(missing_file(bundle, name, Span(bundle.template)))
            return None
        try:
            root = self._reader.map(
                parse_document(name, bundle.files[name], limits), "an environment"
            )
        except TemplateError as error:
            self.diagnostics += error.diagnostics
            return None
        if root is not None and any(key in root.entries for key in VERSION_KEYS):
            self._reader.report(
                "this is a template, not an environment", Span(name), "Pass it with -t."
            )
            return None
        return root

    def _add(self, root: MapNode) -> None:
        self._reader.unknown_keys(root, SECTIONS, "an environment", "section")
        sections: dict[str, MapNode] = {}
        for name, node in root.entries.items():
            if name not in SECTIONS:
                continue
            if node.value is None:
                message = f"the section {name!r} is empty"
                self._reader.report(message, root.keys[name].span, "Remove it, or write {}.")
            elif name in _LISTS and isinstance(node.value, list):
                self._lists[name] = self._lists[name] + node.value
            elif name in _LISTS:
                self._reader.wrong_kind(node, f"the section {name!r}", "a list")
            elif node.value and (section := self._reader.map(node, f"the section {name!r}")):
                sections[name] = section
        strategies = self._read_strategies(sections.pop("parameter_merge_strategies", None))
        for name, section in sections.items():
            if name == "resource_registry":
                self._add_registry(section)
            else:
                self._add_values(name, section, strategies)

    def _add_registry(self, section: MapNode) -> None:
        is_first = not self._registry
        for name, (key, node) in pairs(section).items():
            if is_first or node.value is not None:
                self._registry[name] = key, node
                self.spans["resource_registry", name] = key.span

    def _read_strategies(self, section: MapNode | None) -> dict[str, Value]:
        for node in section.entries.values() if section else ():
            if node.value not in _STRATEGIES:
                advice = choices(str(node.value), _STRATEGIES)
                message = f"there is no merge strategy {node.value!r}, so it is ignored"
                self._reader.report(message, node.span, advice, "warning")
        return dict(section.value) if section else {}

    def _add_values(self, name: str, section: MapNode, strategies: dict[str, Value]) -> None:
        values = self.parameters if name == "parameters" else self.parameter_defaults
        is_first = not values
        for key, value in section.value.items():
            span = section.keys[key].span
            if value is None and not is_first:
                continue
            strategy = "overwrite" if value is None else self._strategy(key, strategies, span)
            if not is_first and name == "parameters" and self._declared_type(key) is None:
                message = f"no template has the parameter {key!r}, so its value is dropped"
                self.diagnostics.append(warning("unknown-parameter", message, span))
                continue
            self.spans[name, key] = span
            if is_first or strategy == "overwrite" or (kind := self._declared_type(key)) is None:
                values[key] = value
                continue
            try:
                values[key] = _merged(values.get(key), value, kind, strategy == "deep_merge")
            except (ValueError, TypeError, RecursionError):
                message = f"the values of the {kind} parameter {key!r} cannot be merged"
                self._reader.report(message, span, "Give values of its type, or use overwrite.")

    def _strategy(self, key: str, strategies: dict[str, Value], span: Span) -> str:
        """A parameter keeps the strategy of the first file that sets it."""
        default = strategies.get("default", "overwrite")
        chosen = strategies.get(key, self._strategies.get(key, default))
        if chosen not in _STRATEGIES:
            chosen = default if default in _STRATEGIES else "overwrite"
        first = self._strategies.setdefault(key, chosen)
        if first != chosen and self._declared_type(key):
            message = (
                f"{key!r} has the merge strategy {chosen} here, but {first} in an earlier file"
            )
            self._reader.report(message, span, "Name the strategy in the first file that sets it.")
        return first


def _merged(old: Value, new: Value, kind: str, deep: bool) -> Value:
    """Two values of a parameter as one. Raises ValueError or TypeError where Heat cannot."""
    if kind == "json":
        return _merged_maps(old, load_json(new) if new and isinstance(new, str) else new, deep)
    if kind == LIST_PARAMETER and isinstance(new, (str, list)):
        return _merged_lists(old, new)
    if kind == "string" and isinstance(new, str):
        return ("" if old is None else old) + new
    raise TypeError(kind)


def _merged_lists(old: Value, new: Value) -> Value:
    if not old:
        return new
    return old + new if isinstance(new, list) else ",".join([old, new])


def _merged_maps(old: Value, new: Value, deep: bool) -> Value:
    if not old:
        return new
    if not isinstance(old, dict) or not isinstance(new, dict):
        raise TypeError("not maps")
    merged = dict(old)
    for key, value in new.items():
        if deep and isinstance(value, dict):
            merged[key] = _merged_maps(old.get(key), value, deep)
        elif deep and isinstance(value, list):
            merged[key] = _merged_lists(old.get(key), value)
        elif deep and isinstance(value, str):
            merged[key] = "".join([old.get(key, ""), value])
        elif value is not None:
            merged[key] = value
    return merged
