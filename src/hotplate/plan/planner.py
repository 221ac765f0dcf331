"""The walk that foretells an operation: the engine's, with `Unknown` in place of cloud calls."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from hotplate.address import Address
from hotplate.catalog import named_objects
from hotplate.drivers.base import Driver
from hotplate.drivers.lookup import IN_DOMAIN
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.program import Program
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value
from hotplate.plan.changes import Change, Named, Plan
from hotplate.plan.claims import Claim, Claims
from hotplate.plan.decide import Step, restriction
from hotplate.plan.describe import change_of, deletion_of, is_retained, merged
from hotplate.plan.directives import Directives
from hotplate.plan.forecast import Forecast
from hotplate.plan.ledger import SCOPE_DRIVER, Ledger, driver_of_type
from hotplate.plan.memory import GroupMemory
from hotplate.plan.recorded import Readings, identity_of
from hotplate.plan.shortcuts import Shortcuts
from hotplate.plan.steering import circumstances, decide, in_focus
from hotplate.store.records import Stack
from hotplate.store.rows import ROOT_SERIAL, Row
from hotplate.tree.expand import add_member, open_group, open_nested, open_root
from hotplate.tree.node import Node
from hotplate.tree.ordering import NO_TIES, ORDERED_TYPES, Ties, gathered, implicit_edges, ties_of
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import Identity, Scope, TemplateScope, Tree
from hotplate.tree.trace import Mark

_NOT_MADE_YET = Identity(Unknown(STRING), Unknown(STRING))


class Goal(NamedTuple):
    """A stack, and what it is to become."""

    stack: Stack
    program: Program
    parameters: Mapping[str, Value]
    directives: Directives = Directives()
    changed_parameters: frozenset[str] = frozenset()


def make_plan(goal: Goal, ledger: Ledger, readings: Readings, healthy: Mapping[int, bool]) -> Plan:
    """If `readings` wants anything afterwards, a plan made once that is read will be sharper."""
    while True:
        planner = _Planner(goal, ledger, readings, healthy)
        plan = planner.plan()
        if not (evicted := planner.evictions()):
            return plan
        replace = {**goal.directives.replace, **{str(row.address): row.serial for row in evicted}}
        goal = goal._replace(directives=goal.directives._replace(replace=replace))


def plan_deletion(ledger: Ledger) -> Plan:
    changes = _deletions(ledger, ledger.children(ROOT_SERIAL), certain=True)
    return Plan(merged(changes), destroys=frozenset(ledger.rows), leaving=frozenset(ledger.rows))


def _deletions(ledger: Ledger, tops: Iterable[Row], *, certain: bool) -> list[Change]:
    return [
        deletion_of(row, certain=certain, retained=any(map(is_retained, ledger.lineage(row))))
        for top in tops
        for row in ledger.subtree(top)
        if row.physical_id is not None or row.intent
    ]


class _Planner:
    def __init__(
        self, goal: Goal, ledger: Ledger, readings: Readings, healthy: Mapping[int, bool]
    ) -> None:
        self._goal, self._ledger, self._directives = goal, ledger, goal.directives
        self._facts = Forecast(ledger, readings)
        self._around = circumstances(goal.directives, healthy)._replace(renewed=self._facts.renewed)
        self._shortcuts = Shortcuts(goal.program, self._facts, goal.directives)
        self._changes: list[Change] = []
        self._changing: set[Address] = set()
        self._faults: dict[Diagnostic, None] = {}
        self._warnings: list[Diagnostic] = []
        self._destroys: set[int] = set()
        self._leaving: set[int] = set()
        self._also_after: dict[str, list[str]] = {}
        self._named: dict[tuple[str, str], Named] = {}
        self._wanted: dict[Address, Properties] = {}
        self._transports: dict[str, Span] = {}
        self._own_names: set[str] = set()  # of objects that the operation itself will make
        self._claimed: set[Claim] = set()

    def plan(self) -> Plan:
        stack = self._goal.stack
        tree = Tree(self._goal.program, self._facts, stack.project_id)
        root = open_root(tree, Identity(stack.id, stack.name), self._goal.parameters)
        self._scope(root, ROOT_SERIAL, certain=True)
        return Plan(
            merged(self._changes),
            list(self._faults),
            self._warnings,
            frozenset(self._destroys),
            frozenset(self._leaving),
            self._directives.replace,
            self._also_after,
            [each for each in self._named.values() if not self._will_make(each)],
            self._wanted,
            self._transports,
        )

    def evictions(self) -> list[Row]:
        """The rows that this plan would keep, though they stand in a new resource's way."""
        claims = Claims(self._ledger)
        holders = [row for row in claims.holders(self._claimed) if row.serial in self._destroys]
        blockers = (row for each in holders for rows in claims.in_the_way(each) for row in rows)
        settled = self._leaving.union(self._directives.replace.values())
        return [row for row in blockers if row.serial not in settled]

    def _scope(
        self, scope: Scope, parent: int | None, *, certain: bool, settled: Mapping[str, Row] = {}
    ) -> Ties:
        self._object(scope.faults, certain=certain)
        slots, ties = self._ledger.slots(parent), {}
        for name, node in scope.nodes.items():
            if name in settled:
                ties[name] = self._recorded_ties(settled[name])
            elif in_focus(node.address, self._directives):
                ties[name] = self._node(node, parent, certain=certain and node.enabled is True)
        ties = {name: tied for name, tied in ties.items() if tied != NO_TIES}
        for name, slot in slots.items():
            if name not in scope.nodes and in_focus(slot[0].address, self._directives):
                self._delete(slot, certain=True)
        if ties and isinstance(scope, TemplateScope):
            for name, others in implicit_edges(ties, scope.dependencies).items():
                self._also_after[str(scope.address.child(name))] = others
        return gathered(ties)

    def _node(self, node: Node, parent: int | None, *, certain: bool) -> Ties:
        slot, want = self._ledger.slots(parent).get(node.name, ()), resolve(node)
        self._object(want.faults, certain=certain)
        driver = self._driver(node)
        if driver is None or want.faults:
            self._facts.obscure(node)
            self._delete(slot, certain=False)
            return NO_TIES
        step, want, _ = decide(node, slot, driver, self._directives, self._around)
        if not certain:
            step = step._replace(certain=False)
            if node.enabled is not True:
                self._delete([step.row] if step.row else [], certain=False)
        self._facts.expect(node, step, driver)
        self._account_for(node, step, slot)
        if node.target.nests:
            return self._nest(node, step, certain=certain and step.certain)
        if step.action != "keep":
            self._record(node, step)
            if not want.opaque and want.external_id is None:
                self._note_transports(node, step, driver)
                if driver.outside_effect:
                    self._foresee(node, step, driver)
        if node.target.name not in ORDERED_TYPES:
            return NO_TIES
        return ties_of(node.target.name, want.properties, self._identify)

    def _driver(self, node: Node) -> Driver | None:
        if node.target.embedded is not None and node.resolved is not None:
            cloud = self._goal.stack.cloud
            self._refuse(node, node.target.embedded.refusals(node.resolved.properties, cloud))
        if node.target.nests:
            return SCOPE_DRIVER
        if node.target.fault or node.resolved is None:
            return None
        chain, name = node.scope.chain, node.target.name
        if (driver := driver_of_type(name)) is None:
            message, advice = f"hotplate cannot deploy {name}", "`hotplate types` lists what it can"
            self._object([Diagnostic("no-driver", message, node.type_span, advice, chain=chain)])
        elif not (node.resolved.faults or node.resolved.opaque or node.resolved.external_id):
            self._refuse(node, driver.refusals(node.resolved.properties))
        return driver

    def _refuse(self, node: Node, refusals: Mapping[str, str]) -> None:
        for name, reason in refusals.items():
            message = (
                f"hotplate cannot honour the property {name!r} of {node.target.name}: {reason}"
            )
            span = node.span_at((name,), key=True)
            self._object([Diagnostic("refused-property", message, span, chain=node.scope.chain)])

    def _account_for(self, node: Node, step: Step, slot: Iterable[Row]) -> None:
        """Note what the step destroys, and what will stop it."""
        row = step.row
        self._delete([each for each in slot if each is not row], certain=step.certain)
        if row is None:
            return
        restricted = self._goal.program.environment.registry.restricted_actions(node.address)
        if refusal := step.refusal or restriction(step, restricted):
            self._warn(node, (), refusal)
        if step.action == "replace":
            self._destroys.add(row.serial)
            if step.certain:
                self._leaving.add(row.serial)
            self._delete(self._ledger.children(row.serial), certain=step.certain)
        elif step.rebuilds:
            self._destroys.add(row.serial)

    def _nest(self, node: Node, step: Step, *, certain: bool) -> Ties:
        row = None if step.action in ("create", "replace") else step.row
        if row and self._shortcuts.passes_over(row, self._shortcuts.fingerprint(node)):
            return self._recorded_ties(row)
        changes_before = len(self._changes)
        identity, parent = (identity_of(row), row.serial) if row else (_NOT_MADE_YET, None)
        if node.target.group is not None:
            ties = self._group(node, row, identity, certain=certain)
        elif node.template is not None:
            ties = self._scope(open_nested(node, identity), parent, certain=certain)
        else:  # its template is computed from what does not exist yet
            self._facts.obscure(node)
            self._delete(self._ledger.children(parent), certain=False)
            ties = NO_TIES
        if row is None:
            self._record(node, step)
        elif len(self._changes) > changes_before:
            sure = any(change.certain for change in self._changes[changes_before:])
            self._record(node, step._replace(action="update", certain=sure))
        return ties

    def _group(self, node: Node, row: Row | None, identity: Identity, *, certain: bool) -> Ties:
        assert node.target.group is not None and node.resolved is not None
        parent, good = row.serial if row else None, self._goal.stack.good_operation
        memory = GroupMemory(node, row, self._facts, self._directives, good)
        if (layout := memory.layout()) is not None:
            scope = open_group(node, identity, layout.state, layout.names)
            spared = (self._ledger.current(parent, name) for name in layout.spared)
            settled = {each.address.name: each for each in spared if each is not None}
            settled.update(self._shortcuts.settled_members(node, row))
            return self._scope(scope, parent, certain=certain, settled=settled)
        # Any member may go. A new one stands for all that may come.
        self._delete(self._ledger.children(parent), certain=False)
        scope = open_group(node, identity, {}, None)
        if node.resolved.opaque or not node.target.group.typed(node.resolved.properties):
            return NO_TIES
        add_member(scope, str(len(memory.members)))
        return self._scope(scope, None, certain=False)

    def _record(self, node: Node, step: Step) -> None:
        self._changes.append(change_of(node, step, self._goal.changed_parameters, self._changing))
        self._changing.add(node.address)

    def _delete(self, tops: Iterable[Row], *, certain: bool) -> None:
        for top in tops:
            serials = [row.serial for row in self._ledger.subtree(top)]
            self._destroys.update(serials)
            if certain:
                self._leaving.update(serials)
            self._changes += _deletions(self._ledger, [top], certain=certain)

    def _note_transports(self, node: Node, step: Step, driver: Driver) -> None:
        assert node.resolved is not None
        for name, transport in driver.transports(node.resolved.properties).items():
            if isinstance(transport, str) and (step.action != "update" or name in step.changed):
                self._transports.setdefault(transport, node.span_at((name,)))

    def _foresee(self, node: Node, step: Step, driver: Driver) -> None:
        """Note what a step will ask of the cloud."""
        want, kind = node.resolved, node.target.kind
        assert want is not None and kind is not None
        self._wanted[node.address] = want.properties
        names = want.properties.get("name"), driver.predict_reference(want.properties)
        self._own_names.update(name for name in names if isinstance(name, str))
        self._claimed |= driver.claims(want.properties)
        in_place = step.action == "update" and step.row is not None
        if in_place and step.row is not None:
            objections = driver.objections(step.row.contents.properties, want.properties)
            for name, reason in objections.items():
                secret = name in (*want.secret_names, *step.row.contents.secret)
                self._warn(node, (name,), f"the cloud will refuse {name}" if secret else reason)
        for id_kind, value, path in named_objects(kind, want.properties) if step.certain else ():
            trace = want.trace_at(tuple(path))
            asked = not in_place or path[0] in step.changed
            if asked and isinstance(value, str) and value and value not in self._addresses:
                named = Named(id_kind, value, node.span_at(tuple(path)), Mark.SECRET in trace)
                self._named.setdefault((id_kind, value), named)

    def _will_make(self, named: Named) -> bool:
        parts = named.kind.startswith("keystone.") and IN_DOMAIN.fullmatch(named.name)
        bare = parts[1] if parts else named.name
        return not self._own_names.isdisjoint((named.name, bare))

    def _object(self, faults: Iterable[Diagnostic], *, certain: bool = True) -> None:
        if certain:
            self._faults.update(dict.fromkeys(faults))

    def _warn(self, node: Node, path: tuple[str, ...], message: str) -> None:
        message, span = f"{node.address} will fail: {message}", node.span_at(path)
        self._warnings.append(Diagnostic("will-fail", message, span, severity="warning"))

    @cached_property
    def _addresses(self) -> dict[str | None, Address]:
        return {row.physical_id: row.address for row in self._ledger.rows.values()}

    def _identify(self, network: Value) -> Hashable:
        if isinstance(network, Unknown):
            return network.origin
        return self._addresses.get(str(network), str(network))

    def _recorded_ties(self, top: Row) -> Ties:
        if top.role in ORDERED_TYPES:
            return ties_of(top.role, top.contents.properties, self._identify)
        below = (
            row
            for row in self._ledger.children(top.serial)
            if row.nests or row.role in ORDERED_TYPES
        )
        return gathered({row.token: self._recorded_ties(row) for row in below})
