"""Filtering, sorting and paging, as every list does them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from hotplate.server.api.call import Call
from hotplate.server.api.errors import bad_request
from hotplate.state.records import COMPLETE, FAILED, IN_PROGRESS

Column = sa.ColumnElement[Any]


def any_of(column: Column, values: Sequence[Any]) -> sa.ColumnElement[bool]:
    return column.in_(values) if values else sa.true()


def states(actions: Sequence[str], given: Sequence[str]) -> tuple[list[str], list[str]]:
    """The actions and statuses to keep. A status may come with an action: `CREATE_FAILED`."""
    actions, statuses = list(actions), []
    for text in given:
        status = next((s for s in (COMPLETE, FAILED, IN_PROGRESS) if text.endswith(s)), text)
        statuses.append(status)
        if action := text.removesuffix(status).removesuffix("_"):
            actions.append(action)
    return actions, statuses


class Order:
    """The order that `sort_keys` and `sort_dir` ask for. As in Heat, unknown keys are ignored."""

    def __init__(self, call: Call, keys: Mapping[str, Column], age: Column, unique: Column) -> None:
        direction = call.value("sort_dir")
        if direction not in (None, "asc", "desc"):
            raise bad_request("Unknown sort direction, must be one of: asc, desc", "Invalid")
        chosen = [keys[name] for name in dict.fromkeys(call.values("sort_keys")) if name in keys]
        self.descending = direction == "desc" or (direction is None and not chosen)
        self.columns = list(dict.fromkeys([*(chosen or [age]), unique]))

    def page(self, query: Any, after: Sequence[Any] | None, limit: int | None) -> Any:
        """`after` holds the marker's values of `columns`."""
        if after is not None:
            position, marker = sa.tuple_(*self.columns), sa.tuple_(*after)
            query = query.where(position < marker if self.descending else position > marker)
        ordered = (each.desc() if self.descending else each for each in self.columns)
        return query.order_by(*ordered).limit(limit)
