"""A stack as the API addresses it: a root stack, or a row of one that holds a scope."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import sqlalchemy as sa

from hotplate import timestamps
from hotplate.address import ROOT, Address
from hotplate.engine.outputs import recorded_root
from hotplate.engine.secrets import StackSecrets
from hotplate.engine.survey import Survey
from hotplate.errors import NotFoundError
from hotplate.guest.metadata import row_numbered
from hotplate.language.program import Program
from hotplate.plan.ledger import Ledger
from hotplate.plan.recorded import Observed, Stale
from hotplate.server.api.call import Call, Json
from hotplate.server.api.errors import ApiError, forbidden, not_found, not_supported
from hotplate.store.guest_keys import find_key, note_call
from hotplate.store.records import Stack
from hotplate.store.rows import ROOT_SERIAL, Row, from_columns
from hotplate.store.statements import STACK_COLUMNS
from hotplate.store.tables import resources, stacks
from hotplate.tree.scope import Scope

T = TypeVar("T")


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else timestamps.timestamp(seconds)


def link(href: str, rel: str = "self") -> Json:
    return {"href": href, "rel": rel}


@dataclass
class StackView:
    call: Call
    root: Stack
    holder: Row | None = None

    @property
    def id(self) -> str:
        return self.root.id if self.holder is None else str(self.holder.physical_id)

    @property
    def name(self) -> str:
        return (self.holder or self.root).name

    @property
    def address(self) -> Address:
        return ROOT if self.holder is None else self.holder.address

    @property
    def serial(self) -> int:
        return ROOT_SERIAL if self.holder is None else self.holder.serial

    @cached_property
    def url(self) -> str:
        project_id = self.call["project_id"] if self.call.is_guest else self.root.project_id
        return self.call.url(project_id, "stacks", self.name, self.id)

    def nested(self, holder: Row) -> StackView:
        return StackView(self.call, self.root, holder)

    @cached_property
    def program(self) -> Program:
        bundle = self.call.store.bundle(self.root.id, self.root.revision)
        return Program(bundle, self.call.service.engine.limits)

    def rows(self, *conditions: sa.ColumnElement[bool]) -> list[Row]:
        return self.call.store.rows(self.root.id, *conditions)

    @cached_property
    def parent_id(self) -> str | None:
        if self.holder is None:
            return None
        above = row_numbered(self.call.store, self.root, self.holder.parent)
        return above.physical_id if above else self.root.id

    def children(self) -> list[Row]:
        return self.rows(resources.c.parent == self.serial, resources.c.current)

    def resource(self, name: str) -> Row:
        at = resources.c.address == str(self.address.child(name))
        for row in self.rows(resources.c.parent == self.serial, resources.c.current, at):
            return row
        message = f"The Resource ({name}) could not be found in Stack {self.name}."
        raise ApiError(404, "ResourceNotFound", message)


def below(address: Address) -> sa.ColumnElement[bool]:
    """Not LIKE, which ignores case on SQLite."""
    prefix = f"{address}/" if address else ""
    return sa.func.substr(resources.c.address, 1, len(prefix)) == prefix


class Look:
    """A nested stack or a resource in the tree that the rows record. Only its rows are read.

    With `anew`, attributes are read from the cloud even where the rows have them.
    """

    def __init__(self, view: StackView, address: Address, *, anew: bool = False) -> None:
        call, root = view.call, view.root
        lineage = [str(Address(address[: n + 1])) for n in range(len(address))]
        rows = view.rows(below(address) | resources.c.address.in_(lineage))
        cloud = call.service.engine.cloud(call.service.transport(call.caller, root))
        self.survey = Survey(call.store, root, Ledger(rows, call.store.vault.key.digest), cloud)
        stale = Stale.ALL if anew else Stale.NONE
        self._facts = Observed(self.survey.ledger, self.survey.readings, stale)
        self._root = recorded_root(self.survey, view.program, self._facts)

    @cached_property
    def secrets(self) -> StackSecrets:
        """Those of the whole tree, so this alone reads every row."""
        return StackSecrets(self.survey.store.rows(self.survey.stack.id))

    def scope(self, address: Sequence[str]) -> Scope | None:
        """None if the stack's latest revision no longer has it."""
        scope: object = self._root
        for name in address:
            node = scope.nodes.get(name) if isinstance(scope, Scope) else None
            scope = node and self._facts.scope_of(node)
        return scope if isinstance(scope, Scope) else None

    def settled(self, evaluate: Callable[[], T]) -> T:
        return asyncio.run(self.survey.settled(evaluate))


def find_stack(call: Call, name_or_id: str) -> StackView:
    """As in Heat, an id finds a deleted stack too."""
    view = _by_id(call, name_or_id) if len(name_or_id) == 36 else None
    if view is None and (stack := _by_name(call, name_or_id)):
        view = StackView(call, stack)
    if view is None and "-" in name_or_id[:255]:
        view = _nested(call, resources.c.name == name_or_id, _in_root_named(name_or_id))
    if view is None:
        raise not_found("Stack", name_or_id)
    return view


def addressed(call: Call, *, deleted: bool = False) -> StackView:
    """The stack that the path names."""
    view = _by_id(call, call["stack_id"])
    if view is None or view.name != call["stack_name"] or (view.root.deleted_at and not deleted):
        raise not_found("Stack", call["stack_name"])
    return view


def addressed_root(call: Call) -> StackView:
    if (view := addressed(call)).holder is not None:
        error = not_supported("This operation on a nested stack")
        raise ApiError(
            error.status, error.kind, f"{error.message} Ask it of the stack {view.root.name}."
        )
    return view


def guests_own(call: Call) -> tuple[StackView, Row]:
    """The one resource that a stack-domain user stands for, and the stack that holds it."""
    if (key := find_key(call.store, call.caller.user_id)) is None or key.secret:
        raise forbidden()
    root = call.store.stack(key.stack_id)
    if (row := row_numbered(call.store, root, key.serial)) is None:
        raise forbidden()
    note_call(call.store, key)
    return StackView(call, root, row_numbered(call.store, root, row.parent)), row


def visible(call: Call) -> sa.ColumnElement[bool]:
    return sa.true() if call.project is None else stacks.c.project_id == call.project


def _by_id(call: Call, stack_id: str) -> StackView | None:
    try:
        stack = call.store.stack(stack_id)
    except NotFoundError:
        return _nested(call, resources.c.physical_id == stack_id)
    return StackView(call, stack) if call.project in (None, stack.project_id) else None


def _by_name(call: Call, name: str) -> Stack | None:
    """An administrator's own project comes first."""
    named = call.store.stacks(stacks.c.name == name, visible(call))
    own = [each for each in named if each.project_id == call["project_id"]]
    if not own and len(named) > 1:
        message = f"Several projects have a stack {name}. Give its id."
        raise ApiError(400, "PhysicalResourceNameAmbiguity", message)
    return next(iter(own or named), None)


def _in_root_named(nested_name: str) -> sa.ColumnElement[bool]:
    """A nested stack's name starts with its root's, which spares an index on every row's name."""
    name = nested_name[:255]
    prefixes = [name[:at] for at, char in enumerate(name) if char == "-"]
    return stacks.c.name.in_(prefixes) & stacks.c.deleted_at.is_(None)


def _nested(call: Call, *conditions: sa.ColumnElement[bool]) -> StackView | None:
    holds_a_stack = resources.c.nests, resources.c.physical_id.is_not(None)
    query = sa.select(*STACK_COLUMNS, resources).join_from(stacks, resources)
    with call.store.database.reading() as connection:
        found = connection.execute(query.where(visible(call), *holds_a_stack, *conditions)).first()
    if found is None:
        return None
    stack, row = found[: len(STACK_COLUMNS)], found[len(STACK_COLUMNS) :]
    return StackView(call, Stack(*stack), from_columns(row, call.store.vault))
