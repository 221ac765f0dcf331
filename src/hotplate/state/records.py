"""What the store gives and takes, apart from the rows of resources."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final, Literal, NamedTuple

from msgspec import field

from hotplate.address import Address
from hotplate.language.diagnostics import Span
from hotplate.masking import MASK
from hotplate.patterns import SNAPSHOT_PREFIX
from hotplate.state.declarations import IgnoredChanges
from hotplate.state.forms import Form
from hotplate.state.membership import Link, Membership
from hotplate.state.options import PlanOptions
from hotplate.state.protection import Protection

# Heat's words for what is done to a stack or a resource, and for how far that has come.
Action = Literal[
    "INIT", "CREATE", "UPDATE", "DELETE", "ROLLBACK", "SUSPEND", "RESUME", "CHECK",
    "SNAPSHOT", "DELETE_SNAPSHOT", "RESTORE", "ADOPT", "SIGNAL",
]  # fmt: skip
Status = Literal["IN_PROGRESS", "COMPLETE", "FAILED"]

INIT: Final = "INIT"
CREATE: Final = "CREATE"
UPDATE: Final = "UPDATE"
DELETE: Final = "DELETE"
ROLLBACK: Final = "ROLLBACK"
SUSPEND: Final = "SUSPEND"
RESUME: Final = "RESUME"
CHECK: Final = "CHECK"
SNAPSHOT: Final = "SNAPSHOT"
DELETE_SNAPSHOT: Final = "DELETE_SNAPSHOT"
RESTORE: Final = "RESTORE"
ADOPT: Final = "ADOPT"
SIGNAL: Final = "SIGNAL"  # only events have it

# The actions that bring a stack to a revision.
CONVERGING: Final = (CREATE, UPDATE, ROLLBACK, RESTORE, ADOPT)

IN_PROGRESS: Final = "IN_PROGRESS"
COMPLETE: Final = "COMPLETE"
FAILED: Final = "FAILED"

STATE_CHANGED: Final = "state changed"  # the reason that Heat's clients expect on an ordinary event
ANOTHER_FAILED: Final = "aborted (another resource failed)"  # how such an event's reason ends
STACK_TYPE: Final = "OS::Heat::Stack"  # the type in an event about the root stack itself


def storable(text: str) -> str:
    """The text without the characters that a database refuses."""
    return text.replace("\0", "").encode(errors="replace").decode()


class StackCloud(Form):
    """The cloud and the project that a stack lives in."""

    kind: Literal["sandbox", "openstack"] = field(name="kind")
    name: str = field(name="name")
    auth_url: str = field(name="auth_url")
    region: str = field(name="region")
    project_id: str = field(name="project_id")


class PendingImport(Form):
    """An import that is not finished, so that Heat may still own the stack."""

    name: str = field(name="name")  # in Heat
    url: str = field(name="url")  # of Heat
    digest: str = field(name="digest")  # of the export that was stored
    asked: bool = field(name="asked", default=False)  # Heat has been asked to let go
    # Heat does not abandon the stack, and is to retain every resource and delete it.
    retains: bool = field(name="retains", default=False)
    updated: bool = field(name="updated", default=False)  # Heat has been sent the edits for that


class Settings(Form):
    """What a stack keeps from one operation to the next, beside its revision."""

    ignored_codes: Sequence[str] = field(name="ignored_codes", default=())  # of check
    selected: Sequence[str] = field(name="selected", default=())  # the sets of further rules
    policy_files: Mapping[str, str] = field(name="policy_files", default={})  # texts, by name
    # As its project last declared them, so that commands without that file honour them too.
    ignore_changes: IgnoredChanges = field(name="ignore_changes", default={})
    signal_url: str | None = field(name="signal_url", default=None)  # as last given to guests
    # HOST:PORT. A stack that `serve` made has none.
    signal_listen: str | None = field(name="signal_listen", default=None)
    signal_host: str | None = field(name="signal_host", default=None)  # that last listened there
    # What `--signals` has said. The revision has the way that is in force, said or not.
    signals: Literal["direct", "swift"] | None = field(name="signals", default=None)
    # Guests may be served secrets over plain HTTP, beyond loopback.
    signal_insecure: bool = field(name="signal_insecure", default=False)
    pending_import: PendingImport | None = field(name="takeover", default=None)
    imported_from: str | None = field(name="imported_from", default=None)  # its name in Heat
    membership: Membership | None = field(name="membership", default=None)  # in a project
    # What clients of the API have said. Lists of stacks filter on the first two, in SQL.
    owner: str | None = field(name="owner", default=None)
    tags: str = field(name="tags", default="")  # joined by commas
    disable_rollback: bool = field(name="disable_rollback", default=True)
    timeout_minutes: int | None = field(name="timeout_mins", default=None)


class Move(Form):
    """A change of address."""

    old: str = field(name="old")
    new: str = field(name="new")
    after: int = field(name="after")  # the number of the last operation that did not see it
    revision: int = field(name="revision")  # the stack's at the time
    automatic: bool = field(name="automatic", default=False)  # an operation made it, not a user
    declared: bool = field(name="declared", default=False)  # it did so because `moved` said so


class MoveLog(Form):
    """All the moves of a stack, oldest first."""

    entries: Sequence[Move] = field(name="entries", default=())


class Stack(NamedTuple):
    """A root stack's own record."""

    id: str
    name: str
    project_id: str
    cloud: StackCloud
    action: Action = INIT
    status: Status = COMPLETE
    reason: str = ""
    version: int = 0  # 0 until it is stored
    operation: int = 0
    revision: int = 0
    good_revision: int | None = None
    good_operation: int = 0
    last_serial: int = 0
    settings: Settings = Settings()
    protection: Protection = Protection()
    moves: MoveLog = MoveLog()
    created_at: float = 0
    updated_at: float | None = None
    deleted_at: float | None = None
    lease_owner: str | None = None
    lease_epoch: int = 0

    @property
    def links(self) -> list[Link]:
        """The outputs of other stacks that it reads, or that its resources may still hold."""
        member = self.settings.membership
        return member.links_at(self.revision, self.good_revision) if member else []

    @property
    def is_rehearsal(self) -> bool:
        """Whether it is on the sandbox."""
        return self.cloud.kind == "sandbox"

    @property
    def awaits_heat(self) -> bool:
        """Whether an import has stored it, and Heat may still own it."""
        return self.settings.pending_import is not None and self.status == COMPLETE

    @property
    def state(self) -> str:
        # Whoever read that it is complete might delete Heat's stack, and the resources with it.
        if self.awaits_heat:
            return f"{self.action}_{IN_PROGRESS}"
        return f"{self.action}_{self.status}"


class Outputs(Form, array_like=True):
    """A stack's outputs. One that has an error is null. It is stored as a list, in order."""

    values: dict[Any, Any] = field(name="values", default={})
    errors: dict[Any, str] = field(name="errors", default={})
    # The names of the values that are made from secrets.
    secret: Sequence[Any] = field(name="secret", default=())
    marks_all: bool = field(name="marks_all", default=False)  # the first release left some out

    @property
    def masked(self) -> dict[Any, Any]:
        return {
            **self.values,
            **{name: MASK for name in self.secret if self.values[name] is not None},
        }


class Failure(Form):
    """What made an operation fail, and where, in words that hold no secret."""

    place: str = field(name="address")  # empty for the stack itself
    type: str = field(name="type")
    action: Action = field(name="action")
    message: str = field(name="message")
    advice: str = field(name="advice", default="")
    span: Span | None = field(name="span", default=None)  # with the file as a user would name it
    source: str = field(name="source", default="")  # that file's name in the revision

    @property
    def address(self) -> Address:
        return Address.parse(self.place)


class Operation(NamedTuple):
    """One create, update, delete or other action on a stack."""

    number: int
    action: Action
    revision: int
    options: PlanOptions
    status: Status
    reason: str
    started_at: float
    finished_at: float | None = None
    failures: Sequence[Failure] = ()  # the first few, the root cause first

    @property
    def has_followed_its_revision(self) -> bool:
        """Whether it has brought the stack to its revision, so that a rollback can return there."""
        return self.status == COMPLETE and self.action in CONVERGING and not self.options.empty


class Event(NamedTuple):
    """One line of a stack's history."""

    scope_id: str  # the stack that holds the resource, which may be a nested one
    time: float
    address: Address  # empty for the root stack itself
    type: str
    physical_id: str | None
    action: Action
    status: Status
    reason: str
    # The address of the resource whose step this one waited for last, or "". None if not recorded.
    follows: str | None = None
    id: int = 0  # given by the store

    @property
    def state(self) -> str:
        return f"{self.action}_{self.status}"

    @property
    def marks_step(self) -> bool:
        """Whether it starts or ends an action, other than one that a failure elsewhere ends."""
        if self.status == FAILED:
            return self.action != SIGNAL and not self.reason.endswith(ANOTHER_FAILED)
        return self.reason == STATE_CHANGED


class Message(NamedTuple):
    """An entry of a stack's inbox. `target` is a row's serial, or an operation's number."""

    id: int
    kind: str
    target: int
    payload: Any


class Snapshot(NamedTuple):
    """A stack's revision and the contents of its disks, as one operation saved them."""

    id: str
    name: str | None
    operation: int  # the number of the one that took it
    revision: int
    created_at: float
    action: Action = CREATE  # or DELETE
    status: Status = COMPLETE
    reason: str = ""

    @property
    def state(self) -> str:
        return f"{self.action}_{self.status}"

    @property
    def address(self) -> str:
        """The snapshot as a plan or a pattern names it."""
        return f"{SNAPSHOT_PREFIX}{self.name or self.id}"


class Part(NamedTuple):
    """What one resource has saved, with all that deleting it needs once the resource is gone."""

    snapshot_id: str
    serial: int
    address: str
    canonical_type: str
    idempotency_key: str
    name: str
    physical_id: str | None
    data: dict[str, Any] | None = None  # the driver's; None until the cloud has answered
