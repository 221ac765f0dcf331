"""One stack on the real engine, which carries on after each crash that its wire causes."""

import asyncio
import json
import re
import time
from contextlib import closing, contextmanager, suppress

import sqlalchemy as sa

from hotplate.engine.reading.drift import find_drift
from hotplate.engine.reading.reader import StateReader, load_state
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.guest.signals import signal
from hotplate.plan.stack_state import driver_of_type
from tests.contract.harness import Wire
from tests.rehearsal.releasing import releasing
from tests.support.faults import Crash
from tests.support.world import World

NAME = "contract"

_MOST_RUNS = 150
_STATES = "SELECT role, address, current, action, status, waiting IS NULL FROM resources"


class Stack:
    """It is deleted when its `with` block ends."""

    def __init__(self, cloud, folder):
        self.wire = cloud if isinstance(cloud, Wire) else Wire(cloud)
        self.world = World(folder / "state", self.wire)
        database = self.world.store.database.engine
        sa.event.listen(database, "before_cursor_execute", self.wire.refuse_if_dead)
        sa.event.listen(database, "commit", self._die_in_each_new_state)
        self._states = set()
        self.world.engine.endpoint = SignalEndpoint("http://127.0.0.1:9")  # given out, never called

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.world.store.find(NAME):
            self._see_through(lambda: self.world.down(NAME))
        self.world.close()

    def _die_in_each_new_state(self, connection):
        """The wire alone would never break a type that lives in the store, or a wait."""
        if self.wire.fault != "crash":
            return
        rows = connection.connection.dbapi_connection.execute(_STATES)
        states = {tuple(row) for row in rows if _lives_in_the_store(row[0])}
        if states - self._states:
            self._states |= states
            self.wire.dead = True  # this commit is its last

    @contextmanager
    def releasing(self):
        """From a store of its own, which the crashes leave alone."""
        with (
            closing(World(self.world.home, self.wire.inner)) as operator,
            releasing(operator, NAME),
        ):
            yield

    def _see_through(self, operation):
        self._states.clear()
        for _ in range(_MOST_RUNS):
            with suppress(Crash):
                outcome = operation()
            if not self.wire.dead:
                break
            self.wire.dead = False
        else:
            raise AssertionError("each run makes a new change, and none gets to the end")
        assert outcome.succeeded, outcome.stack.reason

    def up(self, template, repair=False, **options):
        text = json.dumps(template)
        self._see_through(lambda: self.world.up(text, name=NAME, repairs=repair, **options))

    def signal(self, address):
        engine, stack = self.world.engine, self.world.stack(NAME)
        signal(engine, stack, self.world.rows(NAME)[address], None)
        self._see_through(lambda: engine.converge(stack.id, self.wire))

    def ids(self):
        rows = sorted(self.world.rows(NAME).values(), key=lambda row: -row.serial)
        return {_label(row): row.physical_id for row in rows if row.physical_id}

    def outputs(self):
        outputs = self.world.outputs(NAME)
        assert not outputs.errors
        return outputs.values

    def drift(self, until=None):
        """For each resource, "missing" or its drifted properties. A real cloud can lag."""
        deadline = time.monotonic() + self.wire.inner.settle_seconds
        while True:
            store, stack = self.world.store, self.world.stack(NAME)
            cloud = self.world.engine.cloud(self.wire)
            reader = StateReader(store, stack, load_state(store, stack), cloud)
            drift = {
                _label(each.row): [change.name for change in each.differences] or each.kind
                for each in asyncio.run(find_drift(reader))
            }
            if until in (None, drift) or time.monotonic() > deadline:
                return drift
            time.sleep(0.5)


def _label(row):
    """Its address, with `*` for the generated name of a scaling group's member."""
    return re.sub(r"(?<=/)[a-z2-7]{12}(?=/|$)", "*", str(row.address))


def _lives_in_the_store(role):
    driver = driver_of_type(role)
    return driver is None or not driver.outside_effect
