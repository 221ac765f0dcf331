"""The parts of a tree: a scope holds nodes, and a node may hold a scope."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from hotplate.address import ROOT, Address
from hotplate.catalog import ResourceType, resource_type, type_names
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.program import Program
from hotplate.language.registry import missing_file
from hotplate.language.spelling import nearest
from hotplate.language.template import ResourceDef, Template
from hotplate.language.values import Properties, Unknown, Value
from hotplate.tree.definition import Path, Resolved
from hotplate.tree.embedded import EMBEDDED_KINDS, EmbeddedKind
from hotplate.tree.groups import GROUP_KINDS, GroupKind
from hotplate.tree.secrecy import secrecy_of
from hotplate.tree.trace import Source, Trace

NESTED_STACK = "stack"  # the canonical type of every template: swapping files replaces nothing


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
        """The type by which definitions are compared: only the same one can update a resource."""
        if self.group is not None and self.kind is not None:
            return self.kind.support.substitute or self.name  # a group's former name is no change
        return self.name if self.template is None else NESTED_STACK


class Node:
    """One resource of a scope. A member of a group has no definition of its own."""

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
    def kind(self) -> ResourceType:
        """The catalog's entry for a node that has a built-in type."""
        assert self.target.kind is not None
        return self.target.kind

    @property
    def group(self) -> GroupKind:
        """The kind of a node that is a group."""
        assert self.target.group is not None
        return self.target.group

    @property
    def template(self) -> Template | None:
        """The template of the nested stack that it holds. An embedded one needs `resolve` first."""
        if self.target.embedded is None or self.resolved is None or self.resolved.faults:
            return self.target.template
        return self.embedded_template(self.target.embedded, self.resolved.properties)

    def embedded_template(self, kind: EmbeddedKind, properties: Properties) -> Template | None:
        """The template that a property gives, or None while it is unknown. Raises TemplateError."""
        program, source = self.scope.tree.program, properties.get(kind.source)
        if not isinstance(source, str):
            return None
        if not kind.is_cloudformation:
            return program.template_with_text(source)
        if (name := program.bundle.locate(source, self.scope.file)) is None:
            found = missing_file(program.bundle, source, self.span_at((kind.source,)))
            raise TemplateError(found._replace(chain=self.scope.chain))
        return program.template(name)

    @property
    def span(self) -> Span:
        return self.author.span

    @property
    def type_span(self) -> Span:
        if self.definition is not None:
            return self.definition.type_span
        holder = self.scope.holder
        return holder.span_at(holder.group.type_path(self.name))

    def span_at(self, path: Path, *, key: bool = False) -> Span:
        """Where a path within the properties is written, or the nearest place above it."""
        if self.definition is None:
            holder = self.scope.holder
            return holder.span_at((*holder.group.properties_path, *path), key=key)
        properties = self.definition.properties
        if properties is None or not path:
            return self.definition.span
        return properties.key_span_at(path) if key else properties.span_at(path)

    def __repr__(self) -> str:
        return f"Node({self.address})"


class Identity(NamedTuple):
    """A stack's id and name."""

    id: str | Unknown
    name: str | Unknown


class Facts(Protocol):
    """What a walk knows of resources. Each answer adds its sources to `trace`."""

    def reference(self, node: Node, trace: set[Source]) -> Value: ...

    def attribute(self, node: Node, name: str, path: Sequence[Value], trace: set[Source]) -> Value:
        """One attribute of a resource that holds no scope."""

    def scope_of(self, node: Node) -> Scope | Unknown | None:
        """The scope that a node holds, or None if it has not been made."""

    def availability_zones(self, trace: set[Source]) -> Value: ...


class Evaluated(NamedTuple):
    """A value, what it was made from, and the faults met on the way."""

    value: Value
    trace: Trace
    faults: tuple[Diagnostic, ...] = ()


class Edges(NamedTuple):
    dependencies: dict[str, list[str]]
    order: Sequence[str]


def _is_built_in(name: str) -> bool:
    return resource_type(name) is not None


class Tree:
    """What all scopes of one walk share: the program, the facts about resources, and caches."""

    def __init__(
        self,
        program: Program,
        facts: Facts,
        project_id: str | Unknown,
        warnings: list[Diagnostic] | None = None,
    ) -> None:
        self.program = program
        self.secrecy = secrecy_of(program)
        self.facts = facts
        self.project_id = project_id
        self.warnings = warnings  # None where nobody listens
        self.stops_at_limits = False  # a limit may take seconds to reach, so check meets only one
        self.condenses_traces = False  # as `trace.condensed` does. Check's rules expect no such.
        self.size = 0
        self.unknown_names = 0
        self.defaults: dict[tuple[str, str], Value] = {}  # by file and parameter
        # By template and enabled resources. None where each instance has edges of its own.
        self.edges: dict[tuple[Template, tuple[str, ...]], Edges | None] = {}
        self._targets: dict[tuple[str, str, frozenset[str]], Target] = {}

    def target(self, node: Node) -> Target:
        key = (node.type_name, node.scope.file, node.scope.within)
        if (target := self._targets.get(key)) is None:
            target = self._look_up(node)
            if not target.fault and not self.program.environment.registry.has_resource_entries:
                self._targets[key] = target
        return target

    def _look_up(self, node: Node) -> Target:
        registry, scope = self.program.environment.registry, node.scope
        try:
            name, is_template = registry.resolve(
                node.type_name, node.address, scope.file, scope.within, node.type_span, _is_built_in
            )
        except TemplateError as error:
            return Target(node.type_name, fault=error.diagnostics[0])
        if is_template:
            return Target(name, template=self.program.template(name))
        if (kind := resource_type(name)) is not None:
            return Target(
                name, kind, group=GROUP_KINDS.get(name), embedded=EMBEDDED_KINDS.get(name)
            )
        near = nearest(name, type_names())
        advice = f"did you mean {near}?" if near else "map it in an environment's resource_registry"
        fault = Diagnostic("unknown-type", f"there is no type {name}", node.type_span, advice)
        return Target(name, fault=fault)


class Scope:
    """One stack of the tree. `faults` lists what was wrong when it was opened."""

    def __init__(
        self, tree: Tree, owner: Node | None, identity: Identity, file: str, within: frozenset[str]
    ) -> None:
        self.tree = tree
        self.owner = owner
        self.address: Address = ROOT if owner is None else owner.address
        self.identity = identity
        self.file = file  # names of files are relative to this one
        self.within = within  # the nested templates on the way here
        self.nodes: dict[str, Node] = {}
        self.dependencies: dict[str, list[str]] = {}  # among the nodes, and free of cycles
        self.faults: list[Diagnostic] = []

    @property
    def holder(self) -> Node:
        """The owner of a scope that is not the root."""
        assert self.owner is not None
        return self.owner

    @property
    def chain(self) -> tuple[Span, ...]:
        """The definitions through which this scope's file was reached, root first."""
        if self.owner is None:
            return ()
        above = self.owner.scope.chain
        return (*above, self.owner.span) if isinstance(self, TemplateScope) else above


class TemplateScope(Scope):
    """An instance of a template: the root stack, or a nested one."""

    def __init__(self, tree: Tree, owner: Node | None, identity: Identity, template: Template):
        within = frozenset() if owner is None else owner.scope.within | {template.file}
        super().__init__(tree, owner, identity, template.file, within)
        self.template = template
        self.parameters: dict[str, Value] = {}
        self.parameter_traces: dict[str, Trace] = {}
        self.conditions: dict[str, Evaluated | None] = {}  # None while it is being evaluated
        self.outputs: dict[str, Evaluated] = {}


class GroupScope(Scope):
    """The members of a group."""

    def __init__(self, owner: Node, identity: Identity, state: Mapping[str, Value]) -> None:
        super().__init__(owner.scope.tree, owner, identity, owner.scope.file, owner.scope.within)
        self.state = state
        self.members: list[Node] | None = None  # in the group's order; None if not known yet
        # Check opens only a few members. They tell the type of what the others would answer.
        self.samples: list[Node] = []
        self.bound: int | None = None  # above every member's number, where `members` is None
        self.may_be_empty = True
