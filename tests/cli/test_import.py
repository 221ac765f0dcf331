"""Stacks that the lab's Heat has made are imported, scaled and deleted."""

import asyncio
import os
import uuid

import httpx
import pytest
from starlette.applications import Starlette

from hotplate.cloud.transport import NotFound
from hotplate.guest.routes import routes
from tests.support.command import ROOT, hotplate, hotplate_json, ids
from tests.support.heat import LabHeat
from tests.support.world import World

STACKS = {
    "cloud": ("benchmarks/workloads/cloud.yaml", {"count": 1}),
    "nested": ("benchmarks/workloads/nested.yaml", {"count": 2}),
    "guests": ("tests/data/takeover/main.yaml", {"word": "swordfish", "remove": "1,7"}),
}


@pytest.fixture(scope="module")
def heat(lab):
    """All the stacks are started at once, since Heat is slow."""
    heat = LabHeat(lab)
    heat.paths = {
        key: heat.start(f"import-{key}-{uuid.uuid4().hex[:8]}", ROOT / template, parameters)
        for key, (template, parameters) in STACKS.items()
    }
    yield heat
    for path in heat.paths.values():
        if not heat.status(path).startswith("DELETE"):
            heat.call("DELETE", path)


@pytest.fixture
def imported(lab, heat, monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", lab["OS_CLIENT_CONFIG_FILE"])

    def imported(key):
        """Gives the stack's name, and what the import said."""
        path, (template, parameters) = heat.paths[key], STACKS[key]
        name, outputs, before = path.split("/")[2], heat.outputs(path), heat.ids(path)
        where = "--os-cloud", "demo", "--heat-url", lab["LAB_HEAT_URL"]
        said = hotplate("import", name, "--from-heat", name, *where, "--yes").stderr
        left = heat.call("GET", "/stacks?show_nested=true")["stacks"]
        states = {each["stack_name"]: each["stack_status"] for each in left}
        assert not [each for each in states.items() if each[0].startswith(name)]
        assert ids(name) == before
        assert hotplate_json("outputs", name) == outputs
        given = [f"-P{each}={value}" for each, value in parameters.items()]
        for source in (["--existing"], ["-t", ROOT / template, *given]):
            assert hotplate_json("plan", name, *source, "--repair")["changes"] == []
        return name, said

    yield imported
    for stack in hotplate_json("list"):
        hotplate("down", stack["name"], "--yes")


def call_hotplate_in_place_of_heat(world, url):
    async def call():
        in_process = httpx.ASGITransport(Starlette(routes=routes(world.engine)))
        async with httpx.AsyncClient(transport=in_process) as client:
            return (await client.post(url)).status_code

    return asyncio.run(call())


@pytest.mark.parametrize("key", ["nested", "cloud"])
def test_a_workload_is_imported_and_scaled(imported, key):
    name, said = imported(key)
    assert "warning" not in said
    before = ids(name)
    hotplate("scale", name, "nodes", 3, "--yes")
    after = ids(name)
    assert before.items() < after.items() and "nodes/2" in after


def test_guests_and_skipped_members_come_along(imported, heat):
    name, said = imported("guests")
    callers = {line.split()[0] for line in said.splitlines() if line.startswith("  ")}
    assert callers == {"cfn_handle", "grow", "handle", "server"}
    assert "swordfish" not in said
    hotplate("up", name, "--existing", "-Pcount=7", "-Premove=", "--yes")
    assert list(hotplate_json("outputs", name)["members"]) == list("0234568")
    outputs, server = hotplate_json("outputs", name), ids(name)["server"]
    cloud = World(os.environ["HOTPLATE_HOME"], heat.transport)
    assert call_hotplate_in_place_of_heat(cloud, outputs["alarm_url"]) == 200
    cloud.engine.deliver(cloud.stack(name).id, heat.transport)
    assert hotplate_json("outputs", name)["pool"][:-1] == outputs["pool"]
    [port] = cloud.ask("get", "network", f"/ports?device_id={server}")["ports"]
    hotplate("down", name, "--yes")
    with pytest.raises(NotFound):
        cloud.ask("get", "network", f"/ports/{port['id']}")
    cloud.close()
