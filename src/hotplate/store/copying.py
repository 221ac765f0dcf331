"""Copies every table from one store to another, whatever kind each is."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

from hotplate.errors import ConflictError
from hotplate.store import tables
from hotplate.store.database import Database

# By table, and then by primary key, so that two databases compare however each sorts.
Contents = dict[sa.Table, dict[tuple[Any, ...], dict[str, Any]]]


def read_contents(database: Database) -> Contents:
    """All that the database holds at one moment."""
    with database.snapshot() as connection:
        return {table: _rows_of(connection, table) for table in tables.metadata.sorted_tables}


def _rows_of(connection: sa.Connection, table: sa.Table) -> dict[tuple[Any, ...], dict[str, Any]]:
    keys = table.columns.keys()
    rows = (dict(zip(keys, row, strict=True)) for row in connection.execute(table.select()))
    return {tuple(row[column.key] for column in table.primary_key): row for row in rows}


def is_empty(contents: Contents) -> bool:
    """Whether it holds nothing but the data key, which every state has from the start."""
    return not any(rows for table, rows in contents.items() if table is not tables.keys)


def write_contents(database: Database, contents: Contents) -> None:
    """Fill an empty database in one transaction. Its own data key has sealed nothing, and goes."""
    with database.writing() as connection:
        database.lock(connection, "tables")
        for table in contents:
            if table is not tables.keys and connection.scalar(sa.select(table.select().exists())):
                raise ConflictError(
                    f"the state {database.label} is not empty",
                    "Nothing was copied. Name a new database, folder or prefix.",
                )
        connection.execute(tables.keys.delete())
        for table, rows in contents.items():
            if rows:
                connection.execute(table.insert(), list(rows.values()))
                if not database.is_sqlite:
                    _advance_sequence(connection, table)
    database.compact()


def _advance_sequence(connection: sa.Connection, table: sa.Table) -> None:
    """PostgreSQL would give out the ids that were copied a second time."""
    if (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))


def differing_tables(first: Contents, second: Contents) -> list[str]:
    return [table.name for table, rows in first.items() if rows != second[table]]
