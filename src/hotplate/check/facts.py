"""What is known of resources that do not exist yet: the types of their ids and attributes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hotplate.address import Address
from hotplate.catalog import derived_attributes
from hotplate.catalog.secrets import SECRET_ATTRIBUTES
from hotplate.language.types import ANY, ERROR, STRING, list_of
from hotplate.language.values import Unknown, Value
from hotplate.tree.scope import Node, Scope
from hotplate.tree.trace import Mark, Source

_CARRIERS = "heat.software_config"  # whoever is given one of these is given all that is in it


class TypedFacts:
    def __init__(self) -> None:
        self._derived: dict[Node, Mapping[str, Value]] = {}
        self._handles: set[Address] = set()

    def reference(self, node: Node, trace: set[Source]) -> Value:
        kind = node.kind
        self._note(node, trace)
        if kind.name == "OS::Heat::RandomString":  # its reference is its value
            trace.add(Mark.GENERATED)
        if kind.reference.id_of == _CARRIERS and node.resolved is not None:
            trace.update(node.resolved.trace & self._handles)
        return Unknown(kind.reference, node.address)

    def attribute(self, node: Node, name: str, path: Sequence[Value], trace: set[Source]) -> Value:
        kind, resolved = node.kind, node.resolved
        self._note(node, trace)
        if node.author.malformed:
            return Unknown(ERROR)
        if kind.accepts_anything:
            return None
        if SECRET_ATTRIBUTES.get(kind.name) == name:
            trace.add(Mark.GENERATED)
        if resolved is not None and resolved.external_id is None:
            if node not in self._derived:
                derived = {} if resolved.opaque else derived_attributes(kind, resolved.properties)
                self._derived[node] = derived
            if name in self._derived[node] or kind.reference.id_of == _CARRIERS:
                trace.update(resolved.trace & {Mark.SECRET, Mark.GENERATED, *self._handles})
            if name in self._derived[node]:
                return self._derived[node][name]
        return Unknown(kind.attributes[name].type if name in kind.attributes else ANY)

    def scope_of(self, node: Node) -> Scope | Unknown:
        if node.child is not None:
            return node.child
        template = node.target.template
        return Unknown(ERROR if template and not template.readable else ANY)

    def availability_zones(self, trace: set[Source]) -> Value:
        return Unknown(list_of(STRING))

    def _note(self, node: Node, trace: set[Source]) -> None:
        trace.add(node.address)
        if node.target.name.endswith("Handle"):
            self._handles.add(node.address)
