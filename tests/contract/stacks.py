"""One stack on the real engine, which carries on after each crash that its wire causes."""

import asyncio
import json
import time
from contextlib import suppress

import sqlalchemy as sa

from hotplate.engine.drift import find_drift
from hotplate.engine.survey import Survey, load_ledger
from tests.contract.harness import Wire
from tests.support.faults import Crash
from tests.support.world import World

NAME = "contract"


class Stack:
    """It is deleted when its `with` block ends."""

    def __init__(self, cloud, folder):
        self.wire = cloud if isinstance(cloud, Wire) else Wire(cloud)
        self.world = World(folder / "state", self.wire)
        database = self.world.store.database.engine
        sa.event.listen(database, "before_cursor_execute", self.wire.refuse_if_dead)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.world.store.find(NAME):
            self._see_through(lambda: self.world.down(NAME))
        self.world.close()

    def _see_through(self, operation):
        while True:
            with suppress(Crash):
                outcome = operation()
            if not self.wire.dead:
                break
            self.wire.dead = False
        assert outcome.succeeded, outcome.stack.reason

    def up(self, template, repair=False, **options):
        text = json.dumps(template)
        self._see_through(lambda: self.world.up(text, name=NAME, repairs=repair, **options))

    def ids(self):
        return self.world.ids(NAME)

    def outputs(self):
        outputs = self.world.outputs(NAME)
        assert not outputs.errors
        return outputs.values

    def drift(self, until=None):
        """For each resource, "missing" or its drifted properties. A real cloud can lag."""
        deadline = time.monotonic() + self.wire.settle_seconds
        while True:
            store, stack = self.world.store, self.world.stack(NAME)
            cloud = self.world.engine.cloud(self.wire)
            survey = Survey(store, stack, load_ledger(store, stack), cloud)
            drift = {
                str(each.row.address): [change.name for change in each.differences] or each.kind
                for each in asyncio.run(find_drift(survey))
            }
            if until in (None, drift) or time.monotonic() > deadline:
                return drift
            time.sleep(0.5)
