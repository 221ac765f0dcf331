"""What the store gives and takes, apart from the rows of resources."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Final, Literal, NamedTuple

from msgspec import field

from hotplate.address import Address
from hotplate.masking import MASK
from hotplate.state.forms import Form
from hotplate.state.options import PlanOptions
from hotplate.state.protection import Protection

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from hotplate.state.resources import ResourceState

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

STACK_TYPE: Final = "OS::Heat::Stack"  # the type in an event about the root stack itself


def storable(text: str) -> str:
    """Without what a database refuses in text."""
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


class Settings(Form):
    """What a stack keeps from one operation to the next, beside its revision."""

    ignored_codes: Sequence[str] = field(name="ignored_codes", default=())  # of check
    signal_url: str | None = field(name="signal_url", default=None)  # as last given to guests
    # HOST:PORT. A stack that `serve` made has none.
    signal_listen: str | None = field(name="signal_listen", default=None)
    # Guests may be served secrets over plain HTTP, beyond loopback.
    signal_insecure: bool = field(name="signal_insecure", default=False)
    pending_import: PendingImport | None = field(name="takeover", default=None)
    imported_from: str | None = field(name="imported_from", default=None)  # its name in Heat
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


class MoveLog(Form):
    """All the moves of a stack, oldest first."""

    entries: Sequence[Move] = field(name="entries", default=())


class Stack(NamedTuple):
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
    def state(self) -> str:
        return f"{self.action}_{self.status}"


class Outputs(Form, array_like=True):
    """A stack's outputs. One that has an error is null. It is stored as a list, in order."""

    values: dict[Any, Any] = field(name="values", default={})
    errors: dict[Any, str] = field(name="errors", default={})
    # The names of the values that are made from secrets.
    secret: Sequence[Any] = field(name="secret", default=())

    @property
    def masked(self) -> dict[Any, Any]:
        return {
            **self.values,
            **{name: MASK for name in self.secret if self.values[name] is not None},
        }


class StoredFailure(Form):
    """What made an operation fail, and where."""

    address: str = field(name="address")
    type: str = field(name="type")
    action: Action = field(name="action")
    message: str = field(name="message")
    advice: str = field(name="advice", default="")
    # The file, then the line and the column of the start and of the end.
    span: tuple[str, int, int, int, int] | None = field(name="span", default=None)
    source: str = field(name="source", default="")


class Operation(NamedTuple):
    number: int
    action: Action
    revision: int
    options: PlanOptions
    status: Status
    reason: str
    started_at: float
    finished_at: float | None = None
    failures: Sequence[StoredFailure] = ()  # the first few, the root cause first


class Event(NamedTuple):
    scope_id: str  # the stack that holds the resource, which may be a nested one
    time: float
    address: Address  # empty for the root stack itself
    type: str
    physical_id: str | None
    action: Action
    status: Status
    reason: str
    id: int = 0  # given by the store

    @property
    def state(self) -> str:
        return f"{self.action}_{self.status}"


class Message(NamedTuple):
    id: int
    kind: str
    target: int
    payload: Any


@dataclasses.dataclass(slots=True)
class Changes:
    """Writes to one stack that become durable together."""

    rows: dict[int, ResourceState] = dataclasses.field(default_factory=dict)
    removed: set[int] = dataclasses.field(default_factory=set)
    events: list[Event] = dataclasses.field(default_factory=list)
    consumed: list[int] = dataclasses.field(default_factory=list)  # messages of the inbox
    stack: dict[str, Any] = dataclasses.field(default_factory=dict)  # columns
    outputs: Outputs | None = None
    # Writes to other tables, each on behalf of the row with this serial.
    attached: list[tuple[int, Callable[[Connection], None]]] = dataclasses.field(
        default_factory=list
    )

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__)
