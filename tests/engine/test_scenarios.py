"""Heat's recorded lifecycles, through the engine. tests/data/scenarios/README.md has the format."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from hotplate.address import Address
from hotplate.app import deploy, lifecycle
from hotplate.engine.runtime.cancellation import Stop
from hotplate.errors import HotplateError
from hotplate.guest.signals import signal
from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.plan.stack_state import driver_of
from hotplate.state.records import RESUME, SUSPEND
from hotplate.store.invariants import violations
from tests.support.world import World

SCENARIOS = sorted((Path(__file__).parent.parent / "data/scenarios").glob("*.yaml"))
FATES = {(False, True): "created", (True, True): "replaced", (True, False): "deleted"}
BAD_REQUEST = 400


class Player:
    def __init__(self, world, files, threads):
        self.world, self.engine, self.files, self.threads = (
            world,
            world.engine,
            dict(files),
            threads,
        )
        self.stack_id = self.running = None
        self.number = 0
        self.ids = {}  # by address, after the step before
        self.labels = {}  # by every physical id that was seen

    # The verbs.

    def create(self, step, existing=False):
        self.files |= step.get("files", {})
        ids = {f"<{label}>": physical_id for physical_id, label in self.labels.items()}
        given = {key: ids.get(str(each), each) for key, each in step.get("parameters", {}).items()}
        environments = tuple(step.get("environments", ()))
        bundle = Bundle(step.get("template", ""), self.files, environments, given, False)
        rollback = step.get("rollback", False)
        self.start(self.world.prepare(bundle, existing=existing, roll_back_on_failure=rollback))

    update = create

    def patch(self, step):
        self.create(step, existing=True)

    def delete(self, step):
        self.start(deploy.prepare_down(self.engine, self.stack(), self.world.transport))

    def clear_hook(self, step):
        address = Address.parse(step["resource"])
        lifecycle.clear_hook(self.engine, self.stack(), address, step["data"])

    def signal(self, step):
        signal(self.engine, self.stack(), self.rows()[step["resource"]], step.get("data"))
        self.engine.deliver(self.stack_id, self.world.transport)

    def mark_unhealthy(self, step):
        self.world.mark(step["resource"], step.get("data", True))

    def suspend(self, step):
        self.start(lifecycle.prepare_action(self.engine, self.stack(), SUSPEND))

    def resume(self, step):
        self.start(lifecycle.prepare_action(self.engine, self.stack(), RESUME))

    def cloud_delete(self, step):
        row = self.rows()[step["resource"]]
        reader = self.engine.reader(self.stack(), self.world.transport)
        asyncio.run(driver_of(row).delete(reader.resource(row)))

    # What came of them.

    def start(self, prepared):
        self.stack_id = prepared.stack.id
        self.running = self.threads.submit(self.world.apply, prepared)

    def stack(self):
        return self.world.store.stack(self.stack_id)

    def rows(self):
        return {
            str(row.address): row for row in self.world.store.rows(self.stack_id) if row.current
        }

    def settle(self, step):
        deadline = time.monotonic() + 60
        while self.running and not self.running.done():
            rows = self.rows()
            paused = all(
                address in rows and rows[address].waiting for address in step.get("until", ())
            )
            if "until" in step and paused and not self.world.store.read_inbox(self.stack_id)[1]:
                return
            assert time.monotonic() < deadline, "the stack did not come to rest"
            time.sleep(0.02)
        self.running.result()
        assert not list(violations(self.world.store, self.stack()))

    def label(self, row, rows):
        """A member of an AutoScalingGroup goes by the step that made it."""
        if (parent := rows.get(str(row.address.parent))) is None:
            return str(row.address)
        prefix = self.label(parent, rows)
        if parent.canonical_type == "OS::Heat::AutoScalingGroup":
            return self.labels.get(row.physical_id, f"{prefix}/@{self.number}")
        return f"{prefix}/{row.address.name}"

    def fates(self, rows):
        before = self.ids
        self.ids = {address: row.shown_id for address, row in rows.items() if row.shown_id}
        self.labels |= {self.ids[address]: self.label(rows[address], rows) for address in self.ids}
        fates = {}
        for address in before.keys() | self.ids.keys():
            old, new = before.get(address), self.ids.get(address)
            fate = "kept" if old == new else FATES[bool(old), bool(new)]
            if "@" in (label := self.labels[new or old]):
                fates[label] = sorted([*fates.get(label, []), fate])
            else:
                fates[address] = fate
        return fates

    def outputs(self):
        text = json.dumps(self.world.store.outputs(self.stack_id).values)
        for physical_id in sorted(self.labels, key=len, reverse=True):
            age = "" if physical_id in self.ids.values() else "old "
            text = text.replace(physical_id, f"<{age}{self.labels[physical_id]}>")
        return json.loads(text)

    def masked(self, stack):
        program = Program(self.world.store.bundle(stack.id, stack.revision), self.engine.limits)
        return sorted(name for name, each in program.root.parameters.items() if each.hidden)

    def play(self, step):
        self.number += 1
        refused = None
        try:
            getattr(self, step["do"].replace("-", "_"))(step)
        except HotplateError:
            refused = BAD_REQUEST
        self.settle(step)
        stack, rows = self.stack(), self.rows()
        fates = self.fates(rows)
        live = stack.status == "COMPLETE" and stack.action != "DELETE"
        in_cloud = {each.id for each in self.world.sandbox.objects()}
        left = (self.labels.keys() & in_cloud) - {*self.ids.values()}
        seen = {
            "refused": refused,
            "status": stack.state,
            "outputs": live and self.outputs(),
            "masked": live and self.masked(stack),
            "resources": fates,
            "failed": sorted(self.label(r, rows) for r in rows.values() if r.status == "FAILED"),
            "left_in_cloud": sorted(self.labels[each] for each in left),
        }
        return {key: value for key, value in seen.items() if value}


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_scenario_gives_heats_recorded_result(path, tmp_path):
    scenario, world = yaml.safe_load(path.read_text()), World(tmp_path, sleep=asyncio.sleep)
    with ThreadPoolExecutor() as threads:
        player = Player(world, scenario["files"], threads)
        try:
            for number, step in enumerate(scenario["steps"], 1):
                seen, expected = (
                    json.dumps(each, sort_keys=True) for each in (player.play(step), step["expect"])
                )
                assert seen == expected, f"step {number}: {player.stack().reason}"
        finally:
            world.engine.stop(Stop.CANCELLED)
