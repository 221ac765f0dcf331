"""The table of large values. `state/shared_values.py` explains how documents refer to them.

A value belongs to one stack. Whoever adds or releases values holds that stack's row locked, so no
value goes between the look that finds it and the write that names it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from typing import Any, TypeVar

import sqlalchemy as sa

from hotplate.state.shared_values import StoredValues, ValuesToWrite, names_in
from hotplate.state.vault import Vault
from hotplate.store import tables
from hotplate.store.database import Database
from hotplate.store.tables import shared_values, stacks

T = TypeVar("T")

_AT_ONCE = 1000
_READINGS = 5

_c, _STACK = shared_values.c, sa.bindparam("stack", type_=sa.Text)
_IS_NAMED = _c.name.in_(sa.bindparam("names", expanding=True))
_USERS = (tables.resources, tables.revisions, tables.software_configs, tables.software_deployments)


def read_documents(
    database: Database,
    vault: Vault,
    query: sa.Executable,
    make: Callable[[Any, StoredValues], T],
    **parameters: object,
) -> list[T]:
    """What `make` makes of each row of a query, given the values that its column `shared` names.

    A reader holds no lock. If a value has gone, its row has changed too, and all is read again.
    """
    readings = 0
    while True:
        readings += 1
        values, made = StoredValues(vault), list[T]()
        with (
            database.reading() as connection,
            closing(connection.execute(query, parameters)) as result,
        ):
            # In parts, so that a large stack is not in memory twice.
            for part in result.partitions(_AT_ONCE):
                is_whole = load_values(connection, values, (found.shared for found in part))
                if not is_whole and readings < _READINGS:
                    break
                made += (make(found, values) for found in part)
            else:
                return made


def load_values(
    connection: sa.Connection, values: StoredValues, columns: Iterable[str | None]
) -> bool:
    """Fetch the values that are named, and those inside them. False if any is not there."""
    wanted = names_in(columns).difference(values.sealed) if values.vault.is_open else set()
    if not wanted:
        return True
    found = list(_named(connection, wanted, _c.name, _c.content, _c.shared))
    values.sealed.update((each.name, each.content) for each in found)
    return load_values(connection, values, (each.shared for each in found)) and len(found) == len(
        wanted
    )


def write_values(connection: sa.Connection, values: ValuesToWrite) -> None:
    """Store those of the values that the stack does not have yet."""
    while values.pending:
        pieces, values.pending = values.pending, {}
        present = {each.name for each in _named(connection, pieces, _c.name)}
        for names in _in_parts(pieces.keys() - present):
            sealed = {name: values.seal(pieces[name].document, name) for name in names}
            rows = [
                {"name": name, "stack_id": values.stack_id, "content": content, "shared": inner}
                for name, (content, inner) in sealed.items()
            ]
            connection.execute(shared_values.insert(), rows)


def release_unused(connection: sa.Connection, stack_id: str) -> None:
    """Erase the values that nothing of the stack names any more. That needs no key."""
    stored = _stored(connection, stack_id)
    if not stored:
        return
    connection.execute(sa.select(stacks.c.id).where(stacks.c.id == stack_id).with_for_update())
    stored = _stored(connection, stack_id)  # again, now that nobody can add any
    used: set[str] = set()
    reached = names_in(_columns_of_users(connection, stack_id))
    while reached:
        used |= reached
        reached = names_in(map(stored.get, reached)) - used
    for names in _in_parts(stored.keys() - used):
        connection.execute(shared_values.delete().where(_IS_NAMED), {"names": names})


def missing_values(database: Database, stack_id: str) -> set[str]:
    """The names that something of the stack holds, and that no value has. There must be none."""
    with database.reading() as connection:
        columns, stored = _columns_of_users(connection, stack_id), _stored(connection, stack_id)
    return names_in([*columns, *stored.values()]).difference(stored)


_STORED = sa.select(_c.name, _c.shared).where(_c.stack_id == _STACK).order_by(_c.name)


def _stored(connection: sa.Connection, stack_id: str) -> dict[str, str | None]:
    """The stack's values by name, each with the names that it holds."""
    return {each.name: each.shared for each in connection.execute(_STORED, {"stack": stack_id})}


def _columns_of_users(connection: sa.Connection, stack_id: str) -> list[str]:
    users = (
        sa.select(table.c.shared).where(table.c.stack_id == stack_id, table.c.shared.is_not(None))
        for table in _USERS
    )
    return list(connection.scalars(sa.union(*users)))


def _named(
    connection: sa.Connection, names: Collection[str], *columns: sa.ColumnElement[Any]
) -> Iterator[Any]:
    for part in _in_parts(names):
        yield from connection.execute(sa.select(*columns).where(_IS_NAMED), {"names": part})


def _in_parts(names: Collection[str]) -> Iterator[list[str]]:
    """Few enough for one statement."""
    ordered = sorted(names)
    return (ordered[start : start + _AT_ONCE] for start in range(0, len(ordered), _AT_ONCE))
