"""Turns a request into a checked and planned operation, without changing anything."""

from __future__ import annotations

import re
import uuid
from collections.abc import Sequence
from functools import cached_property

from hotplate.address import Address
from hotplate.check import check
from hotplate.cloud.client import Cloud
from hotplate.cloud.port import CloudIdentity
from hotplate.drivers import lookup
from hotplate.engine.drift import Drift, explained, find_drift, repairing
from hotplate.engine.history import back_to, back_to_revision, default_revision
from hotplate.engine.late_writes import suspects
from hotplate.engine.losses import with_losses
from hotplate.engine.outputs import root_parameters
from hotplate.engine.proposal import Proposal, RefusedError, Request
from hotplate.engine.reception import Reception, lack_of_swift
from hotplate.engine.relocation import relocate_all
from hotplate.engine.restoring import (
    as_restore,
    held_in_place,
    lack_of_parts,
    restore_needs,
    with_unfinished_restore,
)
from hotplate.engine.survey import Survey, load_ledger
from hotplate.engine.writer import Nowhere, StateWriter
from hotplate.errors import ConflictError, HotplateError, NotFoundError, UsageError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program
from hotplate.language.spelling import nearest
from hotplate.limits import Limits
from hotplate.plan.changes import Named, Plan
from hotplate.plan.fallback import marking_fallbacks, with_nothing_forgotten
from hotplate.plan.ledger import Ledger, driver_of
from hotplate.plan.memory import groups_of
from hotplate.plan.moves import Pair, after_moves, misplacements, unfinished_moves
from hotplate.plan.planner import Goal, make_plan, plan_deletion
from hotplate.plan.policies import is_retained
from hotplate.store.directives import Directives, Earlier
from hotplate.store.records import (
    ADOPT,
    COMPLETE,
    CREATE,
    DELETE,
    IN_PROGRESS,
    RESTORE,
    ROLLBACK,
    SUSPEND,
    UPDATE,
    Move,
    Operation,
    Stack,
    StackCloud,
)
from hotplate.store.rows import Row
from hotplate.store.snapshots import Snapshot, parts_of, snapshots_with_data
from hotplate.store.store import Store

_STACK_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,254}")


class SuspendedError(ConflictError):
    """A suspended stack takes no update until it is resumed."""


def new_stack(name: str, cloud: CloudIdentity) -> Stack:
    if not _STACK_NAME.fullmatch(name):
        raise UsageError(
            f"Invalid stack name {name!r}",
            "A name starts with a letter, and has up to 255 letters, digits, `_`, `.` or `-`.",
        )
    home = StackCloud(cloud.kind, cloud.name, cloud.auth_url, cloud.region, cloud.project_id)
    return Stack(str(uuid.uuid4()), name, cloud.project_id, home)


def identity_of(stack: Stack) -> CloudIdentity:
    own = stack.cloud
    return CloudIdentity(own.kind, own.name, own.auth_url, own.region, own.project_id)


def check_cloud(stack: Stack, cloud: CloudIdentity) -> None:
    own = identity_of(stack)
    if own._replace(name="") != cloud._replace(name=""):
        raise ConflictError(
            f"stack {stack.name} is on {_describe(own)}, not on {_describe(cloud)}",
            "Give the stack's own cloud, or choose another name for a new stack.",
        )


def check_owned(stack: Stack) -> None:
    if pending := stack.settings.pending_import:
        again = f"hotplate import {stack.name} --from-heat {pending.name}"
        raise ConflictError(
            f"stack {stack.name} is being imported, and Heat may still own it",
            f"Finish with `{again}`, or add --give-up to that.",
        )


def _describe(cloud: CloudIdentity) -> str:
    if cloud.kind == "sandbox":
        return "the sandbox"
    return f"{cloud.auth_url} (region {cloud.region}, project {cloud.project_id})"


class Proposer:
    """Makes one proposal for one stack."""

    def __init__(
        self, store: Store, stack: Stack, cloud: Cloud, limits: Limits, reception: Reception
    ) -> None:
        check_cloud(stack, cloud.identity)
        self._store, self._stack, self._limits = store, stack, limits
        self._reception = reception
        self._ledger = load_ledger(store, stack)
        self._survey = Survey(store, stack, self._ledger, cloud)
        self._state = StateWriter(stack, self._ledger, Nowhere())  # for the operation's moves

    @cached_property
    def _operations(self) -> list[Operation]:
        return self._store.operations(self._stack.id)

    def _revision(self, number: int) -> Program:
        return Program(self._store.bundle(self._stack.id, number), self._limits)

    async def change(self, request: Request) -> Proposal:
        stack = self._stack._replace(settings=request.settings or self._stack.settings)
        self._store.vault.key  # noqa: B018 (a missing key is refused before any work)
        self._refuse_if_suspended()
        previous = self._revision(stack.revision) if stack.version else None
        program = Program(_bundle_for(request, previous, stack), self._limits)
        ignore = [*request.ignore, *stack.settings.ignored_codes]
        findings = check(program, ignore=ignore, complete=True)
        if previous is not None:
            findings += _immutable_changes(previous, program)
        if any(each.severity == "error" for each in findings):
            raise RefusedError(findings, program)
        directives = self._with_unfinished(request.directives, request.replace, previous, program)
        resumes = previous is not None and previous.bundle == program.bundle
        if previous is not None:
            directives = with_unfinished_restore(self._survey, directives, resumes=resumes)
        directives, drift = await self._with_repairs(directives, everywhere=request.repair)
        plan, directives = await self._plan_with_moves(program, previous, directives)
        unserved = [] if request.only_plan else await self._unserved(stack, plan)
        if faults := plan.faults or unserved or await self._missing_objects(plan.named):
            raise RefusedError([*faults, *findings], program)
        await self._check_adoptions(directives, plan)
        if previous is not None and plan.destroys and not request.unattended:
            plan = await self._with_fallbacks(plan, program, previous, directives)
            plan = await with_losses(self._survey, plan)
        plan = as_restore(explained(plan, drift), directives.restore)
        creates = previous is None or (stack.state == "CREATE_IN_PROGRESS" and resumes)
        return Proposal(
            stack,
            CREATE if creates else UPDATE,
            program.bundle,
            self._directing(plan, directives),
            plan,
            [*findings, *plan.warnings],
            program,
            previous,
            self._ledger,
        )

    async def _with_repairs(
        self, directives: Directives, *, everywhere: bool
    ) -> tuple[Directives, list[Drift]]:
        """Also undo drift: all of it, or what a process that had lost its lease may have caused."""
        messages, rows = suspects(self._store, self._stack, self._ledger)
        drift = await find_drift(self._survey, None if everywhere else rows)
        directives = directives.evolve(late_writes=messages)
        return repairing(directives, drift) if drift else directives, drift

    async def _with_fallbacks(
        self, plan: Plan, program: Program, previous: Program, directives: Directives
    ) -> Plan:
        if (bundle := with_nothing_forgotten(previous, program)) is None:
            return plan
        try:
            otherwise = await self._plan(Program(bundle, self._limits), previous, directives)
        except RefusedError:
            return marking_fallbacks(plan, None)
        return marking_fallbacks(plan, None if otherwise.faults else otherwise)

    def _directing(self, plan: Plan, directives: Directives) -> Directives:
        return plan.directing(directives).evolve(groups_before=groups_of(self._ledger))

    async def _check_adoptions(self, directives: Directives, plan: Plan) -> None:
        for text, id in directives.adopt.items():
            stack_id, holder = self._store.row_with_id(id, self._stack.project_id) or ("", None)
            if holder is not None and (stack_id, str(holder.address)) == (self._stack.id, text):
                continue
            if holder is not None and not holder.external:
                owner = self._store.stack(stack_id).name
                raise ConflictError(f"{id} is already {holder.address} of stack {owner}")
            present = self._ledger.at(Address.parse(text))
            if present and present.may_exist and not await self._is_gone(present):
                raise ConflictError(
                    f"{text} already has an object, {present.masked_id or 'unfinished'}",
                    "To keep that one, `hotplate move` it first, and give the template that has "
                    "its new place with -t. To lose it, take it out of the template and run `up`.",
                )
            if Address.parse(text) not in plan.wanted:
                raise NotFoundError(
                    f"the template defines no cloud object {text}",
                    "Define the resource, as the object is now, and give that template with -t.",
                )

    async def _is_gone(self, row: Row) -> bool:
        if row.physical_id is None or not (driver := driver_of(row)).outside_effect:
            return False
        return await driver.observe(self._survey.resource(row)) is None

    async def adoption(self, bundle: Bundle, directives: Directives) -> Proposal:
        """What it names need not exist any more, since nothing is made from it."""
        program = Program(bundle, self._limits)
        findings = check(program, complete=True)
        if any(each.severity == "error" for each in findings):
            raise RefusedError(findings, program)
        if faults := (await self._plan(program, None, directives)).faults:
            raise RefusedError([*faults, *findings], program)
        return Proposal(self._stack, ADOPT, bundle, directives, Plan(), findings, program)

    async def rollback(self, revision: int | None, directives: Directives) -> Proposal:
        stack = self._stack
        self._refuse_if_suspended()
        revision = default_revision(stack, self._operations) if revision is None else revision
        if revision is None:
            directives = directives.evolve(empty=True, earlier=Earlier(0))
            plan = await with_losses(self._survey, plan_deletion(self._ledger, stack, directives))
            return Proposal(stack, ROLLBACK, stack.revision, directives, plan, ledger=self._ledger)
        directives = back_to_revision(stack, self._operations, self._ledger, revision, directives)
        directives = directives.evolve(moves=self._move(directives.moves))
        directives = with_unfinished_restore(self._survey, directives, resumes=False)
        return await self._going_back(ROLLBACK, revision, directives)

    async def restore(self, snapshot: Snapshot, directives: Directives) -> Proposal:
        stack, survey = self._stack, self._survey
        self._refuse_if_suspended()
        if (snapshot.action, snapshot.status) != (CREATE, COMPLETE):
            message = f"snapshot {snapshot.id} is {snapshot.state}: it cannot be restored"
            raise ConflictError(message)
        parts = parts_of(self._store, stack.id, snapshot.id)
        told = back_to(stack, self._operations, self._ledger, snapshot.operation, directives)
        told = told.evolve(moves=self._move(told.moves))
        replace, obstacles = await restore_needs(survey, parts)
        restore = {part.address: (part.role, part.data) for part in parts}
        told = told.evolve(restore=restore, replace=replace)
        proposal = await self._going_back(RESTORE, snapshot.revision, told)
        plan = proposal.plan
        obstacles += await held_in_place(survey, plan, replace)
        obstacles += lack_of_parts(survey, snapshot, parts)
        return proposal._replace(plan=plan._replace(obstacles=[*obstacles, *plan.obstacles]))

    async def _going_back(self, action: str, revision: int, directives: Directives) -> Proposal:
        stack = self._stack
        program, previous = self._revision(revision), self._revision(stack.revision)
        plan, directives = await self._plan_with_moves(program, previous, directives)
        # An image or a network that the revision names may have been deleted since.
        faults = plan.faults or await self._missing_objects(plan.named)
        plan = as_restore(await with_losses(self._survey, plan), directives.restore)
        return Proposal(
            stack,
            action,
            revision,
            self._directing(plan, directives),
            plan,
            [*faults, *plan.warnings],
            program,
            previous,
            self._ledger,
        )

    async def deletion(self, directives: Directives) -> Proposal:
        stack, ledger = self._stack, self._ledger
        plan = plan_deletion(ledger, stack, directives)
        if not directives.abandon:
            plan = await with_losses(self._survey, plan)
            snapshots = snapshots_with_data(self._store, stack.id)
            plan = plan._replace(snapshots=snapshots, skipped=self._needing_the_key())
        return Proposal(
            stack, DELETE, stack.revision, directives, plan, ledger=ledger, asked_for=plan.destroys
        )

    def _needing_the_key(self) -> list[Address]:
        """Without the key, the resources whose delete may leave out work of the template's."""
        ledger = self._ledger
        made = (row for row in ledger.rows.values() if row.may_exist and not row.nests)
        return [
            row.address
            for row in ([] if self._store.vault.is_open else made)
            if row.is_locked or driver_of(row).delete_needs_key(self._survey.resource(row))
            if not is_retained(ledger, row)
        ]

    def _refuse_if_suspended(self) -> None:
        if (stack := self._stack).action == SUSPEND:
            raise SuspendedError(
                "Updating a stack when it is suspended is not supported.",
                f"Run `hotplate resume {stack.name}` first.",
            )

    def _with_unfinished(
        self,
        directives: Directives,
        addresses: Sequence[Address],
        previous: Program | None,
        program: Program,
    ) -> Directives:
        """Take over what an unfinished operation was told, so that a second run does it once."""
        stack, earlier = self._stack, Directives()
        for last in self._store.operations(stack.id, since=stack.operation) if previous else ():
            if last.status != COMPLETE:
                earlier = last.options
            if last.status == IN_PROGRESS:
                directives = directives.evolve(adopt={**earlier.adopt, **directives.adopt})
        replace = dict(directives.replace)
        if previous is not None and previous.bundle == program.bundle:
            asked = {
                at: serial for at, serial in earlier.replace.items() if at not in earlier.restore
            }
            replace = {**asked, **replace}
            # A scaling policy's wish is not carried on: nobody has approved what it takes out.
            resize = {**({} if earlier.quiet else earlier.resize), **directives.resize}
            goes_back = earlier.earlier if not earlier.empty and not directives.resize else None
            directives = directives.evolve(resize=resize, earlier=goes_back)
        for address in addresses:
            replace[str(address)] = earlier.replace.get(str(address)) or self._serial_at(address)
        return directives.evolve(replace=replace)

    def _serial_at(self, address: Address) -> int:
        if (row := self._ledger.at(address)) is None:
            raise no_such_resource(self._stack, address, self._ledger)
        return row.serial

    async def _plan_with_moves(
        self, program: Program, previous: Program | None, directives: Directives
    ) -> tuple[Plan, Directives]:
        """The plan once each moved resource stands where this revision looks for it."""
        stack, tried = self._stack, list[list[Pair]]()
        unfinished: list[Move] = []
        if stack.moves.entries and previous and previous.bundle.files == program.bundle.files:
            unfinished = [] if directives.moves else unfinished_moves(stack, self._operations)
        while True:
            plan = await self._plan(program, previous, directives)
            ways = misplacements(stack, plan, directives, unfinished) if stack.moves.entries else ()
            if (moves := next((each for each in ways if each not in tried), None)) is None:
                return plan, directives
            tried.append(moves)
            if made := self._move(moves):
                directives = after_moves(directives, made)

    def _move(self, moves: Sequence[Pair]) -> list[Pair]:
        """Make the moves in this proposal's own ledger. Gives those that found their resource."""
        before = self._survey.stack
        after = self._survey.stack = relocate_all(self._state, before, moves)
        return [(each.old, each.new) for each in after.moves.entries[len(before.moves.entries) :]]

    async def _plan(self, program: Program, previous: Program | None, told: Directives) -> Plan:
        survey, parameters = self._survey, root_parameters(program)
        old = root_parameters(previous) if previous else parameters
        changed = frozenset(name for name, value in parameters.items() if old.get(name) != value)
        goal = Goal(survey.stack, program, parameters, told, changed, previous)
        healthy = await survey.health_of_failed()
        try:
            return await survey.settled(
                lambda: make_plan(goal, self._ledger, survey.readings, healthy)
            )
        except TemplateError as error:
            raise RefusedError(error.diagnostics, program) from None

    async def _unserved(self, stack: Stack, plan: Plan) -> list[Diagnostic]:
        found = []
        if plan.served_secret and (obstacle := self._reception.exposure(stack)):
            found.append(
                Diagnostic("insecure-signal-url", obstacle[0], plan.served_secret, obstacle[1])
            )
        for transport, span in plan.transports.items():
            obstacle = self._reception.obstacle(stack, transport)
            if obstacle := obstacle or await lack_of_swift(self._survey.cloud, transport):
                found.append(Diagnostic("unserved-transport", obstacle[0], span, obstacle[1]))
        return found

    async def _missing_objects(self, named: Sequence[Named]) -> list[Diagnostic]:
        refused = await lookup.refusals(self._survey.cloud, ((n.kind, n.name) for n in named))
        found = []
        for each in named:
            if error := refused.get((each.kind, each.name)):
                message = f"no one {each.kind} has this name" if each.secret else error.message
                found.append(Diagnostic("no-such-object", message, each.span, error.advice))
        return found


def no_such_resource(stack: Stack, address: Address, ledger: Ledger) -> HotplateError:
    near = nearest(str(address), [str(row.address) for row in ledger.rows.values()][:10_000])
    advice = f"Did you mean {near}?" if near else f"`hotplate resources {stack.name}` lists them."
    return NotFoundError(f"stack {stack.name} has no resource {address}", advice)


def _bundle_for(request: Request, previous: Program | None, stack: Stack) -> Bundle:
    if request.existing:
        if previous is None:
            raise NotFoundError(f"there is no stack {stack.name} whose template could be used")
        return previous.bundle.overlaid(request.bundle) if request.bundle else previous.bundle
    if request.bundle is None or not request.bundle.template:
        raise UsageError("no template is given", "Give one with -t, or use --existing.")
    return request.bundle


def _immutable_changes(previous: Program, program: Program) -> list[Diagnostic]:
    old, new = root_parameters(previous), root_parameters(program)
    return [
        Diagnostic(
            "immutable-parameter",
            f"The following parameters are immutable and may not be updated: {name}",
            parameter.span,
            "give it the value that it has now",
        )
        for name, parameter in program.root.parameters.items()
        if parameter.immutable and name in old and old[name] != new[name]
    ]
