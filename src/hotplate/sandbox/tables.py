"""The sandbox's objects: JSON documents with a few indexed fields, as one project sees them."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from hotplate.cloud.transport import Json

SCHEMA = """
CREATE TABLE IF NOT EXISTS objects (
    number INTEGER PRIMARY KEY, kind TEXT, id TEXT, project TEXT, public INTEGER, origin INTEGER,
    body TEXT, UNIQUE (kind, id, project));
CREATE TABLE IF NOT EXISTS keys (
    key TEXT, number INTEGER, PRIMARY KEY (key, number)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS keys_by_object ON keys (number);
CREATE TABLE IF NOT EXISTS pending (
    due REAL, project TEXT, kind TEXT, id TEXT, changes TEXT);
CREATE INDEX IF NOT EXISTS pending_by_time ON pending (due);
CREATE INDEX IF NOT EXISTS pending_by_object ON pending (id);
CREATE TABLE IF NOT EXISTS removed (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS losses (project TEXT, kind TEXT, id TEXT, fate TEXT);
CREATE TABLE IF NOT EXISTS seeded (name TEXT, project TEXT, PRIMARY KEY (name, project));
"""
_VISIBLE = "(public OR project = ?)"


class Refusal(Exception):
    """Ends a call with an error status, and undoes all that it did."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


class Origin(IntEnum):
    USER = 0
    STARTING_SET = 1
    STAND_IN = 2


@dataclass(frozen=True)
class Table:
    """One kind of object. Each has an `id` that is unique in its project."""

    kind: str  # as `sandbox list` shows it
    # Fields to search by, besides `name`. A dotted one reaches into maps and lists.
    index: tuple[str, ...] = ()
    listed: bool = True  # False for book-keeping that is no object to a user

    def __post_init__(self) -> None:
        TABLES[self.kind] = self

    @property
    def title(self) -> str:
        return self.kind.replace("_", " ").capitalize()


TABLES: dict[str, Table] = {}


def values_at(value: Any, field: str) -> list[str]:
    """The values of a dotted field, as a query string would spell them."""
    found = [value]
    for step in field.split("."):
        found = [item.get(step) for item in found if isinstance(item, dict)]
        found = [each for item in found for each in (item if isinstance(item, list) else [item])]
    return [_as_text(item) for item in found]


def _as_text(value: Any) -> str:
    text = "" if value is None else str(value)
    return text.lower() if text in ("True", "False") else text


class Objects:
    """Reads and writes inside one transaction. What is read is a copy: `save` its changes."""

    def __init__(self, db: sqlite3.Connection, project_id: str, now: float, delay: float) -> None:
        self.db = db
        self.project_id = project_id
        self.now = now
        self.delay = delay  # how long a pending state lasts
        self.origin = Origin.USER  # of what is added
        self.public = False  # whether every project sees what is added

    def get(self, table: Table, id: Any) -> Json | None:
        row = self._row(table, id)
        return json.loads(row[1]) if row else None

    def need(self, table: Table, id: Any, status: int = 404) -> Json:
        found = self.get(table, id)
        if found is None:
            raise Refusal(status, f"{table.title} {id} could not be found.")
        return found

    def find(self, table: Table, where: Mapping[str, Any] | None = None) -> list[Json]:
        """The objects, oldest first, in which each field has the value, or one of a list's.

        The first indexed field narrows the search, so put the most telling one first.
        """
        wanted = {
            field: list(map(_as_text, value if isinstance(value, list | tuple) else [value]))
            for field, value in (where or {}).items()
        }
        field = next((name for name in wanted if name in ("id", "name", *table.index)), None)
        # A stand-in must never compete with a real object for its name.
        origins = "origin < 2" if field in (None, "name") else "1"
        if field is None:
            source, arguments = "objects WHERE kind = ?", [table.kind]
        else:
            arguments = [_key(table, field, text) for text in wanted[field]]
            marks = ",".join("?" * len(arguments))
            source = f"objects WHERE number IN (SELECT number FROM keys WHERE key IN ({marks}))"
        query = f"SELECT body FROM {source} AND {_VISIBLE} AND {origins} ORDER BY number"
        rows = self.db.execute(query, (*arguments, self.project_id))
        return [
            item
            for item in (json.loads(body) for (body,) in rows)
            if all(set(texts) & set(values_at(item, name)) for name, texts in wanted.items())
        ]

    def taken(self, table: Table, field: str, value: Any) -> bool:
        """Whether an object of any project has this value in an indexed field."""
        key = _key(table, field, _as_text(value))
        return bool(self.db.execute("SELECT 1 FROM keys WHERE key = ?", (key,)).fetchone())

    def count(self, table: Table) -> int:
        """How many the project owns."""
        query = "SELECT count(*) FROM objects WHERE kind = ? AND project = ? AND origin < 2"
        return int(self.db.execute(query, (table.kind, self.project_id)).fetchone()[0])

    def add(self, table: Table, item: Json) -> Json:
        owner = "" if self.public else self.project_id
        try:
            cursor = self.db.execute(
                "INSERT INTO objects VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (table.kind, item["id"], owner, self.public, self.origin, json.dumps(item)),
            )
        except sqlite3.IntegrityError:
            raise Refusal(409, f"{table.title} {item['id']} already exists.") from None
        self._index(table, item, cursor.lastrowid)
        return item

    def save(self, table: Table, item: Json) -> Json:
        if row := self._row(table, item["id"]):
            number = row[0]
            self.db.execute(
                "UPDATE objects SET body = ? WHERE number = ?", (json.dumps(item), number)
            )
            self.db.execute("DELETE FROM keys WHERE number = ?", (number,))
            self._index(table, item, number)
        return item

    def remove(self, table: Table, id: str) -> None:
        if row := self._row(table, id):
            self.db.execute("DELETE FROM objects WHERE number = ?", (row[0],))
            self.db.execute("DELETE FROM keys WHERE number = ?", (row[0],))
            self.db.execute("DELETE FROM pending WHERE id = ? AND kind = ?", (id, table.kind))
            self.db.execute("INSERT OR IGNORE INTO removed VALUES (?)", (id,))
            self.record_loss(table, id, "deleted")

    def record_loss(self, table: Table, id: str, fate: str) -> None:
        if table.listed:
            loss = (self.project_id, table.kind, id, fate)
            self.db.execute("INSERT INTO losses VALUES (?, ?, ?, ?)", loss)

    def was_removed(self, id: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM removed WHERE id = ?", (id,)).fetchone())

    def later(self, table: Table, id: str, changes: Json | None) -> None:
        """Set these fields after the build time, and never within this call. None removes it."""
        self.db.execute(
            "INSERT INTO pending VALUES (?, ?, ?, ?, ?)",
            (self.now + self.delay, self.project_id, table.kind, id, json.dumps(changes)),
        )

    def apply_due_changes(self) -> None:
        """Apply what `later` left and is due."""
        due = "FROM pending WHERE due <= ? AND project = ?"
        arguments = (self.now, self.project_id)
        rows = self.db.execute(f"SELECT kind, id, changes {due} ORDER BY due", arguments).fetchall()
        if rows:
            self.db.execute(f"DELETE {due}", arguments)
        for kind, id, text in rows:
            table, changes = TABLES[kind], json.loads(text)
            if changes is None:
                self.remove(table, id)
            elif item := self.get(table, id):
                self.save(table, item | changes)

    def _row(self, table: Table, id: Any) -> tuple[int, str] | None:
        query = f"SELECT number, body FROM objects WHERE kind = ? AND id = ? AND {_VISIBLE}"

        row = self.db.execute(query, (table.kind, str(id), self.project_id)).fetchone()
        return (row[0], row[1]) if row else None

    def _index(self, table: Table, item: Json, number: int | None) -> None:
        fields = ("id", "name", *table.index)
        keys = {_key(table, field, text) for field in fields for text in values_at(item, field)}
        self.db.executemany("INSERT INTO keys VALUES (?, ?)", [(key, number) for key in keys])


def _key(table: Table, field: str, text: str) -> str:
    return f"{table.kind} {field} {text}"
