"""One stack on the real engine, which carries on after each crash that its wire causes."""

import asyncio
import json
import time
from contextlib import suppress

import sqlalchemy as sa

from hotplate.engine.survey import Survey, load_ledger
from hotplate.plan.ledger import driver_of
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
        def attempt():
            repairs = self._repairs() if repair else {}
            return self.world.up(json.dumps(template), name=NAME, **repairs, **options)

        self._see_through(attempt)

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
            drift = {str(row.address): names for row, names in self._drifted().items()}
            if until in (None, drift) or time.monotonic() > deadline:
                return drift
            time.sleep(0.5)

    def _drifted(self):
        world, stack = self.world, self.world.stack(NAME)
        ledger = load_ledger(world.store, stack)
        survey = Survey(world.store, stack, ledger, world.engine.cloud(self.wire))
        rows = [row for row in ledger.rows.values() if row.current and row.physical_id]

        async def observe():
            return await asyncio.gather(*(driver_of(r).observe(survey.resource(r)) for r in rows))

        return {
            row: "missing" if seen is None else sorted(seen.drift)
            for row, seen in zip(rows, asyncio.run(observe()), strict=True)
            if seen is None or seen.drift
        }

    def _repairs(self):
        drifted = self._drifted().items()
        return {
            "replace": [str(row.address) for row, names in drifted if names == "missing"],
            "repair": [(row.serial, names) for row, names in drifted if names != "missing"],
        }
