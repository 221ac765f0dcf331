"""What the queries of this package share: reading, filtering and paging."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hotplate.address import Address
from hotplate.store.database import Database

Condition = sa.ColumnElement[bool]
# By the name of a record's field, the values that pass. An empty list lets any value pass.
Choices = Mapping[str, Sequence[str | int]]


class Page(NamedTuple):
    """Which part of a list to read, and in what order."""

    sort_by: Sequence[str] = ()  # names of the record's fields; by age, if there are none
    descending: bool = False
    marker: str | int | None = None  # the id of the entry before the page; ignored if unknown
    limit: int | None = None


def read_all(database: Database, query: sa.Executable, **parameters: object) -> Sequence[Any]:
    """All the rows that a query gives, read outside any transaction."""
    with database.reading() as connection:
        return connection.execute(query, parameters).all()


def read_page(
    database: Database,
    query: sa.Select[Any],
    page: Page,
    order: Sequence[sa.ColumnElement[Any]],
    is_marker: Condition,
) -> Sequence[Any]:
    """One page of a query's rows. The last column of `order` must be unique."""
    order = list(dict.fromkeys(order))
    if page.marker and (marked := read_all(database, sa.select(*order).where(is_marker))):
        position, marker = sa.tuple_(*order), sa.tuple_(*marked[0])
        query = query.where(position < marker if page.descending else position > marker)
    directed = (each.desc() if page.descending else each for each in order)
    return read_all(database, query.order_by(*directed).limit(page.limit))


def matching(table: sa.FromClause, choices: Choices) -> list[Condition]:
    return [table.c[name].in_(values) for name, values in choices.items() if values]


def in_project(table: sa.Table, project_id: str | None) -> list[Condition]:
    """The conditions that confine a query to one project. None stands for all projects."""
    return [] if project_id is None else [table.c.project_id == project_id]


def is_below(table: sa.Table, address: Address) -> Condition:
    """Whether a row's address lies below this one. It avoids LIKE, which ignores case on SQLite."""
    prefix = f"{address}/" if address else ""
    return sa.func.substr(table.c.address, 1, len(prefix)) == prefix
