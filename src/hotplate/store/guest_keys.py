"""The keys with which guests call. Each opens the one row that it was made for."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from hotplate.store.store import Store
from hotplate.store.tables import guest_keys

_CALL_PRECISION = 60  # seconds. Guests poll all day, and a poll should rarely cost a write.
_IDS_IN_A_QUERY = 5000


class GuestKey(NamedTuple):
    id: str  # an access key, or the id of a Keystone user
    stack_id: str
    serial: int
    secret: str = ""  # a Keystone user has none of ours
    url: str = ""
    arn: str = ""
    called_at: float | None = None


def add_key(store: Store, connection: sa.Connection, key: GuestKey) -> None:
    columns = key._asdict() | {"secret": store.vault.key.seal(key.secret, key.id)}
    connection.execute(store.database.insert(guest_keys).on_conflict_do_nothing(), columns)


def find_key(store: Store, id: str) -> GuestKey | None:
    if not id.isprintable():
        return None
    with store.database.reading() as connection:
        found = connection.execute(sa.select(guest_keys).where(guest_keys.c.id == id)).first()
    if found is None:
        return None
    return GuestKey(*found)._replace(secret=store.vault.key.open(found.secret, id))


def note_call(store: Store, key: GuestKey) -> None:
    if time.time() - (key.called_at or 0) > _CALL_PRECISION:
        with store.database.writing() as connection:
            mine = guest_keys.c.id == key.id
            connection.execute(guest_keys.update().where(mine).values(called_at=time.time()))


def last_calls(store: Store, ids: Collection[str]) -> dict[str, float]:
    """When each key was last used, for those that ever were."""
    listed, calls = list(ids), dict[str, float]()
    query = sa.select(*guest_keys.c["id", "called_at"]).where(guest_keys.c.called_at.is_not(None))
    with store.database.reading() as connection:
        for start in range(0, len(listed), _IDS_IN_A_QUERY):
            some = guest_keys.c.id.in_(listed[start : start + _IDS_IN_A_QUERY])
            calls |= {each.id: each.called_at for each in connection.execute(query.where(some))}
    return calls
