"""The sandbox as a transport: each call is one transaction on its own SQLite file."""

from __future__ import annotations

import asyncio
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hotplate.cloud.polling import Sleep
from hotplate.cloud.transport import AccessError, CloudIdentity, NoSuchService, Request, Response
from hotplate.sandbox.routing import USER_ID, Call, services
from hotplate.sandbox.tables import SCHEMA, TABLES, Origin, Refusal

_BUSY_SECONDS = 60
_MOST_NOTES = 100  # a server never takes them, and must not collect them for ever


class SandboxObject(NamedTuple):
    kind: str
    id: str
    name: str


class SandboxLoss(NamedTuple):
    kind: str
    id: str
    fate: str  # "deleted" or "overwritten"


def open_sandbox(
    home: Path,
    latency: float = 0,
    project_id: str = "sandbox",
    build_seconds: float = 0,
    clock: Callable[[], float] = time.time,
    sleep: Sleep = asyncio.sleep,
) -> Sandbox:
    """`build_seconds` is how long servers, volumes and load balancers stay in a pending state."""
    return Sandbox(home / "sandbox.db", latency, project_id, build_seconds, clock, sleep)


class Sandbox:
    """One project's view of the sandbox. It opens the file on first use."""

    user_id = USER_ID
    settle_seconds = 0.0

    def __init__(
        self,
        file: Path,
        latency: float,
        project_id: str,
        build_seconds: float,
        clock: Callable[[], float],
        sleep: Sleep,
    ) -> None:
        self.identity = CloudIdentity("sandbox", "sandbox", "", "", project_id)
        self._file = file
        self._latency = latency
        self._build_seconds = build_seconds
        self._clock = clock
        self._sleep = sleep
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._seeded = False
        self._notes: dict[str, None] = {}
        self._notes_taken = 0

    async def send(self, request: Request) -> Response:
        if self._latency:
            await self._sleep(self._latency / 2)
        response = self.handle(request)
        if self._latency:
            await self._sleep(self._latency / 2)
        return response

    async def endpoint(self, service: str) -> str:
        _check_service(service)
        return f"http://sandbox.invalid/{service}"

    def handle(self, request: Request) -> Response:
        """The reply to a request, at once."""
        _check_service(request.service)
        try:
            with self._transaction() as call:
                # As on a wire, the two sides share no objects.
                call.request = replace(request, json=json.loads(json.dumps(request.json)))
                response = call.dispatch()
                if len(self._notes) - self._notes_taken < _MOST_NOTES:
                    self._notes.update(dict.fromkeys(call.notes))
                return response
        except Refusal as refusal:
            return Response(refusal.status, {"error": {"message": refusal.message}})

    def objects(self) -> list[SandboxObject]:
        """What the project has beyond the starting set, oldest first."""
        with self._transaction() as call:
            rows = call.db.execute(
                "SELECT kind, id, json_extract(body, '$.name') FROM objects"
                " WHERE project = ? AND origin = ? ORDER BY number",
                (call.project_id, Origin.USER),
            ).fetchall()
        return [
            SandboxObject(kind, id, name or "") for kind, id, name in rows if TABLES[kind].listed
        ]

    def losses(self) -> list[SandboxLoss]:
        """Every object of the project that was destroyed, by whatever call, oldest first."""
        query = "SELECT kind, id, fate FROM losses WHERE project = ? ORDER BY rowid"
        with self._transaction() as call:
            return [SandboxLoss(*row) for row in call.db.execute(query, (call.project_id,))]

    def take_notes(self) -> list[str]:
        """The foreign names that were accepted since the last time, and never before."""
        with self._lock:
            notes, self._notes_taken = list(self._notes)[self._notes_taken :], len(self._notes)
        return notes

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None

    @contextmanager
    def _transaction(self) -> Iterator[Call]:
        with self._lock:
            try:
                db = self._db = self._db or _connect(self._file)
                if not self._seeded:
                    with db:
                        _seed(self._begin(db))
                    self._seeded = True
                with db:
                    call = self._begin(db)
                    call.apply_due_changes()
                    yield call
            except (sqlite3.DatabaseError, OSError) as error:
                raise AccessError(f"Cannot use the sandbox in {self._file}: {error}") from error

    def _begin(self, db: sqlite3.Connection) -> Call:
        db.execute("BEGIN IMMEDIATE")
        call = Call(db, self.identity.project_id, self._clock(), self._build_seconds)
        call.notes = []
        return call


def _check_service(type: str) -> None:
    if all(service.type != type for service in services()):
        raise NoSuchService(f"The sandbox has no {type} service")


def _connect(file: Path) -> sqlite3.Connection:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)  # it holds what a cloud would: user data, secrets
    db = sqlite3.connect(file, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    # SQLite does not wait its turn for this change. Whoever is in the way is making the same one.
    with suppress(sqlite3.OperationalError):
        db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = OFF")  # a killed process still loses nothing
    db.executescript(f"BEGIN IMMEDIATE; {SCHEMA} COMMIT;")
    return db


def _seed(call: Call) -> None:
    for service in services():
        for seed, public in service.seeds:
            mark = (f"{service.type} {seed.__name__}", "" if public else call.project_id)
            if call.db.execute("INSERT OR IGNORE INTO seeded VALUES (?, ?)", mark).rowcount:
                with call.adding(Origin.STARTING_SET, public):
                    seed(call)
