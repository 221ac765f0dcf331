"""Reads and writes stacks. Each method is one transaction, unless it is handed a connection."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from hotplate.address import ROOT, Address
from hotplate.errors import ConflictError, NotFoundError, UsageError
from hotplate.language.bundle import Bundle
from hotplate.large_values import remembering
from hotplate.state.options import PlanOptions
from hotplate.state.records import (
    COMPLETE,
    DELETE,
    FAILED,
    IN_PROGRESS,
    STACK_TYPE,
    Action,
    Event,
    Message,
    Operation,
    Outputs,
    Settings,
    Stack,
)
from hotplate.state.resources import ResourceState, from_columns, to_columns
from hotplate.state.shared_values import StoredValues, ValuesToWrite, folded, unfolded
from hotplate.state.vault import Vault
from hotplate.store import revisions
from hotplate.store import statements as sql
from hotplate.store.database import Database
from hotplate.store.lease import Lease
from hotplate.store.queries import read_all
from hotplate.store.shared_values import read_documents, release_unused, write_values
from hotplate.store.statements import STACK_COLUMNS
from hotplate.store.tables import events, inbox, resources, stacks

EVENT_COLUMNS = [events.c[name] for name in Event._fields]
# Has a stack's inbox read later. It runs in the transaction that stores a message.
Enqueue = Callable[[sa.Connection, str], None]


class StackExistsError(ConflictError):
    """The project has a stack of that name."""


class StalePlanError(ConflictError):
    """The stack has changed since it was read."""


@dataclasses.dataclass(slots=True)
class Changes:
    """Writes to one stack that become durable together."""

    rows: dict[int, ResourceState] = dataclasses.field(default_factory=dict)
    removed: set[int] = dataclasses.field(default_factory=set)
    events: list[Event] = dataclasses.field(default_factory=list)
    consumed: list[int] = dataclasses.field(default_factory=list)  # messages of the inbox
    stack: dict[str, Any] = dataclasses.field(default_factory=dict)  # columns
    outputs: Outputs | None = None
    # Writes to other tables, each on behalf of the row with this serial.
    attached: list[tuple[int, Callable[[sa.Connection], None]]] = dataclasses.field(
        default_factory=list
    )

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__)


class Store:
    """The stacks of one database, with their operations, resources, events and inboxes."""

    def __init__(self, database: Database, vault: Vault) -> None:
        self.database = database
        self.vault = vault
        insert = database.insert(resources)
        self._upsert_rows = insert.on_conflict_do_update(
            index_elements=resources.primary_key,
            set_={each.name: insert.excluded[each.name] for each in resources.c[2:]},
        )

    def close(self) -> None:
        self.database.close()

    # Stacks.

    def stacks(self, *conditions: sa.ColumnElement[bool]) -> list[Stack]:
        """The stacks that are not deleted, oldest first."""
        query = sa.select(*STACK_COLUMNS).where(stacks.c.deleted_at.is_(None), *conditions)
        return [
            Stack(*found) for found in read_all(self.database, query.order_by(stacks.c.created_at))
        ]

    def find(self, name_or_id: str, project_id: str | None = None) -> Stack | None:
        scope = [] if project_id is None else [stacks.c.project_id == project_id]
        found = self.stacks(stacks.c.name == name_or_id, *scope)
        found = found or self.stacks(stacks.c.id == name_or_id, *scope)
        if len(found) > 1:
            ids = ", ".join(stack.id for stack in found)
            raise UsageError(f"several projects have a stack {name_or_id}", f"Give an id: {ids}")
        return found[0] if found else None

    def named(self, name_or_id: str) -> Stack:
        """The stack that a user means, in any project."""
        if (stack := self.find(name_or_id)) is None:
            raise NotFoundError(f"there is no stack {name_or_id}", "`hotplate list` shows them.")
        return stack

    def stack(self, stack_id: str) -> Stack:
        """The stack with this id, deleted or not."""
        for found in read_all(self.database, sql.STACK, stack=stack_id):
            return Stack(*found)
        raise NotFoundError(f"there is no stack {stack_id}")

    def last_deleted(self, name_or_id: str) -> Stack | None:
        """The latest stack of this name or id, if it is deleted."""
        named = (stacks.c.name == name_or_id) | (stacks.c.id == name_or_id)
        query = sa.select(*STACK_COLUMNS).where(named).order_by(stacks.c.created_at.desc()).limit(1)
        return next(
            (Stack(*found) for found in read_all(self.database, query) if found.deleted_at), None
        )

    def outputs(self, stack_id: str) -> Outputs:
        [(sealed,)] = read_all(self.database, sql.OUTPUTS, stack=stack_id)
        return (
            Outputs.load(unfolded(self.vault.key.open(sealed, stack_id))) if sealed else Outputs()
        )

    def bundle(self, stack_id: str, revision: int) -> Bundle:
        with self.database.reading() as connection:
            return revisions.read(connection, self.vault, stack_id, revision)

    def operations(
        self, stack_id: str, *conditions: sa.ColumnElement[bool], since: int = 0
    ) -> list[Operation]:
        query = sql.OPERATIONS.where(*conditions) if conditions else sql.OPERATIONS
        return [
            Operation(*found) for found in read_all(self.database, query, stack=stack_id, nth=since)
        ]

    def unfinished(self, stack_id: str) -> Operation | None:
        found = read_all(self.database, sql.UNFINISHED, stack=stack_id)
        return Operation(*found[0]) if found else None

    # Resources and events.

    def rows(self, stack_id: str, *conditions: sa.ColumnElement[bool]) -> list[ResourceState]:
        query = sql.ROWS.where(*conditions) if conditions else sql.ROWS
        return read_documents(self.database, self.vault, query, from_columns, stack=stack_id)

    def rows_with_stack_ids(self, query: sa.Select[Any]) -> list[tuple[str, ResourceState]]:
        """The rows that a query finds in any stack, each with the id of its root stack."""

        def make(found: sa.Row[Any], values: StoredValues) -> tuple[str, ResourceState]:
            return found.stack_id, from_columns(found, values)

        return read_documents(self.database, self.vault, query, make)

    def rows_at(self, stack_id: str, address: Address) -> list[ResourceState]:
        return self.rows(stack_id, resources.c.address == str(address))

    def rows_of_types(self, stack_id: str, types: Iterable[str]) -> list[ResourceState]:
        return self.rows(stack_id, resources.c.role.in_(list(types)))

    def row(self, stack_id: str, serial: int) -> ResourceState | None:
        return next(iter(self.rows(stack_id, resources.c.serial == serial)), None)

    def children(self, stack_id: str, parent: int) -> list[ResourceState]:
        return self.rows(stack_id, resources.c.parent == parent)

    def waiting_rows(self, stack_id: str) -> list[ResourceState]:
        return self.rows(stack_id, resources.c.waiting.is_not(None))

    def row_with_id(
        self, physical_id: str, project_id: str | None
    ) -> tuple[str, ResourceState] | None:
        """A row of any stack, in one project or in all, with the id of its root stack."""
        query = sa.select(resources).join(stacks).where(resources.c.physical_id == physical_id)
        if project_id is not None:
            query = query.where(stacks.c.project_id == project_id)
        found = self.rows_with_stack_ids(query.order_by(resources.c.external).limit(1))
        return found[0] if found else None

    def events(self, stack_id: str, *, after: int = 0) -> list[Event]:
        query = sa.select(*EVENT_COLUMNS).where(events.c.stack_id == stack_id, events.c.id > after)
        return [event_from(found) for found in read_all(self.database, query.order_by(events.c.id))]

    # The inbox.

    def enqueue(
        self, stack_id: str, kind: str, target: int, payload: Any, also: Enqueue | None = None
    ) -> None:
        """Leave a message for whoever holds the lease, now or next."""
        sealed = None if payload is None else self.vault.key.seal(payload, stack_id)
        message = {"stack_id": stack_id, "kind": kind, "target": target, "payload": sealed}
        with self.database.writing() as connection:
            if also is not None:
                also(connection, stack_id)
            connection.execute(inbox.insert(), message)

    def read_inbox(self, stack_id: str) -> tuple[int, list[Message]]:
        """The number of the latest operation, and the messages that this key can read."""
        if not (found := read_all(self.database, sql.INBOX, stack=stack_id)):
            return 0, []  # nobody is left to act on a message that came as it was deleted
        return found[0].operation, [
            Message(id, kind, target, sealed and self.vault.key.open(sealed, stack_id))
            for _, id, kind, target, sealed in found
            if id is not None and (sealed is None or self.vault.is_open)
        ]

    # Writes.

    def begin(
        self,
        connection: sa.Connection,
        stack: Stack,
        action: Action,
        source: Bundle | int,
        options: PlanOptions,
    ) -> Stack:
        """Record an operation on the stack as it was read, superseding any that is unfinished.

        `source` is a bundle, or the number of a revision. A quiet operation leaves the status.
        """
        now, quiet = time.time(), options.quiet
        if not stack.version:
            stack = stack._replace(created_at=now)
            try:
                connection.execute(sql.ADD_STACK, stack._asdict())
            except IntegrityError:
                raise StackExistsError(f"there is already a stack {stack.name}") from None
        else:
            self._supersede(connection, stack, now)
        if isinstance(source, Bundle):
            source = revisions.add(self.database, connection, self.vault, stack.id, source)
        elif source != stack.revision:
            revisions.find(connection, stack.id, source)  # it may have been trimmed since the plan
        columns: dict[str, Any] = {
            "version": stack.version + 1,
            "operation": stack.operation + 1,
            "revision": source,
            "settings": stack.settings,
        }
        if not quiet:
            columns |= {"action": action, "status": IN_PROGRESS}
            columns |= {"reason": f"Stack {action} started"}
            columns |= {"updated_at": now} if stack.version else {}
        stack = stack._replace(**columns)
        connection.execute(sql.UPDATE_STACK, {"stack": stack.id, **columns})
        operation = Operation(stack.operation, action, source, options, IN_PROGRESS, "", now)
        connection.execute(sql.ADD_OPERATION, {"stack_id": stack.id, **operation._asdict()})
        if not quiet:
            _add_events(connection, stack.id, [stack_event(stack, now)])
        return stack

    def _supersede(self, connection: sa.Connection, stack: Stack, now: float) -> None:
        if connection.scalar(sql.HOLD_VERSION, {"stack": stack.id}) != stack.version:
            raise StalePlanError(
                f"stack {stack.name} has changed since the plan was made",
                "Nothing was done. Run the command again, for a new plan.",
            )
        ending = {"status": FAILED, "reason": "Superseded", "finished_at": now}
        connection.execute(sql.UPDATE_UNFINISHED, {"stack": stack.id, **ending})

    @remembering()
    def commit(self, connection: sa.Connection, lease: Lease, changes: Changes) -> None:
        stack_id, columns = lease.stack_id, dict(changes.stack)
        if changes.outputs is not None:
            columns["outputs"] = self.vault.key.seal(folded(changes.outputs.dump()), stack_id)
        lease.write(connection, **columns)
        if changes.removed:
            gone = [{"stack": stack_id, "nth": serial} for serial in changes.removed]
            connection.execute(sql.REMOVE_ROW, gone)
        if changes.rows:
            values = ValuesToWrite(self.vault, stack_id)
            rows = [to_columns(row, values) for row in changes.rows.values()]
            write_values(connection, values)
            connection.execute(self._upsert_rows, rows)
        for serial, write in changes.attached:
            if serial not in changes.removed:
                write(connection)
        if changes.events:
            _add_events(connection, stack_id, changes.events)
        if changes.consumed:
            connection.execute(inbox.delete().where(inbox.c.id.in_(changes.consumed)))

    def show_as_cancelled(self, connection: sa.Connection, stack: Stack) -> None:
        """Ahead of the operation's end, which waits for the work that is under way."""
        shown: dict[str, Any] = {"status": FAILED, "reason": f"Stack {stack.action} cancelled"}
        same = stacks.c.id == stack.id, stacks.c.version == stack.version
        if connection.execute(stacks.update().where(*same), shown).rowcount:
            _add_events(connection, stack.id, [stack_event(stack._replace(**shown), time.time())])

    def void_plans(self, connection: sa.Connection, stack_id: str) -> None:
        """Make every prepared operation stale, after a change that no operation records."""
        mine = stacks.c.id == stack_id
        connection.execute(stacks.update().where(mine).values(version=stacks.c.version + 1))

    def forget(self, connection: sa.Connection, stack: Stack) -> None:
        """Erase a stack that is being imported, with all its records."""
        _change_as_read(connection, stack, stacks.delete())

    def set_settings(self, stack: Stack, settings: Settings) -> Stack:
        """Store the settings of a stack that is being imported. Returns it as it then is."""
        columns: dict[str, Any] = {"settings": settings, "version": stack.version + 1}
        with self.database.writing() as connection:
            _change_as_read(connection, stack, stacks.update().values(columns))
        return stack._replace(**columns)

    def finish(self, connection: sa.Connection, stack: Stack, ended: Operation) -> Stack | None:
        """End an operation. Gives the stack as it then is, or None if a newer one has begun."""
        which, quiet = {"stack": stack.id, "nth": ended.number}, ended.options.quiet
        columns: dict[str, Any] = {}
        if not quiet:
            columns |= {"action": ended.action, "status": ended.status, "reason": ended.reason}
        if (ended.action, ended.status) == (DELETE, COMPLETE):
            columns |= {"deleted_at": ended.finished_at, "outputs": None, "credentials": None}
        if (found := connection.execute(sql.UPDATE_IF_LATEST, which | columns).first()) is None:
            return None
        stack = Stack(*found)
        end = {key: getattr(ended, key) for key in ("status", "reason", "finished_at", "failures")}
        connection.execute(sql.UPDATE_OPERATION, which | end)
        if not quiet:
            _add_events(connection, stack.id, [stack_event(stack, time.time())])
        moot = sql.EMPTY_INBOX if stack.deleted_at else sql.DROP_CANCELLATIONS
        connection.execute(moot, {"stack": stack.id})
        release_unused(connection, stack.id)
        return stack


def _change_as_read(connection: sa.Connection, stack: Stack, change: sa.Update | sa.Delete) -> None:
    read = {name: getattr(stack, name) for name in ("id", "version", "created_at")}
    if not connection.execute(change.filter_by(**read)).rowcount:
        raise StalePlanError(f"another process is importing stack {stack.name}")


def stack_event(stack: Stack, at: float) -> Event:
    return Event(stack.id, at, ROOT, STACK_TYPE, stack.id, stack.action, stack.status, stack.reason)


def event_from(columns: Any) -> Event:
    scope_id, at, address, *rest = columns
    return Event(scope_id, at, Address.parse(address), *rest)


def _add_events(connection: sa.Connection, stack_id: str, added: Iterable[Event]) -> None:
    names = Event._fields[:-1]
    columns = [
        dict(zip(names, event, strict=False), stack_id=stack_id, address=str(event.address))
        for event in added
    ]
    connection.execute(sql.ADD_EVENT, columns)
