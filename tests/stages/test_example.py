"""The project in examples/ is deployed, changed and deleted, on the sandbox and on the lab."""

import pytest

from hotplate import Hotplate, HotplateError
from tests.support.command import hotplate, hotplate_json


def fates(plan):
    return {
        key: {each["address"]: each["action"] for each in stack["changes"] if each["certain"]}
        for key, stack in plan["stacks"].items()
    }


def ids(stage, key):
    return {row["address"]: row["id"] for row in hotplate_json("resources", "--stage", stage, key)}


def test_the_example_has_no_finding(shop, monkeypatch):
    monkeypatch.delenv("DB_PASSWORD")
    assert "Checked 4 stacks: no findings" in hotplate("check", ".", "--strict").output


@pytest.mark.parametrize("stage", ["dev", pytest.param("prod", marks=pytest.mark.lab)])
def test_the_example_is_deployed_changed_and_deleted(shop, request, monkeypatch, stage):
    if stage == "prod":
        lab = request.getfixturevalue("lab")
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", lab["OS_CLIENT_CONFIG_FILE"])
        shop.edit("hotplate.toml", 'cloud = "prod"', 'cloud = "demo"')
        shop.edit("stages/prod.yaml", "m1.small", "m1.tiny")
    try:
        deploy_and_change(shop, stage, servers=2 if stage == "prod" else 1)
    finally:
        hotplate("unprotect", "--stage", stage, "app", status=None)
        deleted = hotplate_json("down", "--stage", stage, "--yes")["stacks"]
    assert {key: each["status"] for key, each in deleted.items()} == {
        "app": "DELETE_COMPLETE",
        "network": "DELETE_COMPLETE",
    }
    assert hotplate_json("list") == []


def deploy_and_change(shop, stage, servers):
    def addresses():
        stacks = hotplate_json("up", "--stage", stage, "--yes")["stacks"]
        hotplate("plan", "--stage", stage, "--detailed-exitcode")
        return [each.rpartition(".")[0] for each in stacks["app"]["outputs"]["addresses"]]

    assert addresses() == ["10.30.0"] * servers
    first = ids(stage, "app")

    shop.edit("hotplate.toml", "10.30.0.0/24", "10.31.0.0/24")
    planned = fates(hotplate_json("plan", "--stage", stage))
    assert planned["network"] == {"subnet": "replace", "uplink": "replace"}
    assert planned["app"]["web/0/port"] == "update"
    assert addresses() == ["10.31.0"] * servers
    assert ids(stage, "app") == first

    shop.edit("network.yaml", "  network:\n    type", "  lan:\n    type")
    shop.edit("network.yaml", "get_resource: network", "get_resource: lan")
    shop.edit("hotplate.toml", "10.31.0.0/24", "10.32.0.0/24")
    planned = fates(hotplate_json("plan", "--stage", stage))
    assert (planned["network"]["network"], planned["app"]["web/0/port"]) == ("delete", "replace")
    assert addresses() == ["10.32.0"] * servers
    last = ids(stage, "app")
    assert last["web/0/port"] != first["web/0/port"]
    assert last["uploads"] == first["uploads"]
    assert ids(stage, "network").keys() == {"lan", "subnet", "router", "uplink"}
    assert hotplate_json("drift", "--stage", stage) == {
        "stacks": {"network": {"drift": []}, "app": {"drift": []}}
    }


def test_the_library_rehearses_any_stage(shop):
    with Hotplate.sandbox() as cloud:
        assert cloud.check_project() == []
        planned = cloud.plan_stage("prod")
        assert sum(each.type == "OS::Nova::Server" for each in planned["app"]) == 2
        stacks = cloud.up_stage("prod")
        assert stacks["app"].name == "prod-app"
        assert len(stacks["app"].outputs["addresses"]) == 2
        assert cloud.plan_stage("prod", "app") == {"app": []}
        with pytest.raises(HotplateError, match="uploads is protected"):
            cloud.down_stage("prod")
    assert hotplate_json("list") == []


def test_the_library_keeps_to_the_cloud_of_its_stage(shop):
    with Hotplate.on_stage("dev") as dev:
        dev.up_stage("dev", "network")
        assert [each["name"] for each in hotplate_json("list")] == ["dev-network"]
        with pytest.raises(HotplateError, match="the stage prod is on the cloud prod"):
            dev.up_stage("prod")
        dev.down_stage("dev")
    assert hotplate_json("list") == []
