"""The walk that foretells an operation: the engine's, with `Unknown` in place of cloud calls."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from hotplate.address import Address
from hotplate.catalog import named_objects
from hotplate.cloud.features import Feature
from hotplate.drivers.base import Driver
from hotplate.drivers.lookup import IN_DOMAIN
from hotplate.drivers.requirements import Transition, requirements_of
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.program import Program
from hotplate.language.registry import Registry
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value, has_unknown
from hotplate.large_values import remembering
from hotplate.masking import Masker, leaves
from hotplate.plan.changes import Change, Difference, Named, Obstacle, Plan, PlannedOutput
from hotplate.plan.claims import Claim, Claims, lost_router_ports, objections_in_use, yielding
from hotplate.plan.describe import beside, change_of, deletion_of, merged
from hotplate.plan.diff import Step, circumstances, decide, in_focus, restriction
from hotplate.plan.fingerprints import Fingerprints
from hotplate.plan.group_state import GroupState
from hotplate.plan.ignoring import groups_with_ignored
from hotplate.plan.outputs import planned_outputs
from hotplate.plan.planned_values import PlannedValues
from hotplate.plan.policies import (
    DELETE_POLICY,
    RETAIN_POLICY,
    has_policies,
    inherited_policy,
    is_retained,
    safest,
    written_policies,
)
from hotplate.plan.revisits import Revisit, revisits, with_revisits
from hotplate.plan.stack_state import SCOPE_DRIVER, StackState, driver_of, driver_of_type
from hotplate.plan.state_values import AttributeCache, Stale, identity_of
from hotplate.state.options import PlanOptions
from hotplate.state.records import Stack
from hotplate.state.resources import ROOT_SERIAL, ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.expand import add_member, open_group, open_nested, open_root
from hotplate.tree.expanded import Expanded
from hotplate.tree.ordering import NO_TIES, ORDERED_TYPES, Ties, gathered, implicit_edges, ties_of
from hotplate.tree.overrides import Override, override_in
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import Identity, Node, Scope, TemplateScope, Tree
from hotplate.tree.secrecy import secrecy_of
from hotplate.tree.trace import Mark, addresses_in

_LONG_SECRET = 8
_NOT_MADE_YET = Identity(Unknown(STRING), Unknown(STRING))


class Goal(NamedTuple):
    """A stack, and what it is to become."""

    stack: Stack
    program: Program
    parameters: Mapping[str, Value]
    options: PlanOptions = PlanOptions()
    changed_parameters: frozenset[str] = frozenset()
    previous: Program | None = None  # what it follows now
    exhaustive: bool = False  # list every resource, also of the scopes in which nothing changes
    driver_for: Callable[[str], Driver | None] = driver_of_type  # a forecast of Heat has its own
    makes_room: bool = True  # as Heat does not: what stands in a change's way changes too
    outputs: Collection[str] = ()  # those to foretell
    coming: frozenset[str] = frozenset()  # the names of objects that other stacks make first


@remembering()
def make_plan(
    goal: Goal, state: StackState, cache: AttributeCache, healthy: Mapping[int, bool]
) -> Plan:
    """The plan that reaches the goal. Made again once `cache` has what it wants, it is sharper."""
    steady = groups_with_ignored(state, goal.stack.settings.ignore_changes)
    options = goal.options.evolve(steady=sorted(steady), revisit=())
    revisited: dict[ResourceState, Revisit] = {}
    reasons: dict[int | None, str] = {}  # for the rows that are evicted
    while True:
        planner = _Planner(goal._replace(options=options), state, cache, healthy)
        plan = planner.plan()
        if not goal.makes_room:
            return plan
        if evicted := planner.evictions(plan):
            replace = {**options.replace, **{str(row.address): row.serial for row in evicted}}
            options = options.evolve(replace=replace)
            reasons |= {row.serial: reason for row, reason in evicted.items()}
        elif unsteady := steady and steady & _groups_with_changing_members(plan):
            steady -= unsteady
            options = options.evolve(steady=sorted(steady))
        elif (needed := revisits(plan, state)).keys() - revisited.keys():
            revisited = needed | revisited
            staying = (row for row in revisited if row.serial not in plan.leaving)
            options = options.evolve(revisit=[(r.serial, revisited[r].property) for r in staying])
        else:
            changes = [
                each._replace(reason=reasons[each.serial]) if each.serial in reasons else each
                for each in plan.changes
            ]
            plan = plan._replace(changes=changes)
            return with_revisits(plan, state, revisited)._replace(yielding=yielding(plan, state))


def _groups_with_changing_members(plan: Plan) -> set[str]:
    return {
        str(each.address.parent) for each in plan.changes if each.action in ("update", "replace")
    }


def plan_deletion(state: StackState, stack: Stack, options: PlanOptions) -> Plan:
    """The plan that leaves a stack with no resources."""
    policies = {row: _stored_policy(state, row, options) for row in state.rows.values()}
    made = (row for row in state.rows.values() if row.may_exist)
    changes = [deletion_of(row, policies[row], certain=True) for row in made]
    return Plan(
        _with_protection(merged(changes), stack),
        destroys=frozenset(state.rows),
        leaving=frozenset(state.rows),
        retained=_retained(policies),
        policies=_unlike_stored(policies),
    )


def _stored_policy(state: StackState, row: ResourceState, options: PlanOptions) -> str:
    earlier = options.earlier
    # To go back to before an adoption is to let the object go, as it was found.
    adopted_since = row.adopted and earlier is not None and row.made_by > earlier.operation
    stays = adopted_since or row.is_locked or is_retained(state, row)
    return RETAIN_POLICY if stays else row.policy


def _retained(policies: Mapping[ResourceState, str]) -> frozenset[int]:
    return frozenset(row.serial for row, policy in policies.items() if policy == RETAIN_POLICY)


def _unlike_stored(policies: Mapping[ResourceState, str]) -> dict[int, str]:
    # A scope's policy would pass to all that is in it, and an external object needs none.
    own = ((row, policy) for row, policy in policies.items() if not (row.nests or row.external))
    return {row.serial: policy for row, policy in own if policy != row.policy}


def _with_protection(changes: list[Change], stack: Stack) -> list[Change]:
    if not (protection := stack.protection):
        return changes
    return [
        each._replace(protected=each.serial is not None and protection.covers(each.address))
        for each in changes
    ]


class _Planner:
    def __init__(
        self, goal: Goal, state: StackState, cache: AttributeCache, healthy: Mapping[int, bool]
    ) -> None:
        self._goal, self._state, self._options = goal, state, goal.options
        self._facts = PlannedValues(state, cache)
        around = circumstances(goal.stack, goal.options, healthy)
        self._around = around._replace(renewed=self._facts.renewed)
        self._fingerprints = Fingerprints(goal.program, self._facts, goal.options, around.ignored)
        if goal.exhaustive:
            self._fingerprints.pass_over_nothing()
        self._resources: list[Expanded] = []
        self._changes: list[Change] = []
        self._changing: set[Address] = set()
        self._faults: dict[Diagnostic, None] = {}
        self._warnings: list[Diagnostic] = []
        self._obstacles: list[Obstacle] = []
        self._destroys: set[int] = set()
        self._leaving: set[int] = set()
        self._also_after: dict[str, list[str]] = {}
        self._features: dict[Feature, Span] = {}
        self._named: dict[tuple[str, str], Named] = {}
        self._wanted: dict[Address, Properties] = {}
        self._transports: dict[str, Span] = {}
        self._served_secret: Span | None = None
        self._secret_configs: set[Address] = set()
        self._own_names = {*goal.coming}  # of objects that will be made before they are needed
        self._claimed: set[Claim] = set()
        self._policies: dict[ResourceState, str] = {}  # under which rows go
        self._safer_policies: dict[int, str] = {}  # that rows which stay are given
        self._overrides: dict[Address, Override | None] = {}
        self._steps: dict[Address, tuple[Step, Resolved]] = {}
        self._unforeseen: list[Address] = []
        self._rolling: list[Address] = []

    def plan(self) -> Plan:
        stack = self._goal.stack
        tree = Tree(self._goal.program, self._facts, stack.project_id)
        tree.condenses_traces = True
        root = open_root(tree, Identity(stack.id, stack.name), self._goal.parameters)
        self._scope(root, ROOT_SERIAL, certain=True)
        if _retained(self._policies):
            self._warn_of_retained_holders()
        return Plan(
            changes=_with_protection(merged(self._changes), stack),
            faults=list(self._faults),
            warnings=self._warnings,
            obstacles=self._obstacles,
            overrides=self._overrides,
            destroys=frozenset(self._destroys),
            leaving=frozenset(self._leaving),
            retained=_retained(self._policies),
            policies=self._safer_policies | _unlike_stored(self._policies),
            claimed=self._claimed,
            replace=self._options.replace,
            also_after=self._also_after,
            features=self._features,
            named=[each for each in self._named.values() if not self._will_make(each)],
            own_names=frozenset(self._own_names),
            outputs=self._outputs(root) if self._goal.outputs else {},
            resources=[each.sized() for each in self._resources],
            wanted=self._wanted,
            transports=self._transports,
            served_secret=self._served_secret,
            steps=self._steps,
            unforeseen=self._unforeseen,
            rolling=self._rolling,
            steady=self._options.steady,
        )

    def _outputs(self, root: TemplateScope) -> dict[str, PlannedOutput]:
        goal, stack = self._goal, self._goal.stack
        if stack.good_operation != stack.operation or self._options.repair:
            stale = Stale.ALL
        else:
            stale = Stale.CHANGEABLE if self._wanted or self._destroys else Stale.NONE
        self._facts.turn_to_outputs(stale, self._destroys)
        changing = goal.changed_parameters, self._changing
        return planned_outputs(root, goal.outputs, *changing, self._facts.renewed)

    def evictions(self, plan: Plan) -> dict[ResourceState, str]:
        """The rows that this plan would keep, though they cannot stay, each with the reason."""
        claims = Claims(self._state)
        holders = [row for row in claims.holders(self._claimed) if row.serial in self._destroys]
        found = {
            row: f"it depends on {holder.address}, which must go before its successor can be made"
            for holder in sorted(holders, key=lambda row: row.serial)
            for rows in claims.in_the_way(holder)
            for row in rows
        }
        for port in lost_router_ports(plan, self._state):
            found[port] = "a router's port can neither move nor outlive its interface"
        settled = self._leaving.union(self._options.replace.values())
        return {row: reason for row, reason in found.items() if row.serial not in settled}

    def _scope(
        self,
        scope: Scope,
        parent: int | None,
        *,
        certain: bool,
        settled: Mapping[str, ResourceState] = {},
    ) -> Ties:
        self._object(scope.faults, certain=certain)
        slots, ties = self._state.slots(parent), {}
        for name, node in scope.nodes.items():
            if name in settled:
                ties[name] = self._recorded_ties(settled[name])
            elif in_focus(node.address, self._options):
                ties[name] = self._node(node, parent, certain=certain and node.enabled is True)
        ties = {name: tied for name, tied in ties.items() if tied != NO_TIES}
        for name, slot in slots.items():
            if name not in scope.nodes and in_focus(slot[0].address, self._options):
                self._delete(scope, slot, certain=True)
        if ties and isinstance(scope, TemplateScope):
            for name, others in implicit_edges(ties, scope.dependencies).items():
                self._also_after[str(scope.address.child(name))] = others
        return gathered(ties)

    def _node(self, node: Node, parent: int | None, *, certain: bool) -> Ties:
        slot, want = self._state.slots(parent).get(node.name, ()), resolve(node)
        self._object(want.faults, certain=certain)
        if self._goal.exhaustive:
            self._resources.append(Expanded(node, want, certain))
        driver = self._driver(node)
        if driver is None or want.faults:
            self._facts.obscure(node)
            self._delete(node.scope, slot, certain=False)
            return NO_TIES
        step, want, _ = decide(node, slot, driver, self._options, self._around)
        if not certain:
            step = step._replace(certain=False)
            if node.enabled is not True:
                self._delete(node.scope, [step.row] if step.row else [], certain=False)
        self._facts.expect(node, step, driver)
        self._account_for(node, step, slot)
        if node.target.nests:
            return self._nest(node, step, certain=certain and step.certain)
        if want.secret_names and not driver.outside_effect:
            self._secret_configs.add(node.address)
        if step.action == "keep":
            self._record_safeguards(node, step)
        else:
            self._record(node, step)
            self._steps[node.address] = step, want
            if not want.opaque and want.external_id is None:
                self._note_transports(node, step, driver)
                self._note_served_secret(node, driver)
                if driver.outside_effect:
                    self._foresee(node, step, driver)
        if node.target.name not in ORDERED_TYPES:
            return NO_TIES
        return ties_of(node.target.name, want.properties, self._identify)

    def _driver(self, node: Node) -> Driver | None:
        if node.target.embedded is not None and node.resolved is not None:
            cloud = self._goal.stack.cloud.dump()
            self._refuse(node, node.target.embedded.refusals(node.resolved.properties, cloud))
        if node.target.nests:
            return SCOPE_DRIVER
        if node.target.fault or node.resolved is None:
            return None
        chain, name = node.scope.chain, node.target.name
        if (driver := self._goal.driver_for(name)) is None:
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

    def _account_for(self, node: Node, step: Step, slot: Iterable[ResourceState]) -> None:
        """Note what the step destroys, and what will stop it."""
        row = step.row
        for other in (each for each in slot if each is not row):
            removal = self._removal(node.scope, other, certain=step.certain)
            self._changes += beside(removal, other, row) if row and row.may_exist else removal
        if row is None:
            return
        restricted = self._goal.program.environment.registry.restricted_actions(node.address)
        if refusal := step.refusal or restriction(step, restricted):
            self._warn(node, (), refusal, certain=step.certain)
        if step.action == "replace":
            removal = self._removal(node.scope, row, certain=step.certain)
            self._changes += (each for each in removal if each.serial != row.serial)
        elif step.rebuilds:
            self._destroys.add(row.serial)

    def _nest(self, node: Node, step: Step, *, certain: bool) -> Ties:
        row = None if step.action in ("create", "replace") else step.row
        if step.action == "replace" and not step.certain:  # if it stays, anything inside may change
            self._unforeseen.append(node.address)
        if row and self._fingerprints.passes_over(row, self._fingerprints.fingerprint(node)):
            return self._recorded_ties(row)
        changes_before = len(self._changes)
        identity, parent = (identity_of(row), row.serial) if row else (_NOT_MADE_YET, None)
        if node.target.group is not None:
            ties = self._group(node, row, identity, certain=certain)
        elif node.template is not None:
            ties = self._scope(open_nested(node, identity), parent, certain=certain)
        else:  # its template is computed from what does not exist yet
            self._facts.obscure(node)
            self._unforeseen.append(node.address)
            self._delete(None, self._state.children(parent), certain=False)
            ties = NO_TIES
        if row is None:
            self._record(node, step)
        elif len(self._changes) > changes_before:
            sure = any(change.certain for change in self._changes[changes_before:])
            self._record(node, step._replace(action="update", certain=sure))
        else:
            self._record_safeguards(node, step)
        return ties

    def _group(
        self, node: Node, row: ResourceState | None, identity: Identity, *, certain: bool
    ) -> Ties:
        assert node.target.group is not None and node.resolved is not None
        parent = row.serial if row else None
        memory = GroupState(node, row, self._facts, self._options)
        if (layout := memory.layout()) is not None:
            self._overrides[node.address] = override_in(layout.state)
            if not {*layout.names}.issuperset(n for each in layout.batches for n in each.converge):
                self._rolling.append(node.address)
            scope = open_group(node, identity, layout.state, layout.names)
            spared = (self._state.current(parent, name) for name in layout.spared)
            settled = {each.address.name: each for each in spared if each is not None}
            settled.update(self._fingerprints.unchanged_members(node, row))
            return self._scope(scope, parent, certain=certain, settled=settled)
        # Any member may go. A new one stands for all that may come.
        self._unforeseen.append(node.address)
        scope = open_group(node, identity, {}, None)
        self._delete(scope, self._state.children(parent), certain=False)
        if node.resolved.opaque or not node.target.group.typed(node.resolved.properties):
            return NO_TIES
        add_member(scope, str(len(memory.members)))
        return self._scope(scope, None, certain=False)

    def _record(self, node: Node, step: Step) -> None:
        policy = self._policies.get(step.row, DELETE_POLICY) if step.row else DELETE_POLICY
        changed = self._goal.changed_parameters
        change = change_of(node, step, changed, self._changing, policy, self._earlier_secrets)
        if safeguards := self._changed_safeguards(node, step):
            change = change._replace(differences=[*change.differences, *safeguards])
        self._changes.append(change)
        self._changing.add(node.address)

    def _record_safeguards(self, node: Node, step: Step) -> None:
        """Record a change in what guards a kept resource. It calls no cloud, yet it matters."""
        if safeguards := self._changed_safeguards(node, step):
            target = node.target
            change = Change(node.address, node.type_name, "update", step.certain, safeguards)
            self._changes.append(
                change._replace(nests=target.nests, canonical_type=target.canonical_type)
            )

    def _changed_safeguards(self, node: Node, step: Step) -> list[Difference]:
        row, want, found = step.row, node.resolved, []
        if row is None or want is None or not row.may_exist:
            return []
        if row.policy != want.deletion_policy:
            found.append(Difference("deletion_policy", row.policy, want.deletion_policy))
            if step.action != "replace" and safest(row.policy, want.deletion_policy) != row.policy:
                # It holds from the start, since the operation may fail before it gets to the row.
                self._safer_policies[row.serial] = want.deletion_policy
        if self._registries is not None:
            old, new = (sorted(each.restricted_actions(node.address)) for each in self._registries)
            if old != new:
                found.append(Difference("restricted_actions", old, new))
        return found

    @cached_property
    def _earlier_secrets(self) -> Masker:
        """Those of the previous revision, except the short ones that text holds by chance."""
        values = secrecy_of(self._goal.previous).values if self._goal.previous else []
        return Masker(each for each in leaves(values) if len(each) >= _LONG_SECRET)

    @cached_property
    def _registries(self) -> list[Registry] | None:
        """The previous and the new one, if either says anything about single resources."""
        programs = self._goal.previous or self._goal.program, self._goal.program
        registries = [each.environment.registry for each in programs]
        return registries if any(each.has_resource_entries for each in registries) else None

    def _delete(self, scope: Scope | None, tops: Iterable[ResourceState], *, certain: bool) -> None:
        for top in tops:
            self._changes += self._removal(scope, top, certain=certain)

    def _removal(self, scope: Scope | None, top: ResourceState, *, certain: bool) -> list[Change]:
        """Note that a row of the scope goes, with all below it. Gives their deletions."""
        state, changes = self._state, []
        written: dict[ResourceState, str] = {}
        inherited = DELETE_POLICY
        if scope is not None and self._has_policies:
            written, inherited = dict(written_policies(state, scope, top)), inherited_policy(scope)
        for row in state.subtree(top):
            above = any(written.get(each) == RETAIN_POLICY for each in state.lineage(row))
            policy = self._policies[row] = safest(
                _stored_policy(state, row, self._options),
                RETAIN_POLICY if above else written.get(row, DELETE_POLICY),
                inherited,
            )
            self._destroys.add(row.serial)
            if certain:
                self._leaving.add(row.serial)
            if row.may_exist:
                changes.append(deletion_of(row, policy, certain=certain))
        return changes

    @cached_property
    def _has_policies(self) -> bool:
        return has_policies(self._goal.program)

    def _note_transports(self, node: Node, step: Step, driver: Driver) -> None:
        assert node.resolved is not None
        for name, transport in driver.transports(node.resolved.properties).items():
            if isinstance(transport, str) and (step.action != "update" or name in step.changed):
                self._transports.setdefault(transport, node.span_at((name,)))

    def _note_served_secret(self, node: Node, driver: Driver) -> None:
        """Guests poll for their deployments, with the configs of those, and for their metadata."""
        want = node.resolved
        assert want is not None
        if self._served_secret is not None:
            return
        if driver.is_served:
            sources = addresses_in(want.trace)
            rows = map(self._facts.sources.get, sources)
            stored = (row for row in rows if row and not driver_of(row).outside_effect)
            is_secret = Mark.SECRET in want.trace or not self._secret_configs.isdisjoint(sources)
            is_secret = is_secret or any(row.contents.secret for row in stored)
        else:
            is_secret = Mark.SECRET in want.other_trace and bool(driver.transports(want.properties))
        if is_secret:
            self._served_secret = node.span

    def _foresee(self, node: Node, step: Step, driver: Driver) -> None:
        """Note what a step will ask of the cloud."""
        want, kind = node.resolved, node.target.kind
        assert want is not None and kind is not None
        self._wanted[node.address] = want.properties
        if step.adopts:  # it exists, so it asks for nothing
            return
        names = want.properties.get("name"), driver.predict_reference(want.properties)
        self._own_names.update(name for name in names if isinstance(name, str))
        self._claimed |= driver.conflicts(want.properties)
        if step.certain:
            self._note_features(node, step, want.properties)
        in_place = step.action == "update" and step.row is not None
        if in_place and step.row is not None:
            objections = driver.objections(step.row.contents.properties, want.properties)
            objections = {**objections, **objections_in_use(self._state, step.row, want.properties)}
            for name, reason in objections.items():
                secret = name in (*want.secret_names, *step.row.contents.secret)
                message = f"the cloud will refuse {name}" if secret else reason
                known = not has_unknown(want.properties.get(name))
                self._warn(node, (name,), message, certain=step.certain and known)
        for id_kind, value, path in named_objects(kind, want.properties) if step.certain else ():
            trace = want.trace_at(tuple(path))
            asked = not in_place or path[0] in step.changed
            if asked and isinstance(value, str) and value and value not in self._addresses:
                named = Named(id_kind, value, node.span_at(tuple(path)), Mark.SECRET in trace)
                self._named.setdefault((id_kind, value), named)

    def _note_features(self, node: Node, step: Step, properties: Properties) -> None:
        old = step.row.contents.properties if step.row and step.action != "create" else None
        transition = Transition(properties, old, replaces=step.action == "replace")
        for feature, name, _ in requirements_of(node.target.name, transition):
            if feature not in self._features:
                self._features[feature] = (
                    node.span_at((name,), key=True) if name else node.type_span
                )

    def _will_make(self, named: Named) -> bool:
        parts = named.kind.startswith("keystone.") and IN_DOMAIN.fullmatch(named.name)
        bare = parts[1] if parts else named.name
        return not self._own_names.isdisjoint((named.name, bare))

    def _object(self, faults: Iterable[Diagnostic], *, certain: bool = True) -> None:
        if certain:
            self._faults.update(dict.fromkeys(faults))

    def _warn(self, node: Node, path: tuple[str, ...], message: str, *, certain: bool) -> None:
        message = f"{node.address} {'will' if certain else 'may'} fail: {message}"
        found = Diagnostic("will-fail", message, node.span_at(path))
        self._warnings.append(found if certain else found._replace(severity="warning"))

    def _warn_of_retained_holders(self) -> None:
        """A retained object that is in its successor's way can neither stay nor go."""
        for holder in Claims(self._state).holders(self._claimed):
            retained = self._policies.get(holder) == RETAIN_POLICY
            if retained and holder.serial in self._leaving and driver_of(holder).holds_data:
                message = f"{holder.address} is to be retained, and a new resource needs its name"
                self._obstacles.append(Obstacle(message, "Give the new one another name."))

    @cached_property
    def _addresses(self) -> dict[str | None, Address]:
        return {row.physical_id: row.address for row in self._state.rows.values()}

    def _identify(self, network: Value) -> Hashable:
        if isinstance(network, Unknown):
            return network.origin
        return self._addresses.get(str(network), str(network))

    def _recorded_ties(self, top: ResourceState) -> Ties:
        if top.canonical_type in ORDERED_TYPES:
            return ties_of(top.canonical_type, top.contents.properties, self._identify)
        below = (
            row
            for row in self._state.children(top.serial)
            if row.nests or row.canonical_type in ORDERED_TYPES
        )
        return gathered({row.idempotency_key: self._recorded_ties(row) for row in below})
