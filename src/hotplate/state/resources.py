"""The state of one physical resource, and its stored form."""

from __future__ import annotations

import dataclasses
import json
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from msgspec import field

from hotplate.address import Address
from hotplate.large_values import is_large, once_if_large
from hotplate.masking import MASK, distinct_leaves, hidden_parts, leaves
from hotplate.state.forms import Form
from hotplate.state.records import (
    CHECK,
    COMPLETE,
    CREATE,
    FAILED,
    IN_PROGRESS,
    INIT,
    RESUME,
    SNAPSHOT,
    SUSPEND,
    UPDATE,
    Action,
    Status,
)
from hotplate.state.requirements import Requirements
from hotplate.state.shared_values import Cut, StoredValues, ValuesToWrite, cut, merged

UNDEFINED = ""  # the role of a scope that a move has made, until a template defines it
_SEALED = "sealed"  # all that the column of handles says, where those are among the contents
_LONG_SECRET = 6
_NO_REQUIREMENTS = Requirements()
# The fields of `Contents` that map names to values. Each is stored under its own name.
_MAPS_OF_VALUES = ("properties", "masked", "attempted", "attributes", "observed")
ROOT_SERIAL = 0  # the parent of the rows of the root stack


class Contents(Form):
    """The part of a row that is encrypted."""

    # As written: names are not looked up.
    properties: dict[Any, Any] = field(name="properties", default={})
    metadata: Any = field(name="metadata", default={})
    update_policy: dict[Any, Any] = field(name="update_policy", default={})
    # The properties that are made from secrets.
    secret: Sequence[Any] = field(name="secret", default=())
    # Their masked forms. One that has none here is secret as a whole.
    masked: dict[Any, Any] = field(name="masked", default={})
    public_metadata: bool = field(name="public_metadata", default=False)  # it holds no secret
    secret_id: bool = field(name="secret_id", default=False)  # its external_id is made from one
    # The row's id and handles, while it is stored and those hold a secret.
    sealed_columns: tuple[str | None, dict[str, Any]] | None = field(name="columns", default=None)
    # The properties of an update that did not finish.
    attempted: dict[Any, Any] = field(name="attempted", default={})
    # Its create failed, and an update has taken over from that.
    unfinished: bool = field(name="unfinished", default=False)
    reference: Any = field(name="reference", default=None)
    private: dict[str, Any] = field(name="private", default={})  # the driver's, or a group's state
    # Attributes as properties were fed them, and as outputs last saw them.
    attributes: dict[Any, Any] = field(name="attributes", default={})
    observed: dict[Any, Any] = field(name="observed", default={})

    def shown(self, name: str) -> Any:
        """A property, with its secrets masked."""
        value = self.properties.get(name)
        return self.masked.get(name, MASK) if name in self.secret and value is not None else value

    def secret_parts(self) -> list[Any]:
        """What the masks in its properties stand for."""
        pairs = ((self.properties.get(name), self.shown(name)) for name in self.secret)
        return [part for value, shown in pairs for part in hidden_parts(value, shown)]


class Wait(Form):
    """What a resource is waiting for."""

    what: str = field(name="for")
    since: float = field(name="since")
    hook: str | None = field(name="hook", default=None)
    server: str | None = field(name="server", default=None)
    url: str | None = field(name="url", default=None)
    # Whether a guest has called yet, where that can be known.
    called: bool | None = field(name="called", default=None)


@dataclasses.dataclass(slots=True, eq=False)
class ResourceState:
    """One physical resource, as one row of the store has it. Variables call it `row`."""

    serial: int  # never used twice in one root stack
    parent: int  # the serial of the row whose scope holds this one
    address: Address
    type: str  # as the template names it
    canonical_type: str  # the built-in type that this stands for, or "stack" for a template
    nests: bool  # it holds a scope, whose stack id is its physical id
    idempotency_key: str
    name: str
    revision: int
    created_at: float
    updated_at: float | None = None
    physical_id: str | None = None
    action: Action = INIT
    status: Status = COMPLETE
    reason: str = ""
    current: bool = True  # false once another row has taken its place
    intent: Action | None = None  # an action whose outcome in the cloud is not settled
    intent_at: float | None = None  # of the latest intent, settled or not
    unhealthy: bool = False
    external: bool = False
    released: bool = False  # it has given up a claim to its successor
    volatile: bool = False  # an update can change it though its inputs stay the same
    newcomer: bool = False  # a member added to an existing group, until a user accepts it
    policy: str = "Delete"
    made_by: int = 0  # the number of the operation that brought its object into the stack
    adopted: bool = False  # its object was there before that
    fingerprint: str | None = None  # of the inputs with which its whole scope completed
    requires: Requirements = _NO_REQUIREMENTS  # rows that must outlive it
    driver_data: dict[str, Any] = dataclasses.field(default_factory=dict)
    waiting: Wait | None = None
    _contents: Contents | None = None
    _sealed: bytes | None = None
    _shared: str | None = None  # the names of the large values in what is sealed
    _values: StoredValues | None = None

    @property
    def state(self) -> str:
        return f"{self.action}_{self.status}"

    @property
    def shown_id(self) -> str | None:
        """The masked id as Heat's clients know it. There, a wait has none."""
        return None if self.driver_data.get("idless") else self.masked_id

    @property
    def masked_id(self) -> str | None:
        """The physical id, unless that is made from a secret, as a key pair's name may be."""
        opened = self._contents  # a row whose id is secret is opened as it is read
        if self.physical_id is None or opened is None or not (opened.secret or opened.secret_id):
            return self.physical_id
        is_secret = opened.secret_id or _holds(self.physical_id, opened.secret_parts())
        return MASK if is_secret else self.physical_id

    @property
    def is_locked(self) -> bool:
        """Whether its id and driver data are sealed, and the key is not at hand."""
        return _SEALED in self.driver_data

    @property
    def blank(self) -> bool:
        """Nothing was ever made for it."""
        return self.physical_id is None and self.intent_at is None

    @property
    def may_exist(self) -> bool:
        """There is an object, or there may be one because a call for it went unanswered."""
        return self.physical_id is not None or self.intent is not None

    @property
    def never_completed(self) -> bool:
        """Whether its create has failed or was cut short, so that nothing has used it."""
        if self.action == CREATE:
            return self.status != COMPLETE
        return self.status != COMPLETE and self.readable and self.contents.unfinished

    @property
    def has_unfinished_create(self) -> bool:
        """Whether its create has failed, so that the next update must finish it."""
        return (self.action, self.status) == (CREATE, FAILED) or self.contents.unfinished

    @property
    def is_finished(self) -> bool:
        """Whether its last create or update completed, whatever a check has said since."""
        if self.physical_id is None or self.intent is not None:
            return False
        if self.contents.unfinished or self.contents.attempted:
            return False
        return self.status == COMPLETE or self.action in (SUSPEND, RESUME, CHECK, SNAPSHOT)

    def is_made_after(self, operation: int) -> bool:
        """Whether a later operation has made its object, and not merely taken it over."""
        return self.made_by > operation and not self.adopted

    def waits_at(self, hook: str) -> bool:
        return self.waiting is not None and self.waiting.hook == hook

    def show_status(self, action: Action, status: Status, reason: str) -> None:
        """Set the status that Heat's clients see. An unfinished create is remembered beyond it."""
        if action in (CHECK, UPDATE) and (self.action, self.status) == (CREATE, FAILED):
            self.contents.unfinished = True
        if status == IN_PROGRESS and not self.blank:
            self.updated_at = time.time()
        self.action, self.status, self.reason, self.waiting = action, status, reason, None

    @property
    def readable(self) -> bool:
        return self._values is None or self._values.vault.is_open

    @property
    def contents(self) -> Contents:
        """Decrypted on first use, since most rows of a large stack are never opened."""
        if self._contents is None:
            if self._sealed is None or self._values is None:
                self._contents = Contents()
            else:
                self._contents = Contents.load(
                    self._values.open(self._sealed, self.idempotency_key)
                )
        return self._contents

    @contents.setter
    def contents(self, contents: Contents) -> None:
        self._contents = contents

    def __repr__(self) -> str:
        return f"ResourceState({self.serial}, {self.address}, {self.state})"


def to_columns(row: ResourceState, values: ValuesToWrite) -> dict[str, Any]:
    """The row as a table holds it. Its large values are left with `values`."""
    sealed, shared, physical_id, handles = (
        row._sealed,
        row._shared,
        row.physical_id,
        row.driver_data,
    )
    # Large values are stored again if they have been released since the row was read.
    if (row._contents is not None or shared) and values.vault.is_open:
        contents = row.contents
        if contents.secret_id or (
            contents.secret and _holds([physical_id, handles], contents.secret_parts())
        ):
            contents = contents.evolve(sealed_columns=(physical_id, handles))
            physical_id, handles = physical_id and MASK, {_SEALED: True}
        sealed, shared = values.seal(_cut(contents), row.idempotency_key)
    return {
        "stack_id": values.stack_id,
        "serial": row.serial,
        "parent": row.parent,
        "address": str(row.address),
        "type": row.type,
        "role": row.canonical_type,
        "nests": row.nests,
        "token": row.idempotency_key,
        "name": row.name,
        "revision": row.revision,
        "created_at": row.created_at,
        "updated_at": row.updated_at,
        "physical_id": physical_id,
        "action": row.action,
        "status": row.status,
        "reason": row.reason,
        "current": row.current,
        "intent": row.intent,
        "intent_at": row.intent_at,
        "unhealthy": row.unhealthy,
        "external": row.external,
        "released": row.released,
        "volatile": row.volatile,
        "newcomer": row.newcomer,
        "policy": row.policy,
        "made_by": row.made_by,
        "adopted": row.adopted,
        "fingerprint": row.fingerprint,
        "requires": row.requires.dump(),
        "handles": json.dumps(handles) if handles else None,
        "waiting": json.dumps(row.waiting.dump()) if row.waiting else None,
        "contents": sealed,
        "shared": shared,
    }


def _cut(contents: Contents) -> Cut:
    """The stored form of the contents, without their large values."""
    maps = [getattr(contents, name) for name in _MAPS_OF_VALUES]
    if not is_large([contents.metadata, contents.private, *maps]):
        return Cut(contents.dump())
    parts = dict(zip(_MAPS_OF_VALUES, map(cut, maps), strict=True))
    fields, links = merged(parts)
    metadata = cut({"metadata": contents.metadata})
    links = [*links, *metadata.links]
    # A driver changes its private data in place, apart from what it has taken over from these.
    private = merged({"private": cut(contents.private, {id(each.value) for _, each in links})})
    rest = contents.evolve(**fields, **metadata.rest, **private.rest)
    return Cut(rest.dump(), [*links, *private.links])


def from_columns(columns: Sequence[Any], values: StoredValues) -> ResourceState:
    """The resource that a table row holds. Its columns come in the order of the class's fields."""
    _, serial, parent, address, *plain, requires, handles, waiting, sealed, shared = columns
    row = ResourceState(serial, parent, Address(address.split("/")), *plain)
    if requires:
        row.requires = Requirements.load(requires)
    if handles:
        row.driver_data = json.loads(handles)
    if waiting:
        row.waiting = Wait.load(json.loads(waiting))
    row._sealed, row._shared, row._values = sealed, shared, values
    if row.is_locked and values.vault.is_open:
        assert row.contents.sealed_columns is not None
        row.physical_id, row.driver_data = row.contents.sealed_columns
        row.contents.sealed_columns = None
    return row


def _holds(value: Any, secrets: Sequence[Any]) -> bool:
    """Whether a secret is in a name or an id. A short one is in many by chance, and must be all."""
    texts = {*leaves(value), *map(unquote, leaves(value))} - {""}
    return any(
        not texts.isdisjoint(distinct_leaves(part))
        or any(secret in text for text in texts for secret in _long_leaves(part))
        for part in secrets
    )


@once_if_large
def _long_leaves(secret: Any) -> list[str]:
    return [each for each in distinct_leaves(secret) if len(each) >= _LONG_SECRET]
