"""A row is one physical resource."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hotplate.address import Address
from hotplate.language.values import Properties, Value
from hotplate.store.records import COMPLETE, INIT

if TYPE_CHECKING:
    from hotplate.store.vault import Vault

UNDEFINED = ""  # the role of a scope that a move has made, until a template defines it
ROOT_SERIAL = 0  # the parent of the rows of the root stack


@dataclass(slots=True)
class Contents:
    """The part of a row that is encrypted."""

    properties: Properties = field(default_factory=dict)  # as written: names are not looked up
    metadata: Value = field(default_factory=dict)
    update_policy: Properties = field(default_factory=dict)
    secret: Sequence[str] = ()  # the properties that are made from secrets
    attempted: Properties = field(default_factory=dict)  # by an update that did not finish
    unfinished: bool = False  # its create failed, and an update has taken over from that
    reference: str | None = None
    private: dict[str, Any] = field(default_factory=dict)  # the driver's, or a group's state
    attributes: dict[str, Value] = field(default_factory=dict)  # as properties were fed them
    observed: dict[str, Value] = field(default_factory=dict)  # as outputs last saw them


@dataclass(slots=True, eq=False)
class Row:
    serial: int  # never used twice in one root stack
    parent: int  # the serial of the row whose scope holds this one
    address: Address
    type: str  # as the template names it
    role: str  # the built-in type that this stands for, or "stack" for a template
    nests: bool  # it holds a scope, whose stack id is its physical id
    token: str
    name: str
    revision: int
    created_at: float
    updated_at: float | None = None
    physical_id: str | None = None
    action: str = INIT
    status: str = COMPLETE
    reason: str = ""
    current: bool = True  # false once another row has taken its place
    intent: str | None = None  # an action whose outcome in the cloud is not settled
    intent_at: float | None = None  # of the latest intent, settled or not
    unhealthy: bool = False
    external: bool = False
    released: bool = False  # it has given up a claim to its successor
    volatile: bool = False  # an update can change it though its inputs stay the same
    newcomer: bool = False  # a member added to an existing group, until a user accepts it
    policy: str = "Delete"
    fingerprint: str | None = None  # of the inputs with which its whole scope completed
    requires: frozenset[int] = frozenset()  # rows that must outlive it
    handles: dict[str, Any] = field(default_factory=dict)
    waiting: dict[str, Any] | None = None  # "for", "since", and what else helps a user
    _contents: Contents | None = None
    _sealed: bytes | None = None
    _vault: Vault | None = None

    @property
    def state(self) -> str:
        return f"{self.action}_{self.status}"

    @property
    def shown_id(self) -> str | None:
        """The id as Heat's clients know it. There, a wait has none."""
        return None if self.handles.get("idless") else self.physical_id

    @property
    def blank(self) -> bool:
        """Nothing was ever made for it."""
        return self.physical_id is None and self.intent_at is None

    @property
    def readable(self) -> bool:
        return self._vault is None or self._vault.is_open

    @property
    def contents(self) -> Contents:
        """Decrypted on first use, since most rows of a large stack are never opened."""
        if self._contents is None:
            if self._sealed is None or self._vault is None:
                self._contents = Contents()
            else:
                self._contents = Contents(**self._vault.key.open(self._sealed, self.token))
        return self._contents

    @contents.setter
    def contents(self, contents: Contents) -> None:
        self._contents = contents

    def __repr__(self) -> str:
        return f"Row({self.serial}, {self.address}, {self.state})"


def to_columns(row: Row, stack_id: str, vault: Vault) -> dict[str, Any]:
    sealed = row._sealed
    if (contents := row._contents) is not None and vault.is_open:
        filled = {name: value for name in contents.__slots__ if (value := getattr(contents, name))}
        sealed = vault.key.seal(filled, row.token)
    return {
        "stack_id": stack_id,
        **{name: getattr(row, name) for name in _PLAIN},
        "address": str(row.address),
        "requires": " ".join(map(str, row.requires)),
        "handles": json.dumps(row.handles) if row.handles else None,
        "waiting": json.dumps(row.waiting) if row.waiting else None,
        "contents": sealed,
    }


def from_columns(columns: Sequence[Any], vault: Vault) -> Row:
    """The columns come in the table's order, which is the order of `Row`'s fields."""
    _, serial, parent, address, *plain, requires, handles, waiting, sealed = columns
    row = Row(serial, parent, Address(address.split("/")), *plain)
    if requires:
        row.requires = frozenset(map(int, requires.split()))
    if handles:
        row.handles = json.loads(handles)
    if waiting:
        row.waiting = json.loads(waiting)
    row._sealed, row._vault = sealed, vault
    return row


_PLAIN = [
    name
    for name in Row.__slots__
    if not name.startswith("_") and name not in ("address", "requires", "handles", "waiting")
]
