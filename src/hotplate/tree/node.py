"""A resource as its scope defines it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.values import Properties, Unknown, Value
from hotplate.tree.trace import NOTHING, Mark, Trace

if TYPE_CHECKING:
    from hotplate.catalog import Rename, ResourceType
    from hotplate.language.template import ResourceDef, Template
    from hotplate.tree.embedded import EmbeddedKind
    from hotplate.tree.groups import GroupKind
    from hotplate.tree.scope import Scope

Path: TypeAlias = tuple[Value, ...]

NESTED_STACK = "stack"  # the role of every template, so that swapping the file replaces nothing


class Target(NamedTuple):
    """What a type name stands for, once the registry has had its say."""

    name: str
    kind: ResourceType | None = None
    template: Template | None = None
    group: GroupKind | None = None
    fault: Diagnostic | None = None
    embedded: EmbeddedKind | None = None

    @property
    def nests(self) -> bool:
        return self.template is not None or self.group is not None or self.embedded is not None

    @property
    def canonical_type(self) -> str:
        """A resource can be updated only by a definition of the same role."""
        if self.group is not None and self.kind is not None:
            return self.kind.support.substitute or self.name  # a group's former name is no change
        return self.name if self.template is None else NESTED_STACK


class Resolved(NamedTuple):
    """A definition with every expression evaluated."""

    properties: Properties
    # By path within the properties. The empty path stands for all that no longer one covers.
    traces: Mapping[Path, Trace] = {}
    metadata: Value = {}
    update_policy: Properties = {}
    deletion_policy: str = "Delete"
    external_id: str | Unknown | None = None
    other_trace: Trace = NOTHING  # of all but the properties
    faults: Sequence[Diagnostic] = ()
    renames: Sequence[Rename] = ()
    opaque: bool = False  # not even the names of the properties are known
    hidden: Sequence[Path] = ()  # within the properties: what is secret by where it goes

    def trace_at(self, path: Path) -> Trace:
        for length in range(len(path), -1, -1):
            if (trace := self.traces.get(path[:length])) is not None:
                return trace
        return NOTHING

    @property
    def trace(self) -> Trace:
        return self.other_trace.union(*self.traces.values())

    @property
    def secret_names(self) -> list[str]:
        if not any(Mark.SECRET in trace for trace in self.traces.values()):
            return []
        return [name for name in self.properties if Mark.SECRET in self.trace_at((name,))]


class Node:
    """One slot of a scope. A member of a group has no definition of its own."""

    __slots__ = (
        "address",
        "blind",
        "child",
        "definition",
        "enabled",
        "name",
        "resolved",
        "scope",
        "target",
        "type_name",
    )

    def __init__(
        self, scope: Scope, name: str, type_name: str, definition: ResourceDef | None = None
    ) -> None:
        self.scope = scope
        self.name = name
        self.address = scope.address.child(name)
        self.type_name = type_name
        self.definition = definition
        self.enabled: bool | Unknown = True
        self.target = scope.tree.target(self)
        self.resolved: Resolved | None = None
        self.child: Scope | None = None
        self.blind: Properties | None = None  # its properties without their secrets, once needed

    @property
    def author(self) -> ResourceDef:
        """The definition in a file that gives rise to this node."""
        return self.definition or self.scope.holder.author

    @property
    def template(self) -> Template | None:
        """Of the nested stack that it holds. An embedded one is known once it is resolved."""
        if self.target.embedded is None or self.resolved is None or self.resolved.faults:
            return self.target.template
        return self.target.embedded.template(self, self.resolved.properties)

    @property
    def span(self) -> Span:
        return self.author.span

    @property
    def type_span(self) -> Span:
        if self.definition is not None:
            return self.definition.type_span
        holder = self.scope.holder
        assert holder.target.group is not None
        return holder.span_at(holder.target.group.type_path(self.name))

    def span_at(self, path: Path, *, key: bool = False) -> Span:
        """Where a path within the properties is written, or the nearest place above it."""
        if self.definition is None:
            holder = self.scope.holder
            assert holder.target.group is not None
            return holder.span_at((*holder.target.group.properties_path, *path), key=key)
        properties = self.definition.properties
        if properties is None or not path:
            return self.definition.span
        return properties.key_span_at(path) if key else properties.span_at(path)

    def __repr__(self) -> str:
        return f"Node({self.address})"
