"""Finds and lists stacks, nested ones too. A project id of None stands for all projects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from hotplate.state.records import Action, Stack, Status
from hotplate.state.resources import ResourceState, from_columns
from hotplate.state.shared_values import StoredValues
from hotplate.store.database import Database
from hotplate.store.queries import (
    Choices,
    Condition,
    Page,
    in_project,
    matching,
    read_all,
    read_page,
)
from hotplate.store.shared_values import read_documents
from hotplate.store.statements import STACK_COLUMNS
from hotplate.store.store import Store
from hotplate.store.tables import resources, stacks

NestedStack = tuple[Stack, ResourceState]  # its root stack, and the resource that holds it

_MOST_TAGS = 200  # in one filter
_LONGEST_NAME = 255
_HOLDS_A_STACK = resources.c.nests & resources.c.physical_id.is_not(None)


class ListedStack(NamedTuple):
    """A root or nested stack in a list. A nested one has its root's project, owner and tags."""

    id: str
    parent: str | None
    name: str
    action: Action
    status: Status
    reason: str
    created_at: float
    updated_at: float | None
    project_id: str
    deleted_at: float | None
    owner: str | None
    tags: str | None  # joined by commas


def _listed(own: sa.Table, id: sa.Column[str], parent: sa.ColumnElement[str]) -> sa.Select[Any]:
    """Selects the fields of `ListedStack`."""
    settings = sa.type_coerce(stacks.c.settings, sa.JSON)
    return sa.select(
        id.label("id"),
        parent.label("parent"),
        *own.c["name", "action", "status", "reason", "created_at", "updated_at"],
        *stacks.c["project_id", "deleted_at"],
        *(settings[name].as_string().label(name) for name in ("owner", "tags")),
    )


_above = resources.alias("above")
_ROOTS = _listed(stacks, stacks.c.id, sa.cast(sa.null(), sa.Text))
_NESTED = (
    _listed(resources, resources.c.physical_id, sa.func.coalesce(_above.c.physical_id, stacks.c.id))
    .join_from(stacks, resources)
    .outerjoin(_above, (_above.c.stack_id == stacks.c.id) & (_above.c.serial == resources.c.parent))
    .where(_HOLDS_A_STACK)
)


@dataclass
class StackQuery:
    """The stacks that pass a set of filters. An empty list of tags filters nothing."""

    project_id: str | None
    with_nested: bool
    with_deleted: bool
    choices: Choices
    all_tags: Sequence[str]
    any_tag: Sequence[str]
    not_all_tags: Sequence[str]
    not_any_tag: Sequence[str]
    hidden_tags: Sequence[str]

    def page(self, database: Database, page: Page) -> list[ListedStack]:
        c = self._source.c
        sortable = {**c, "updated_at": sa.func.coalesce(c.updated_at, 0)}
        order = [sortable[name] for name in page.sort_by or ["created_at"]]
        query = sa.select(self._source).where(*self._conditions())
        found = read_page(database, query, page, [*order, c.id], c.id == page.marker)
        return [ListedStack(*each) for each in found]

    def count(self, database: Database) -> int:
        query = sa.select(sa.func.count()).select_from(self._source).where(*self._conditions())
        return int(read_all(database, query)[0][0])

    @cached_property
    def _source(self) -> sa.Subquery:
        visible = in_project(stacks, self.project_id)
        if self.with_nested:
            return sa.union_all(_ROOTS.where(*visible), _NESTED.where(*visible)).subquery()
        return _ROOTS.where(*visible).subquery()

    def _conditions(self) -> Iterator[Condition]:
        if not self.with_deleted:
            yield self._source.c.deleted_at.is_(None)
        yield from matching(self._source, self.choices)
        yield from self._has_tags(self.all_tags)
        if self.any_tag:
            yield sa.or_(*self._has_tags(self.any_tag))
        if self.not_all_tags:
            yield ~sa.and_(*self._has_tags(self.not_all_tags))
        for unwanted in (self.not_any_tag, self.hidden_tags):
            yield from (~each for each in self._has_tags(unwanted))

    def _has_tags(self, tags: Sequence[str]) -> list[Condition]:
        # A tag holds no comma. LIKE would ignore case on SQLite.
        own = "," + sa.func.coalesce(self._source.c.tags, "", type_=sa.Text) + ","
        return [sa.func.replace(own, f",{tag},", "") != own for tag in tags[:_MOST_TAGS]]


def live_stacks(store: Store, project_id: str | None, name: str | None = None) -> list[Stack]:
    """The root stacks that are not deleted, oldest first."""
    named = [] if name is None else [stacks.c.name == name]
    return store.stacks(*in_project(stacks, project_id), *named)


def nested_stack_with_id(store: Store, project_id: str | None, id: str) -> NestedStack | None:
    return _nested_stack(store, project_id, resources.c.physical_id == id)


def nested_stack_named(store: Store, project_id: str | None, name: str) -> NestedStack | None:
    # Its name starts with its root's, which spares an index on every resource's name.
    root_names = [name[:at] for at, char in enumerate(name[:_LONGEST_NAME]) if char == "-"]
    if not root_names:
        return None
    in_root = stacks.c.name.in_(root_names) & stacks.c.deleted_at.is_(None)
    return _nested_stack(store, project_id, in_root & (resources.c.name == name))


def _nested_stack(store: Store, project_id: str | None, wanted: Condition) -> NestedStack | None:
    query = sa.select(*STACK_COLUMNS, resources).join_from(stacks, resources)
    query = query.where(*in_project(stacks, project_id), _HOLDS_A_STACK, wanted)
    return next(iter(read_documents(store.database, store.vault, query, _nested_from)), None)


def _nested_from(found: sa.Row[Any], values: StoredValues) -> NestedStack:
    stack, row = found[: len(STACK_COLUMNS)], found[len(STACK_COLUMNS) :]
    return Stack(*stack), from_columns(row, values)


def nested_stack_names(database: Database, root_id: str) -> dict[str, str]:
    """The names of a root stack's nested stacks, by their ids."""
    c = resources.c
    query = sa.select(c.physical_id, c.name).where(c.stack_id == root_id, c.nests)
    return dict(read_all(database, query))
