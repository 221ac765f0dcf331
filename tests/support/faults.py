"""A world that breaks at a chosen store write or cloud call, and can be wound back."""

import asyncio
import itertools
import json
import re
import sqlite3
import threading
import uuid
from collections import Counter
from contextlib import closing, suppress
from functools import partial

import sqlalchemy as sa

from hotplate.cloud.transport import LostReply, Response
from hotplate.engine.engine import Engine
from hotplate.engine.reading.reader import StateReader, load_state
from hotplate.errors import HotplateError
from hotplate.plan.stack_state import driver_of
from hotplate.sandbox import open_sandbox
from hotplate.store import tables
from hotplate.store.database import StoreError
from hotplate.store.invariants import violations
from hotplate.store.opening import kind_of, open_store
from tests.support.world import World, no_wait

FAULTS = ("crash before", "crash after", "lost reply", "error")
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Crash(StoreError):
    """The process is dead: from here on, nothing that it tries has any effect."""


class Saboteur:
    """A transport, which also listens to the store's commits. It counts both."""

    def __init__(self, sandbox):
        self._sandbox = sandbox
        self.arm(None, 0)

    def __getattr__(self, name):
        return getattr(self._sandbox, name)

    def arm(self, fault, at):
        self._fault, self._countdown = fault, at
        self._status = (403, 500, 409)[at % 3]
        self.struck = self.dead = False

    def _next(self):
        self.refuse_if_dead()
        self._countdown -= 1
        if self._countdown != -1 or self._fault is None:
            return None
        self.struck, self.dead = True, self._fault.startswith("crash")
        return self._fault

    def refuse_if_dead(self, *_):
        if self.dead:
            raise Crash("the process has died")

    async def send(self, request):
        await asyncio.sleep(0)
        fault = self._next()
        if fault == "error":
            return Response(self._status, {"error": {"message": "out of order"}})
        response = None if fault == "crash before" else await self._sandbox.send(request)
        self.refuse_if_dead()
        if fault == "lost reply":
            raise LostReply("the connection was reset")
        return response

    def commit(self, connection):
        if threading.current_thread().name == "lease" or (fault := self._next()) is None:
            return
        driver = connection.connection.dbapi_connection
        (driver.commit if fault in ("crash after", "lost reply") else driver.rollback)()
        raise self._failure(fault)

    def create(self, create, name, data):
        """In the place of a bucket's conditional write, which is its commit."""
        if threading.current_thread().name == "lease" or (fault := self._next()) is None:
            return create(name, data)
        if fault in ("crash after", "lost reply"):
            create(name, data)
        raise self._failure(fault)

    def _failure(self, fault):
        return Crash(fault) if self.dead else StoreError("the disk is full, or the link is down")


class FragileWorld(World):
    def __init__(self, home, database_url=None):
        sandbox = open_sandbox(home)
        super().__init__(home, Saboteur(sandbox), database_url=database_url)
        self.sandbox, self._database_url = sandbox, database_url
        self._listen()

    def _listen(self):
        database, saboteur = self.store.database, self.transport
        sa.event.listen(database.engine, "before_cursor_execute", saboteur.refuse_if_dead)
        if kind_of(self._database_url) == "bucket":
            database._bucket.create = partial(saboteur.create, database._bucket.create)
        else:
            sa.event.listen(database.engine, "commit", saboteur.commit)

    def disarm(self):
        """Whether the fault struck. If so, a bucket's state goes on with a fresh runner."""
        struck = self.transport.struck
        self.transport.arm(None, 0)
        if struck and kind_of(self._database_url) == "bucket":
            self.store.close()
            empty_home = self.home / uuid.uuid4().hex
            self.store = open_store(empty_home, self._database_url, self.home / "key")
            self.engine = Engine(self.store, self.engine.limits, no_wait)
            self._listen()
        return struck

    def save(self):
        """Gives a function that winds the store and the cloud back to this moment."""
        self.sandbox.objects()
        cloud = sqlite3.connect(":memory:")
        with closing(sqlite3.connect(self.home / "sandbox.db")) as live:
            live.backup(cloud)
        ordered = tables.metadata.sorted_tables
        with self.store.database.reading() as connection:
            saved = {each: connection.execute(sa.select(each)).mappings().all() for each in ordered}

        def restore():
            with closing(sqlite3.connect(self.home / "sandbox.db")) as live:
                cloud.backup(live)
            with self.store.database.writing() as connection:
                for table in reversed(ordered):
                    connection.execute(table.delete())
                for table in ordered:
                    if saved[table]:
                        rows = [{c.key: row[c] for c in table.c} for row in saved[table]]
                        connection.execute(table.insert(), rows)

        return restore

    def picture(self):
        """The stack and its cloud, with addresses in place of ids, so that two runs compare."""
        stack = self.stack()
        state = load_state(self.store, stack)
        reader = StateReader(self.store, stack, state, self.engine.cloud(self.sandbox))
        rows = list(state.rows.values())

        async def describe(row):
            seen = None if row.nests else await driver_of(row).observe(reader.resource(row))
            in_cloud = seen and (seen.healthy, dict(seen.drift))
            properties = json.dumps(row.contents.properties, sort_keys=True)
            return f"{row.address} {row.canonical_type} {row.status} {properties} {in_cloud}"

        async def describe_all():
            return [await describe(row) for row in rows]

        lines = [*asyncio.run(describe_all()), json.dumps(self.outputs().dump(), sort_keys=True)]
        lines += (f"a {each.kind} in the cloud" for each in self.sandbox.objects())
        rows.sort(key=lambda row: row.address)  # an attachment has the id of its volume
        ids = {row.physical_id: f"<{row.address}>" for row in rows}
        return Counter(re.sub(_UUID, lambda id: ids.get(id[0], id[0]), line) for line in lines)

    def departures_from(self, picture):
        now = self.picture()
        return [*(f"+ {line}" for line in now - picture), *(f"- {line}" for line in picture - now)]

    def data(self):
        """The ids of what cannot be made again."""
        rows = self.rows().items()
        return {address: row.physical_id for address, row in rows if driver_of(row).holds_data}


def breaks(world, fault, operation):
    """For each point at which the operation can break, leave the world as that leaves it."""
    wind_back = world.save()
    for point in itertools.count():
        wind_back()
        world.transport.arm(fault, point)
        with suppress(HotplateError):
            operation()
        if not world.disarm():
            assert point, "the operation neither wrote nor called"
            return
        for stack in world.store.stacks():
            assert not list(violations(world.store, stack))
        yield point
