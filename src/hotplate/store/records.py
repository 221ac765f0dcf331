"""What the store gives and takes, apart from the rows of resources."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from hotplate.address import Address

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from hotplate.store.rows import Row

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

# The actions that bring a stack to a revision.
CONVERGING: Final = (CREATE, UPDATE, ROLLBACK, RESTORE, ADOPT)

IN_PROGRESS: Final = "IN_PROGRESS"
COMPLETE: Final = "COMPLETE"
FAILED: Final = "FAILED"

STACK_TYPE: Final = "OS::Heat::Stack"  # the type in an event about the root stack itself


def storable(text: str) -> str:
    """Without what a database refuses in text."""
    return text.replace("\0", "").encode(errors="replace").decode()


# Keys of a stack's settings.
MOVED_AFTER: Final = "moved_after"  # the good operation at the time of the latest move
TAKEOVER: Final = "takeover"  # there for as long as Heat may still own the stack


class Stack(NamedTuple):
    id: str
    name: str
    project_id: str
    cloud: dict[str, str]  # the fields of a `CloudIdentity`
    action: str = INIT
    status: str = COMPLETE
    reason: str = ""
    version: int = 0  # 0 until it is stored
    operation: int = 0
    revision: int = 0
    good_revision: int | None = None
    good_operation: int = 0
    last_serial: int = 0
    settings: dict[str, Any] = {}
    created_at: float = 0
    updated_at: float | None = None
    deleted_at: float | None = None
    lease_owner: str | None = None
    lease_epoch: int = 0

    @property
    def state(self) -> str:
        return f"{self.action}_{self.status}"

    @property
    def has_moved(self) -> bool:
        """Whether resources stand where the last good revision does not look for them."""
        return self.settings.get(MOVED_AFTER) == self.good_operation


class Outputs(NamedTuple):
    values: dict[str, Any] = {}
    errors: dict[str, str] = {}
    secret: list[str] = []  # the names of the values that are made from secrets


class Operation(NamedTuple):
    number: int
    action: str
    revision: int
    options: dict[str, Any]
    status: str
    reason: str
    started_at: float
    finished_at: float | None = None
    failures: list[dict[str, Any]] = []  # the first few, the root cause first


class Event(NamedTuple):
    scope_id: str  # the stack that holds the resource, which may be a nested one
    time: float
    address: Address  # empty for the root stack itself
    type: str
    physical_id: str | None
    action: str
    status: str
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


@dataclass(slots=True)
class Changes:
    """Writes to one stack that become durable together."""

    rows: dict[int, Row] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)
    events: list[Event] = field(default_factory=list)
    consumed: list[int] = field(default_factory=list)  # messages of the inbox
    stack: dict[str, Any] = field(default_factory=dict)  # columns
    outputs: Outputs | None = None
    # Writes to other tables, each on behalf of the row with this serial.
    attached: list[tuple[int, Callable[[Connection], None]]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__)
