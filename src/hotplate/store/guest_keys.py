"""The keys with which guests call. Each opens the one row that it was made for."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from hotplate.store.store import Store
from hotplate.store.tables import guest_keys

_IDS_IN_A_QUERY = 5000


class GuestKey(NamedTuple):
    id: str  # an access key, or the id of a Keystone user
    stack_id: str
    serial: int
    secret: str = ""  # a Keystone user has none of ours
    url: str = ""
    arn: str = ""
    called_at: float | None = None  # when it was first used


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


def urls_given_out(store: Store, stack_id: str) -> set[str]:
    query = sa.select(guest_keys.c.url).where(guest_keys.c.stack_id == stack_id).distinct()
    with store.database.reading() as connection:
        return set(filter(None, connection.scalars(query)))


def note_call(store: Store, key: GuestKey) -> None:
    if key.called_at is None:  # guests poll all day, and only the first call costs a write
        with store.database.writing() as connection:
            mine = guest_keys.c.id == key.id
            connection.execute(guest_keys.update().where(mine).values(called_at=time.time()))


def used_keys(store: Store, ids: Collection[str]) -> set[str]:
    """Those of the keys with which a guest has ever called."""
    listed, used = list(ids), set[str]()
    query = sa.select(guest_keys.c.id).where(guest_keys.c.called_at.is_not(None))
    with store.database.reading() as connection:
        for start in range(0, len(listed), _IDS_IN_A_QUERY):
            some = guest_keys.c.id.in_(listed[start : start + _IDS_IN_A_QUERY])
            used.update(connection.scalars(query.where(some)))
    return used
