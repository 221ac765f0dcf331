"""What the server keeps so as to act for its callers: each stack's grant, and Keystone's trusts."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from hotplate.store import statements as sql
from hotplate.store.database import Database, Transaction
from hotplate.store.queries import read_all
from hotplate.store.store import Store
from hotplate.store.tables import stacks, trusts

Grant = Mapping[str, Any]  # a caller's rights, as Keystone's JSON. It is stored encrypted.


class Trustor(NamedTuple):
    """Whose rights a trust lends."""

    project_id: str
    user_id: str
    roles: str  # their ids, sorted and joined by spaces


class Trust(NamedTuple):
    id: str
    confirmed_at: float  # when Keystone last said that it exists


_TRUST = (
    sa.select(trusts.c.id, trusts.c.confirmed_at)
    .where(*(trusts.c[name] == sa.bindparam(name) for name in Trustor._fields))
    .limit(1)
)


def save_grant(store: Store, transaction: Transaction, stack_id: str, grant: Grant) -> None:
    sealed = store.vault.key.seal(grant, f"credentials {stack_id}")
    transaction.execute(sql.UPDATE_STACK, {"stack": stack_id, "credentials": sealed})


def load_grant(store: Store, stack_id: str) -> Grant:
    """The grant of whoever last changed a stack through the API, or an empty one."""
    with store.database.reading() as connection:
        sealed = connection.scalar(sql.CREDENTIALS, {"stack": stack_id})
    return store.vault.key.open(sealed, f"credentials {stack_id}") if sealed else {}


def find_trust(database: Database, trustor: Trustor) -> Trust | None:
    found = read_all(database, _TRUST, **trustor._asdict())
    return Trust(*found[0]) if found else None


def replace_trust(
    database: Database, trustor: Trustor, old: Trust | None, new_id: str | None
) -> None:
    """Forget one trust, and record another, or the same one, as confirmed now."""
    with database.writing() as connection:
        if old:
            connection.execute(trusts.delete().where(trusts.c.id == old.id))
        if new_id:
            columns = {"id": new_id, "confirmed_at": time.time(), **trustor._asdict()}
            connection.execute(database.insert(trusts).on_conflict_do_nothing(), columns)


def forget_idle_trusts(database: Database, confirmed_before: float) -> list[str]:
    """Forget the old trusts of projects that have no stack left, and return their ids."""
    in_use = sa.exists().where(
        stacks.c.project_id == trusts.c.project_id, stacks.c.deleted_at.is_(None)
    )
    delete = trusts.delete().where(trusts.c.confirmed_at < confirmed_before, ~in_use)
    with database.writing() as connection:
        return list(connection.scalars(delete.returning(trusts.c.id)))
