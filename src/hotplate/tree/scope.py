"""The stacks of a tree: instances of templates, and groups of members."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from hotplate.address import ROOT, Address
from hotplate.catalog import resource_type, type_names
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.program import Program
from hotplate.language.spelling import nearest
from hotplate.language.template import Template
from hotplate.language.values import Unknown, Value
from hotplate.tree.embedded import EMBEDDED_KINDS
from hotplate.tree.groups import GROUP_KINDS
from hotplate.tree.node import Node, Target
from hotplate.tree.secrecy import secrecy_of
from hotplate.tree.trace import Source, Trace


class Identity(NamedTuple):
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
    value: Value
    trace: Trace
    faults: tuple[Diagnostic, ...] = ()


class Edges(NamedTuple):
    dependencies: dict[str, list[str]]
    order: Sequence[str]


def _is_built_in(name: str) -> bool:
    return resource_type(name) is not None


class Tree:
    """What all scopes of one walk share."""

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
    def __init__(self, tree: Tree, owner: Node | None, identity: Identity, template: Template):
        within = frozenset() if owner is None else owner.scope.within | {template.file}
        super().__init__(tree, owner, identity, template.file, within)
        self.template = template
        self.parameters: dict[str, Value] = {}
        self.parameter_traces: dict[str, Trace] = {}
        self.conditions: dict[str, Evaluated | None] = {}  # None while it is being evaluated
        self.outputs: dict[str, Evaluated] = {}


class GroupScope(Scope):
    def __init__(self, owner: Node, identity: Identity, state: Mapping[str, Value]) -> None:
        super().__init__(owner.scope.tree, owner, identity, owner.scope.file, owner.scope.within)
        self.state = state
        self.members: list[Node] | None = None  # in the group's order; None if not known yet
        # Check opens only a few members. They tell the type of what the others would answer.
        self.samples: list[Node] = []
        self.bound: int | None = None  # above every member's number, where `members` is None
        self.may_be_empty = True
