"""Stacks are imported from the lab's Heat while export and abandon are refused.

All but one of these run only under `make test-heat`, since Heat is slow.
"""

import json
import os
import time
import uuid

import pytest

from hotplate.cloud.transport import NotFound
from tests.support.command import ROOT, hotplate, hotplate_json, ids, until
from tests.support.heat import LabHeat
from tests.support.strict_heat import strict_heat

SMALL = ROOT / "tests/data/takeover/small.yaml"
COUNT = int(os.environ.get("HOTPLATE_TEST_HEAT", 0))
at_length = pytest.mark.skipif(not COUNT, reason="`make test-heat` runs it")

# Where the cloud keeps the objects of each type, and the fields that change by themselves.
OBJECTS = {
    "OS::Cinder::Volume": ("block-storage", "/volumes"),
    "OS::Neutron::FloatingIP": ("network", "/floatingips"),
    "OS::Neutron::Net": ("network", "/networks"),
    "OS::Neutron::Port": ("network", "/ports"),
    "OS::Neutron::Router": ("network", "/routers"),
    "OS::Neutron::SecurityGroup": ("network", "/security-groups"),
    "OS::Neutron::Subnet": ("network", "/subnets"),
    "OS::Nova::KeyPair": ("compute", "/os-keypairs"),
    "OS::Nova::Server": ("compute", "/servers"),
}


class InHeat:
    """One stack that Heat has made, and what it was like then."""

    def __init__(self, heat, proxy, template, parameters):
        self.heat, self.proxy, self.name = heat, proxy, f"retain-{uuid.uuid4().hex[:8]}"
        self.path = heat.start(self.name, template, parameters)

    def note(self):
        self.outputs, self.ids = self.heat.outputs(self.path), self.heat.ids(self.path)
        listed = self.heat.call("GET", f"{self.path}/resources?nested_depth=5")["resources"]
        self.types = {each["physical_resource_id"]: each["resource_type"] for each in listed}
        self.objects, self.deployed = self.cloud_objects(), self.deployments()

    def cloud_objects(self):
        found = {}
        for id, type in self.types.items():
            if type in OBJECTS:
                service, path = OBJECTS[type]
                try:
                    found[id] = self.heat.call("GET", f"{path}/{id}", service=service)
                except NotFound:
                    continue
        return found

    def deployments(self):
        """An agent runs a deployment again when its config gets a new id."""
        ours = (id for id, type in self.types.items() if id and type.endswith("SoftwareDeployment"))
        shown = (self.heat.call("GET", f"/software_deployments/{id}") for id in ours)
        return [each["software_deployment"]["config_id"] for each in shown]

    def templates(self):
        return {
            name: self.heat.call("GET", f"/stacks/{name}/{id}/template")
            for name, id in self.left_in_heat().items()
        }

    def left_in_heat(self):
        listed = self.heat.call("GET", "/stacks?show_nested=true")["stacks"]
        return {s["stack_name"]: s["id"] for s in listed if s["stack_name"].startswith(self.name)}

    def take(self, *more, **options):
        where = "--os-cloud", "demo", "--heat-url", self.proxy.url
        return hotplate("import", self.name, "--from-heat", self.name, *where, *more, **options)

    def assert_is_imported(self):
        assert self.left_in_heat() == {}
        assert self.cloud_objects() == self.objects
        assert self.deployments() == self.deployed
        assert ids(self.name) == self.ids
        assert hotplate_json("outputs", self.name) == self.outputs
        assert hotplate_json("plan", self.name, "--existing", "--repair")["changes"] == []

    def assert_down_leaves_nothing(self):
        hotplate("down", self.name, "--yes")
        assert self.cloud_objects() == {}

    def grow(self):
        size = len(self.heat.ids(self.path))
        self.heat.call("POST", f"{self.path}/resources/grow/signal")
        until(
            lambda: (
                time.sleep(1) or len(list(filter(None, self.heat.ids(self.path).values()))) > size
            ),
            300,
        )
        events = f"{self.path}/resources/grow/events"
        until(lambda: time.sleep(1) or "SIGNAL" in str(self.heat.call("GET", events)), 300)


@pytest.fixture
def in_heat(lab, monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", lab["OS_CLIENT_CONFIG_FILE"])
    heat, made = LabHeat(lab), []

    def in_heat(template, **parameters):
        made.append(InHeat(heat, proxy, template, parameters))
        made[-1].note()
        return made[-1]

    with strict_heat(lab) as proxy:
        yield in_heat
        proxy.cut = lambda method, path: None
        for stack in made:
            if hotplate_json("list"):
                stack.take("--yes", status=None)
                hotplate("down", stack.name, "--yes", status=None)
            for name, id in stack.left_in_heat().items():
                heat.delete(f"/stacks/{name}/{id}")


def test_a_scaled_stack_is_imported_and_no_deployment_runs_again(in_heat):
    stack = in_heat(SMALL, word="swordfish")
    stack.grow()
    stack.note()
    said = stack.take("--yes").stderr
    assert "swordfish" not in said and "lose their credentials" in said
    stack.assert_is_imported()
    assert len(stack.outputs["pool"]) == 2
    stack.assert_down_leaves_nothing()


@at_length
@pytest.mark.parametrize("workload", ["cloud", "nested"])
def test_a_workload_is_imported_and_scaled(in_heat, workload):
    template = ROOT / f"benchmarks/workloads/{workload}.yaml"
    stack = in_heat(template, count=COUNT)
    assert "warning" not in stack.take("--yes").stderr
    stack.assert_is_imported()
    assert hotplate_json("plan", stack.name, "-t", template, f"-Pcount={COUNT}")["changes"] == []
    hotplate("scale", stack.name, "nodes", COUNT + 1, "--yes")
    assert stack.ids.items() < ids(stack.name).items()
    stack.assert_down_leaves_nothing()


@at_length
def test_volumes_deployments_waits_and_groups_come_along(in_heat):
    stack = in_heat(ROOT / "tests/data/takeover/main.yaml", word="swordfish", remove="1,7")
    ports = f"/ports?device_id={stack.ids['server']}"
    [port] = stack.heat.call("GET", ports, service="network")["ports"]
    stack.types[port["id"]] = "OS::Neutron::Port"
    stack.objects = stack.cloud_objects()
    said = stack.take("--yes").stderr
    callers = {line.split()[0] for line in said.splitlines() if line.startswith("  ")}
    assert callers == {"cfn_handle", "grow", "handle", "server"}, said
    stack.assert_is_imported()
    hotplate("up", stack.name, "--existing", "-Pcount=7", "-Premove=", "--yes")
    hotplate("scale", stack.name, "pool", 3, "--yes")
    outputs = hotplate_json("outputs", stack.name)
    assert (list(outputs["members"]), outputs["pool"][:2]) == (
        list("0234568"),
        stack.outputs["pool"],
    )
    stack.assert_down_leaves_nothing()


@at_length
def test_an_import_that_loses_each_request_and_each_reply_deletes_nothing(in_heat):
    stack, tries = in_heat(SMALL, word="swordfish"), {}

    def cut(method, path):
        tries[method, path] = tries.get((method, path), 0) + 1
        return "before" if tries[method, path] == 1 else "after"

    stack.proxy.cut = cut
    for _ in range(20):
        is_done = stack.take("--yes", status=None).exit_code == 0
        assert stack.cloud_objects() == stack.objects
        if is_done:
            break
    assert sorted(method for method, _ in tries) == ["DELETE"] * 2 + ["PATCH"] * 3
    stack.assert_is_imported()
    stack.assert_down_leaves_nothing()


@at_length
def test_giving_up_puts_heats_templates_back(in_heat):
    stack = in_heat(SMALL, word="swordfish")
    heat, templates = stack.heat, stack.templates()
    environment = heat.call("GET", f"{stack.path}/environment")
    stack.proxy.cut = lambda method, path: "after" if "-pool-" in path else None
    stack.take("--yes", status=1)
    stack.proxy.cut = lambda method, path: None
    assert "  deployment" in stack.take("--give-up", status=2).stderr
    assert stack.deployments() == stack.deployed
    said = json.loads(stack.take("--give-up", "--yes", "--format", "json").stdout)
    assert (said["name"], said["heat_stack"]) == (stack.name, stack.name)
    assert (stack.templates(), heat.ids(stack.path)) == (templates, stack.ids)
    assert heat.call("GET", f"{stack.path}/environment") == environment
    assert (hotplate_json("list"), stack.cloud_objects()) == ([], stack.objects)
    heat.delete(stack.path)
    assert stack.cloud_objects() == {}


@at_length
def test_an_alarm_and_a_snapshot_stop_the_import_until_they_are_dealt_with(in_heat, lab_extras):
    stack = in_heat(SMALL, word="swordfish")
    heat = stack.heat
    url = heat.call("GET", f"{stack.path}/resources/grow")["resource"]["attributes"]["alarm_url"]
    alarm = {"name": stack.name, "type": "event", "event_rule": {}, "alarm_actions": [url]}
    alarm_path = f"/alarms/{heat.call('POST', '/alarms', alarm, service='alarming')['alarm_id']}"
    try:
        snapshot = heat.call("POST", f"{stack.path}/snapshots", {"name": "weekly"})["id"]
        until(lambda: time.sleep(1) or heat.status(stack.path) == "SNAPSHOT_COMPLETE", 300)
        said = stack.take("--yes", status=1).stderr
        assert "alarm update --enabled False" in said and "snapshot delete" in said
        assert (stack.proxy.writes, hotplate_json("list")) == ([], [])
        heat.call("PUT", alarm_path, alarm | {"enabled": False}, service="alarming")
        heat.call("DELETE", f"{stack.path}/snapshots/{snapshot}")
        until(
            lambda: time.sleep(1) or not heat.call("GET", f"{stack.path}/snapshots")["snapshots"],
            300,
        )
        stack.take("--yes")
        stack.assert_is_imported()
    finally:
        heat.call("DELETE", alarm_path, service="alarming")
