"""Turns a request into a checked and planned operation, without changing anything."""

from __future__ import annotations

import re
import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from hotplate.address import Address
from hotplate.check import check
from hotplate.cloud.client import Cloud
from hotplate.cloud.port import CloudIdentity
from hotplate.drivers import lookup
from hotplate.engine.drift import explained, find_drift, repairing
from hotplate.engine.outputs import root_parameters
from hotplate.engine.reception import Reception, lack_of_swift
from hotplate.engine.survey import Survey, load_ledger
from hotplate.errors import ConflictError, HotplateError, NotFoundError, UsageError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.program import Program
from hotplate.language.spelling import nearest
from hotplate.limits import Limits
from hotplate.plan.changes import Named, Plan
from hotplate.plan.directives import Approval, Directives
from hotplate.plan.ledger import Ledger
from hotplate.plan.planner import Goal, make_plan, plan_deletion
from hotplate.store.records import (
    ADOPT,
    COMPLETE,
    CONVERGING,
    CREATE,
    DELETE,
    IN_PROGRESS,
    ROLLBACK,
    SUSPEND,
    TAKEOVER,
    UPDATE,
    Stack,
)
from hotplate.store.store import Store

IGNORED_CODES = "ignored_codes"  # the setting of a stack that silences codes of check

_STACK_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,254}")


class RefusedError(TemplateError):
    """Check or the plan has found an error. `diagnostics` holds the warnings too."""

    def __init__(self, diagnostics: Sequence[Diagnostic], program: Program) -> None:
        super().__init__(sorted(diagnostics, key=lambda each: each.severity != "error"))
        self.program = program


class SuspendedError(ConflictError):
    """A suspended stack takes no update until it is resumed."""


class Request(NamedTuple):
    """What a create or an update is to follow."""

    bundle: Bundle | None = None
    existing: bool = False  # the stored revision applies where the bundle gives nothing
    replace: Sequence[Address] = ()
    directives: Directives = Directives()
    settings: Mapping[str, Any] = {}  # to keep with the stack
    ignore: Collection[str] = ()  # codes of check
    repair: bool = False  # also undo what was changed or deleted behind the stack's back
    only_plan: bool = False  # it will not be applied, so guests need no way to call


class Proposal(NamedTuple):
    stack: Stack  # as it was read. The operation is refused if it has changed since.
    action: str
    source: Bundle | int  # or the number of a revision
    directives: Directives
    plan: Plan = Plan()
    warnings: Sequence[Diagnostic] = ()
    program: Program | None = None
    previous: Program | None = None  # what the stack follows now
    ledger: Ledger | None = None

    def approved(self) -> Proposal:
        """Bind the operation to destroy no row that the plan does not show."""
        approval = Approval(sorted(self.plan.destroys), self.stack.last_serial)
        return self._replace(directives=self.directives._replace(approval=approval))


def new_stack(name: str, cloud: CloudIdentity) -> Stack:
    if not _STACK_NAME.fullmatch(name):
        raise UsageError(
            f"Invalid stack name {name!r}",
            "A name starts with a letter, and has up to 255 letters, digits, `_`, `.` or `-`.",
        )
    return Stack(str(uuid.uuid4()), name, cloud.project_id, cloud._asdict())


def check_cloud(stack: Stack, cloud: CloudIdentity) -> None:
    own = CloudIdentity(**stack.cloud)  # type: ignore[arg-type]
    if own._replace(name="") != cloud._replace(name=""):
        raise ConflictError(
            f"stack {stack.name} is on {_describe(own)}, not on {_describe(cloud)}",
            "Give the stack's own cloud, or choose another name for a new stack.",
        )


def check_owned(stack: Stack) -> None:
    if takeover := stack.settings.get(TAKEOVER):
        again = f"hotplate import {stack.name} --from-heat {takeover['name']}"
        raise ConflictError(
            f"stack {stack.name} is being imported, and Heat may still own it",
            f"Finish with `{again}`, or add --give-up to that.",
        )


def _describe(cloud: CloudIdentity) -> str:
    if cloud.kind == "sandbox":
        return "the sandbox"
    return f"{cloud.auth_url} (region {cloud.region}, project {cloud.project_id})"


class Proposer:
    def __init__(
        self, store: Store, stack: Stack, cloud: Cloud, limits: Limits, reception: Reception
    ) -> None:
        check_cloud(stack, cloud.identity)
        self._store, self._stack, self._limits = store, stack, limits
        self._reception = reception
        self._ledger = load_ledger(store, stack)
        self._survey = Survey(store, stack, self._ledger, cloud)

    def _revision(self, number: int) -> Program:
        return Program(self._store.bundle(self._stack.id, number), self._limits)

    async def change(self, request: Request) -> Proposal:
        stack = self._stack._replace(settings={**self._stack.settings, **request.settings})
        self._store.vault.key  # noqa: B018 (a missing key is refused before any work)
        self._refuse_if_suspended()
        if request.directives.roll_back_on_failure and stack.has_moved:
            raise ConflictError(
                "a rollback would delete the resources that were moved",
                "Make the first update after a move without it.",
            )
        previous = self._revision(stack.revision) if stack.version else None
        program = Program(_bundle_for(request, previous, stack), self._limits)
        ignore = [*request.ignore, *stack.settings.get(IGNORED_CODES, ())]
        findings = check(program, ignore=ignore, complete=True)
        if previous is not None:
            findings += _immutable_changes(previous, program)
        if any(each.severity == "error" for each in findings):
            raise RefusedError(findings, program)
        directives = self._with_unfinished(request.directives, request.replace, previous, program)
        if drift := await find_drift(self._survey) if request.repair else []:
            directives = repairing(directives, drift)
        plan = explained(await self._plan(program, previous, directives), drift)
        unserved = [] if request.only_plan else await self._unserved(stack, plan)
        if faults := plan.faults or unserved or await self._missing_objects(plan.named):
            raise RefusedError([*faults, *findings], program)
        self._check_adoptions(directives, plan)
        resumes = previous is not None and previous.bundle == program.bundle
        creates = previous is None or (stack.state == "CREATE_IN_PROGRESS" and resumes)
        return Proposal(
            stack,
            CREATE if creates else UPDATE,
            program.bundle,
            directives.following(plan),
            plan,
            [*findings, *plan.warnings],
            program,
            previous,
            self._ledger,
        )

    def _check_adoptions(self, directives: Directives, plan: Plan) -> None:
        for text, id in directives.adopt.items():
            stack_id, holder = self._store.row_with_id(id, self._stack.project_id) or ("", None)
            if holder is not None and (stack_id, str(holder.address)) == (self._stack.id, text):
                continue
            if holder is not None and not holder.external:
                owner = self._store.stack(stack_id).name
                raise ConflictError(f"{id} is already {holder.address} of stack {owner}")
            if Address.parse(text) not in plan.wanted:
                raise NotFoundError(
                    f"the template defines no cloud object {text}",
                    "Define the resource, as the object is now, and give that template with -t.",
                )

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
        revision = self._last_good_revision() if revision is None else revision
        if revision is None:
            emptied = self.deletion(directives._replace(empty=True))
            return emptied._replace(action=ROLLBACK)
        program, previous = self._revision(revision), self._revision(stack.revision)
        directives = directives._replace(going_back=revision == stack.good_revision)
        plan = await self._plan(program, previous, directives)
        directives = directives.following(plan)
        return Proposal(
            stack,
            ROLLBACK,
            revision,
            directives,
            plan,
            plan.warnings,
            program,
            previous,
            self._ledger,
        )

    def deletion(self, directives: Directives) -> Proposal:
        stack, plan = self._stack, plan_deletion(self._ledger)
        return Proposal(stack, DELETE, stack.revision, directives, plan, ledger=self._ledger)

    def _refuse_if_suspended(self) -> None:
        if (stack := self._stack).action == SUSPEND:
            raise SuspendedError(
                "Updating a stack when it is suspended is not supported.",
                f"Run `hotplate resume {stack.name}` first.",
            )

    def _last_good_revision(self) -> int | None:
        """Where the stack is sound as it stands, the one that completed before."""
        stack = self._stack
        done = self._store.operations(stack.id)
        since_good = [each for each in done if each.number > stack.good_operation]
        if any(each.action in (*CONVERGING, DELETE) for each in since_good):
            return stack.good_revision
        for each in done[::-1]:
            good = each.status == COMPLETE and not each.options.get("empty")
            if good and each.action in CONVERGING and each.revision != stack.revision:
                return each.revision
        raise ConflictError(f"stack {stack.name} has no earlier revision that completed")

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
                earlier = Directives.from_json(last.options)
            if last.status == IN_PROGRESS:
                directives = directives._replace(adopt={**earlier.adopt, **directives.adopt})
        replace = dict(directives.replace)
        if previous is not None and previous.bundle == program.bundle:
            replace = {**earlier.replace, **replace}
            resize = {**earlier.resize, **directives.resize}
            directives = directives._replace(resize=resize, going_back=earlier.going_back)
        for address in addresses:
            replace[str(address)] = earlier.replace.get(str(address)) or self._serial_at(address)
        return directives._replace(replace=replace)

    def _serial_at(self, address: Address) -> int:
        if (row := self._ledger.at(address)) is None:
            raise no_such_resource(self._stack, address, self._ledger)
        return row.serial

    async def _plan(self, program: Program, previous: Program | None, told: Directives) -> Plan:
        survey, parameters = self._survey, root_parameters(program)
        old = root_parameters(previous) if previous else parameters
        changed = frozenset(name for name, value in parameters.items() if old.get(name) != value)
        goal = Goal(self._stack, program, parameters, told, changed)
        healthy = await survey.health_of_failed()
        try:
            return await survey.settled(
                lambda: make_plan(goal, self._ledger, survey.readings, healthy)
            )
        except TemplateError as error:
            raise RefusedError(error.diagnostics, program) from None

    async def _unserved(self, stack: Stack, plan: Plan) -> list[Diagnostic]:
        found = []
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
