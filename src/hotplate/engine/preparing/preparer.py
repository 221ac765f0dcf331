"""Turns a request into a checked and planned operation, without changing anything."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from hotplate.address import Address
from hotplate.check import check
from hotplate.check.policies import NO_RULESET, Ruleset
from hotplate.cloud.client import Cloud
from hotplate.drivers import lookup
from hotplate.engine.operations.adopt import Entry, sealed
from hotplate.engine.operations.move import relocate_all
from hotplate.engine.preparing import declared
from hotplate.engine.preparing.adoptions import adopted_before, refused_adoptions, still_to_adopt
from hotplate.engine.preparing.features import missing_features
from hotplate.engine.preparing.going_back import (
    as_restore,
    back_to,
    back_to_revision,
    default_revision,
    held_in_place,
    lack_of_parts,
    restore_needs,
    with_unfinished_restore,
)
from hotplate.engine.preparing.identity import check_cloud
from hotplate.engine.preparing.losses import with_losses
from hotplate.engine.preparing.prepared import PreparedOperation, RefusedError, Request
from hotplate.engine.preparing.readers import Readers
from hotplate.engine.preparing.transports import (
    chosen_signals,
    refuse_if_unheard,
    unserved_transports,
    with_signals_of,
)
from hotplate.engine.preparing.verdicts import dropped_policies, with_verdicts
from hotplate.engine.reading.drift import Drift, explained, find_drift, repairing
from hotplate.engine.reading.quotas import with_turns
from hotplate.engine.reading.reader import StateReader, load_state
from hotplate.engine.runtime.fencing import suspects
from hotplate.engine.runtime.policies import ruleset_of
from hotplate.engine.runtime.writer import Sink, StateWriter
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.errors import ConflictError, HotplateError, NotFoundError, SuspendedError, UsageError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program
from hotplate.language.spelling import nearest
from hotplate.limits import Limits
from hotplate.plan.changes import Named, Plan
from hotplate.plan.diff import differs
from hotplate.plan.group_state import groups_of
from hotplate.plan.moves import Pair, after_moves, misplacements, unfinished_moves
from hotplate.plan.planner import Goal, make_plan, plan_deletion
from hotplate.plan.policies import is_retained
from hotplate.plan.review import marking_fallbacks, restated, with_nothing_forgotten
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.plan.state_values import root_parameters
from hotplate.state.declarations import Declarations, validated
from hotplate.state.options import Earlier, PlanOptions
from hotplate.state.records import (
    ADOPT,
    COMPLETE,
    CREATE,
    DELETE,
    IN_PROGRESS,
    RESTORE,
    ROLLBACK,
    SUSPEND,
    UPDATE,
    Action,
    Move,
    Operation,
    Snapshot,
    Stack,
)
from hotplate.store.snapshots import parts_of, snapshots_with_data
from hotplate.store.store import Store


def check_owned(stack: Stack) -> None:
    if pending := stack.settings.pending_import:
        again = f"hotplate import {stack.name} --from-heat {pending.name}"
        raise ConflictError(
            f"stack {stack.name} is being imported, and Heat may still own it",
            f"Finish with `{again}`, or add --give-up to that.",
        )


class Preparer:
    """Checks and plans one operation for one stack. Each public method returns one kind."""

    def __init__(
        self,
        store: Store,
        stack: Stack,
        cloud: Cloud,
        limits: Limits,
        endpoint: SignalEndpoint,
        operators: Ruleset = NO_RULESET,
    ) -> None:
        check_cloud(stack, cloud.identity)
        self._store, self._stack, self._limits = store, stack, limits
        self._endpoint, self._operators = endpoint, operators
        self._ruleset = ruleset_of(stack.settings, operators)
        self._state = load_state(store, stack)
        self._reader = StateReader(store, stack, self._state, cloud)
        self._writer = StateWriter(stack, self._state, Sink())  # for the operation's moves
        self._readers, self._request = Readers(store, stack), Request()

    @cached_property
    def _operations(self) -> list[Operation]:
        return self._store.operations(self._stack.id)

    def _revision(self, number: int) -> Program:
        return Program(self._store.bundle(self._stack.id, number), self._limits)

    async def change(self, request: Request) -> PreparedOperation:
        self._request = request
        stack = self._stack._replace(settings=request.settings or self._stack.settings)
        self._store.vault.key  # noqa: B018 (a missing key is refused before any work)
        self._refuse_if_suspended()
        previous = self._revision(stack.revision) if stack.version else None
        cloud, endpoint = self._reader.cloud, self._endpoint
        signals = await chosen_signals(stack, self._state, previous, cloud, endpoint)
        bundle = _bundle_for(request, previous, stack)._replace(signals=signals)
        program = Program(bundle, self._limits)
        ignore = [*request.ignore, *stack.settings.ignored_codes]
        self._ruleset = ruleset_of(stack.settings, self._operators)
        findings = self._check(program, ignore)
        findings += dropped_policies(ruleset_of(self._stack.settings), self._ruleset, program)
        if previous is not None:
            findings += immutable_changes(previous, program)
        if any(each.severity == "error" for each in findings):
            raise RefusedError(findings, program)
        options = self._with_unfinished(request.options, request.replace, previous, program)
        resumes = previous is not None and previous.bundle == program.bundle
        declarations = self._declarations(request, resumes=resumes)
        settings = stack.settings.evolve(ignore_changes=declarations.ignore_changes)
        stack = self._reader.stack = stack._replace(settings=settings)
        options, nowhere = await self._with_declared_moves(
            declarations.moved, program, previous, options
        )
        options = self._with_declared_protection(declarations.protect, options)
        if previous is not None:
            options = with_unfinished_restore(
                self._reader, options, same_revision=resumes, resumes=True
            )
        options, drift = await self._with_repairs(options, everywhere=request.repair)
        plan, options = await self._plan_with_adoptions(declarations, program, previous, options)
        plan = with_verdicts(plan, self._ruleset, self._limits)
        unserved = []
        if not request.only_plan:
            unserved = await unserved_transports(stack, program, plan, cloud, endpoint)
            refuse_if_unheard(stack, program, plan, endpoint)
        if faults := plan.faults or unserved or await _lacking(self._reader.cloud, plan):
            raise RefusedError([*faults, *findings], program)
        if previous is not None and plan.destroys and not request.unattended:
            plan = await self._with_fallbacks(plan, program, previous, options)
            plan = await with_losses(self._reader, plan)
            plan, options = self._with_allowed_losses(declarations.allow_data_loss, plan, options)
        plan = as_restore(explained(plan, drift), options.restore)._replace(
            obstacles=[*declared.obstacles_of_moves(declarations, nowhere, plan), *plan.obstacles],
            looked_for_drift=request.repair,
        )
        if previous is not None and not resumes:
            plan = plan._replace(restated=restated(previous, program, _changed(previous, program)))
        if request.declarations is not None:
            told = declared.described(declarations, self._stack, options.protect, self._state, plan)
            plan = plan._replace(declared=told)
        creates = previous is None or (stack.state == "CREATE_IN_PROGRESS" and resumes)
        action: Action = CREATE if creates else UPDATE
        prepared = PreparedOperation(stack, action, program.bundle, options, plan, findings)
        return self._completed(prepared, program, previous)

    def _check(self, program: Program, ignore: Sequence[str] = ()) -> list[Diagnostic]:
        """Check's findings. Policies wait for the plan, which knows the stack's real members."""
        return check(program, ignore=ignore, complete=True, ruleset=Ruleset(self._ruleset.select))

    async def _with_repairs(
        self, options: PlanOptions, *, everywhere: bool
    ) -> tuple[PlanOptions, list[Drift]]:
        """The options that also undo drift: all of it, or what late writes may have caused."""
        messages, rows = suspects(self._store, self._stack, self._state)
        drift = await find_drift(self._reader, None if everywhere else rows)
        options = options.evolve(late_writes=messages)
        return repairing(options, drift) if drift else options, drift

    async def _with_fallbacks(
        self, plan: Plan, program: Program, previous: Program, options: PlanOptions
    ) -> Plan:
        if (bundle := with_nothing_forgotten(previous, program)) is None:
            return plan
        try:
            otherwise = await self._plan(Program(bundle, self._limits), previous, options)
        except RefusedError:
            return marking_fallbacks(plan, None)
        return marking_fallbacks(plan, None if otherwise.faults else otherwise)

    def _completed(
        self, bare: PreparedOperation, program: Program, previous: Program | None
    ) -> PreparedOperation:
        """The operation, with what its plan has worked out and what has been loaded for it."""
        options = bare.plan.completing(bare.options).evolve(groups_before=groups_of(self._state))
        bare = bare._replace(options=options, warnings=[*bare.warnings, *bare.plan.warnings])
        plan = self._readers.against_update(bare.plan, self._state, self._request.together)
        bare = bare._replace(stack=with_signals_of(program, bare.stack))
        return bare._replace(plan=plan, program=program, previous=previous, state=self._state)

    def _declarations(self, request: Request, *, resumes: bool) -> Declarations:
        """Those of the request or, with none, what the stack has kept of the last ones."""
        if request.declarations is not None:
            return validated(request.declarations)
        stack = self._stack
        kept = Declarations(ignore_changes=stack.settings.ignore_changes)
        # Its process may have died before it had made its moves, or stored its protection.
        if resumes and stack.status != COMPLETE:
            for last in self._store.operations(stack.id, since=stack.operation):
                moved = dict(last.options.declared_moves)
                kept = kept.evolve(moved=moved, protect=last.options.protect)
        return kept

    async def _with_declared_moves(
        self,
        moved: Mapping[str, str],
        program: Program,
        previous: Program | None,
        given: PlanOptions,
    ) -> tuple[PlanOptions, list[declared.DeclaredMove]]:
        """Make the moves that lead to a defined address. Returns the options, and the others."""
        stack = self._reader.stack
        if not any(declared.pending_moves(stack, self._state, *entry) for entry in moved.items()):
            return given, []
        # Only a plan can tell what the templates define, so all are tried in a copy of the state.
        trial = Preparer(self._store, stack, self._reader.cloud, self._limits, self._endpoint)
        moves = declared.make_moves(stack, trial._state, moved, trial._move)
        options = after_moves(given, [(each.old, each.new) for each in moves])
        nowhere = declared.leading_nowhere(moves, await trial._plan(program, previous, options))
        made = self._move([(each.old, each.new) for each in moves if each not in nowhere])
        return after_moves(given, made).evolve(declared_moves=made), nowhere

    def _with_declared_protection(self, patterns: Sequence[str], given: PlanOptions) -> PlanOptions:
        stack = self._reader.stack
        new = [each for each in patterns if not stack.protection.includes(each)]
        self._reader.stack = stack._replace(protection=stack.protection.with_patterns(new))
        return given.evolve(protect=new)

    async def _plan_with_adoptions(
        self,
        declarations: Declarations,
        program: Program,
        previous: Program | None,
        given: PlanOptions,
    ) -> tuple[Plan, PlanOptions]:
        """The plan, once every adoption that has had its effect is left out."""
        earlier = adopted_before(self._operations) if declarations.adopt else set()
        adopt = still_to_adopt(self._state, declarations.adopt, earlier)
        adopt |= still_to_adopt(self._state, given.adopt, frozenset())
        plan, options = await self._plan_with_moves(program, previous, given.evolve(adopt=adopt))
        refusals = {} if plan.faults else await refused_adoptions(self._reader, adopt, plan)
        for address, refusal in refusals.items():
            if address not in declarations.adopt:
                raise refusal
            if adopt[address] not in earlier:
                message = declarations.about("adopt", address, refusal.message)
                raise type(refusal)(message, refusal.advice)
        if not refusals:
            return plan, options
        adopt = {address: id for address, id in adopt.items() if address not in refusals}
        return await self._plan_with_moves(program, previous, options.evolve(adopt=adopt))

    def _with_allowed_losses(
        self, allowed: Mapping[str, str], plan: Plan, options: PlanOptions
    ) -> tuple[Plan, PlanOptions]:
        if not allowed:
            return plan, options
        plan = declared.with_allowed_losses(plan, self._state, allowed, self._operations)
        rows = (
            self._state.rows[each.serial] for each in plan.changes if each.allowed and each.serial
        )
        return plan, options.evolve(allowed_losses=[str(row.masked_id) for row in rows])

    async def adoption(
        self, bundle: Bundle, entries: Mapping[str, Entry], options: PlanOptions
    ) -> PreparedOperation:
        """A new stack whose resources exist. An image or a network that it names need not."""
        options = options.evolve(entries=sealed(self._store, self._stack.id, entries))
        program = Program(bundle, self._limits)
        findings = self._check(program)
        if any(each.severity == "error" for each in findings):
            raise RefusedError(findings, program)
        plan = await self._plan(program, None, options)
        if faults := with_verdicts(plan, self._ruleset, self._limits).faults:
            raise RefusedError([*faults, *findings], program)
        return PreparedOperation(self._stack, ADOPT, bundle, options, Plan(), findings, program)

    async def rollback(self, revision: int | None, options: PlanOptions) -> PreparedOperation:
        stack = self._stack
        self._refuse_if_suspended()
        revision = default_revision(stack, self._operations) if revision is None else revision
        if revision is None:
            options = options.evolve(empty=True, earlier=Earlier(0))
            plan = await with_losses(self._reader, plan_deletion(self._state, stack, options))
            plan = self._readers.against_deletion(plan)
            return PreparedOperation(
                stack, ROLLBACK, stack.revision, options, plan, state=self._state
            )
        options = back_to_revision(stack, self._operations, self._state, revision, options)
        options = options.evolve(moves=self._move(options.moves))
        same = revision == stack.revision
        options = with_unfinished_restore(self._reader, options, same_revision=same, resumes=False)
        return await self._going_back(ROLLBACK, revision, options)

    async def restore(self, snapshot: Snapshot, options: PlanOptions) -> PreparedOperation:
        stack, reader = self._stack, self._reader
        self._refuse_if_suspended()
        if (snapshot.action, snapshot.status) != (CREATE, COMPLETE):
            message = f"snapshot {snapshot.id} is {snapshot.state}: it cannot be restored"
            raise ConflictError(message)
        parts = parts_of(self._store, stack.id, snapshot.id)
        given = back_to(stack, self._operations, self._state, snapshot.operation, options)
        given = given.evolve(moves=self._move(given.moves))
        replace, obstacles = await restore_needs(reader, parts)
        restore = {part.address: (part.canonical_type, part.data) for part in parts}
        given = given.evolve(restore=restore, replace=replace)
        prepared = await self._going_back(RESTORE, snapshot.revision, given)
        plan = prepared.plan
        obstacles += await held_in_place(reader, plan, replace)
        obstacles += lack_of_parts(reader, snapshot, parts)
        return prepared._replace(plan=plan._replace(obstacles=[*obstacles, *plan.obstacles]))

    async def _going_back(
        self, action: Action, revision: int, options: PlanOptions
    ) -> PreparedOperation:
        stack = self._stack
        program, previous = self._revision(revision), self._revision(stack.revision)
        plan, options = await self._plan_with_moves(program, previous, options)
        plan = with_verdicts(plan, self._ruleset, self._limits)
        # An image or a network that the revision names may have been deleted since.
        faults = plan.faults or await _lacking(self._reader.cloud, plan)
        plan = as_restore(await with_losses(self._reader, plan), options.restore)
        prepared = PreparedOperation(stack, action, revision, options, plan, faults)
        return self._completed(prepared, program, previous)

    async def deletion(
        self, options: PlanOptions, together: Collection[str] = ()
    ) -> PreparedOperation:
        """`together` has the names of the stacks that are deleted first."""
        stack, state = self._stack, self._state
        plan = plan_deletion(state, stack, options)
        plan = self._readers.against_deletion(plan, together)
        if not options.abandon:
            plan = await with_losses(self._reader, plan)
            snapshots = snapshots_with_data(self._store, stack.id)
            plan = plan._replace(snapshots=snapshots, skipped=self._needing_the_key())
        return PreparedOperation(
            stack, DELETE, stack.revision, options, plan, state=state, asked_for=plan.destroys
        )

    def _needing_the_key(self) -> list[Address]:
        """The resources whose delete may leave out work of the template's, for lack of the key."""
        state = self._state
        made = (row for row in state.rows.values() if row.may_exist and not row.nests)
        return [
            row.address
            for row in ([] if self._store.vault.is_open else made)
            if row.is_locked or driver_of(row).delete_needs_key(self._reader.resource(row))
            if not is_retained(state, row)
        ]

    def _refuse_if_suspended(self) -> None:
        if (stack := self._stack).action == SUSPEND:
            raise SuspendedError(
                "Updating a stack when it is suspended is not supported.",
                f"Run `hotplate resume {stack.name}` first.",
            )

    def _with_unfinished(
        self,
        options: PlanOptions,
        addresses: Sequence[Address],
        previous: Program | None,
        program: Program,
    ) -> PlanOptions:
        """Take over what an unfinished operation was told, so that a second run does it once."""
        stack, earlier = self._stack, PlanOptions()
        for last in self._store.operations(stack.id, since=stack.operation) if previous else ():
            if last.status != COMPLETE:
                earlier = last.options
            if last.status == IN_PROGRESS:
                options = options.evolve(adopt={**earlier.adopt, **options.adopt})
        replace = dict(options.replace)
        if previous is not None and previous.bundle == program.bundle:
            asked = {
                at: serial for at, serial in earlier.replace.items() if at not in earlier.restore
            }
            replace = {**asked, **replace}
            # A scaling policy's wish is not carried on: nobody has approved what it takes out.
            resize = {**({} if earlier.quiet else earlier.resize), **options.resize}
            goes_back = earlier.earlier if not earlier.empty and not options.resize else None
            options = options.evolve(resize=resize, earlier=goes_back)
        for address in addresses:
            replace[str(address)] = earlier.replace.get(str(address)) or self._serial_at(address)
        return options.evolve(replace=replace)

    def _serial_at(self, address: Address) -> int:
        if (row := self._state.at(address)) is None:
            raise no_such_resource(self._stack, address, self._state)
        return row.serial

    async def _plan_with_moves(
        self, program: Program, previous: Program | None, options: PlanOptions
    ) -> tuple[Plan, PlanOptions]:
        """The plan once each moved resource stands where this revision looks for it."""
        stack, tried = self._stack, list[list[Pair]]()
        unfinished: list[Move] = []
        if stack.moves.entries and previous and previous.bundle.files == program.bundle.files:
            unfinished = [] if options.moves else unfinished_moves(stack, self._operations)
        while True:
            plan = await self._plan(program, previous, options)
            ways = misplacements(stack, plan, options, unfinished) if stack.moves.entries else ()
            if (moves := next((each for each in ways if each not in tried), None)) is None:
                return plan, options
            tried.append(moves)
            if made := self._move(moves):
                options = after_moves(options, made)

    def _move(self, moves: Sequence[Pair]) -> list[Pair]:
        """Make the moves in a copy of the state. Returns those that found their resource."""
        before = self._reader.stack
        after = self._reader.stack = relocate_all(self._writer, before, moves)
        return [(each.old, each.new) for each in after.moves.entries[len(before.moves.entries) :]]

    async def _plan(self, program: Program, previous: Program | None, given: PlanOptions) -> Plan:
        reader, parameters = self._reader, root_parameters(program)
        changed = _changed(previous, program) if previous else frozenset()
        exhaustive = bool(self._ruleset.policy_files)
        goal = Goal(reader.stack, program, parameters, given, changed, previous, exhaustive)
        outputs = {*self._request.outputs, *self._readers.outputs}
        goal = goal._replace(outputs=outputs, coming=self._request.coming)
        healthy = await reader.health_of_failed()
        try:
            plan = await reader.evaluate(
                lambda: make_plan(goal, self._state, reader.cache, healthy)
            )
        except TemplateError as error:
            raise RefusedError(error.diagnostics, program) from None
        return await with_turns(reader.cloud, plan, self._state)


async def _lacking(cloud: Cloud, plan: Plan) -> list[Diagnostic]:
    """What the plan needs, and the cloud does not have."""
    return await missing_features(cloud, plan) or await missing_objects(cloud, plan.named)


async def missing_objects(cloud: Cloud, named: Sequence[Named]) -> list[Diagnostic]:
    """A finding for each name that matches no object of the cloud, or several."""
    refused = await lookup.refusals(cloud, ((each.kind, each.name) for each in named))
    found = []
    for each in named:
        if error := refused.get((each.kind, each.name)):
            message = f"no one {each.kind} has this name" if each.secret else error.message
            found.append(Diagnostic("no-such-object", message, each.span, error.advice))
    return found


def no_such_resource(stack: Stack, address: Address, state: StackState) -> HotplateError:
    near = nearest(str(address), [str(row.address) for row in state.rows.values()][:10_000])
    advice = f"Did you mean {near}?" if near else f"`hotplate resources {stack.name}` lists them."
    return NotFoundError(f"stack {stack.name} has no resource {address}", advice)


def _changed(previous: Program, program: Program) -> frozenset[str]:
    """The root's parameters that get another value."""
    old, new = root_parameters(previous), root_parameters(program)
    return frozenset(name for name, value in new.items() if old.get(name) != value)


def _bundle_for(request: Request, previous: Program | None, stack: Stack) -> Bundle:
    if request.existing:
        if previous is None:
            raise NotFoundError(f"there is no stack {stack.name} whose template could be used")
        return previous.bundle.overlaid(request.bundle) if request.bundle else previous.bundle
    if request.bundle is None or not request.bundle.template:
        raise UsageError("no template is given", "Give one with -t, or use --existing.")
    return request.bundle


def immutable_changes(previous: Program, program: Program) -> list[Diagnostic]:
    old, new = root_parameters(previous), root_parameters(program)
    return [
        Diagnostic(
            "immutable-parameter",
            f"The following parameters are immutable and may not be updated: {name}",
            parameter.span,
            "give it the value that it has now",
        )
        for name, parameter in program.root.parameters.items()
        if parameter.immutable and name in old and differs(old[name], new[name], ())
    ]
