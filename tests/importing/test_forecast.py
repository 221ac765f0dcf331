"""Where the plan of a stack in Heat differs from our own. `make score-heat` tries the real Heat."""

import json

import pytest
import yaml

from hotplate.app import RefusedError, Request
from hotplate.app.in_heat import scratch_workspace
from hotplate.language.bundle import Bundle
from hotplate.limits import Limits
from tests.support.simulated_heat import SimulatedHeat
from tests.support.world import World, bundle_of

HEAD = "heat_template_version: wallaby\n"
SERVER = "image: cirros, flavor: m1.tiny, networks: [{network: private}]"
WITH_PASSWORD = f"""
parameters:
  password: {{type: string, hidden: true}}
resources:
  server:
    type: OS::Nova::Server
    properties: {{{SERVER}, user_data: {{digest: [sha256, {{get_param: password}}]}}}}
"""


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    world.heat = SimulatedHeat(world.sandbox, "network-id")
    yield world
    world.close()


def give_to_heat(world, template, parameters=None):
    """Make the objects, and have Heat say that they are its stack. Every parameter is hidden."""
    world.deploy(HEAD + template, parameters)
    recorded = {address: row.contents.properties for address, row in world.rows().items()}
    masked = dict.fromkeys(parameters or (), "******")
    world.heat.hold(yaml.safe_load(HEAD + template), world.ids(), recorded, masked)


def forecast(world, template=None, parameters=None):
    """Without a template, that of `--existing`."""
    bundle = Bundle("", {}, (), parameters or {})
    if template:
        bundle = bundle_of(HEAD + template, parameters)
    with scratch_workspace(Limits()) as workspace:
        workspace.read(world.heat, "old")
        return workspace.forecast(Request(bundle, existing=not template))[0]


def changes(*arguments):
    found = forecast(*arguments).plan.changes
    return {str(each.address): "may " * (not each.certain) + each.action for each in found}


def test_a_scaled_group_loses_its_oldest_member_in_any_update(world):
    [group, member] = forecast(world).plan.changes
    assert (str(member.address), member.action, member.certain) == ("pool/a", "delete", True)
    assert "Heat sets it back to 1" in group.reason


def test_a_desired_capacity_of_zero_leaves_a_group_as_it_is(world):
    template = json.loads(json.dumps(world.heat.stacks["old"]["template"]))
    template["resources"]["pool"]["properties"] |= {"min_size": 0, "desired_capacity": 0}
    bundle = bundle_of(json.dumps(template), files=world.heat.files)
    with scratch_workspace(Limits()) as workspace:
        workspace.read(world.heat, "old")
        assert workspace.forecast(Request(bundle, existing=True))[0].plan.changes == []


@pytest.mark.parametrize(
    ("is_recorded", "given", "expected"),
    [
        (True, {"password": "swordfish"}, {}),
        (True, {"password": "marlin"}, {"server": "replace"}),
        (True, {}, {"server": "may replace"}),
        (False, {"password": "swordfish"}, {"server": "may replace"}),
        (False, {"password": "marlin"}, {"server": "may replace"}),
        (False, {}, {"server": "may replace"}),
    ],
)
def test_an_unreadable_hidden_value_makes_a_change_uncertain(world, is_recorded, given, expected):
    give_to_heat(world, WITH_PASSWORD, {"password": "swordfish"})
    if not is_recorded:
        world.heat.recorded.clear()
    assert changes(world, None, given) == expected


def test_a_hidden_value_that_an_event_shows_is_compared_and_never_shown(world):
    plain = WITH_PASSWORD.replace("digest: [sha256, ", "list_join: [' ', [login, ")
    give_to_heat(world, plain.replace("password}]", "password}]]"), {"password": "swordfish"})
    assert changes(world) == {}
    [change] = forecast(world, None, {"password": "marlin"}).plan.changes
    assert (change.action, change.certain, change.loss) == ("replace", True, "local")
    assert "swordfish" not in repr(change) and "marlin" not in repr(change)


def test_a_full_update_needs_the_hidden_values_again(world):
    give_to_heat(world, WITH_PASSWORD, {"password": "swordfish"})
    with pytest.raises(RefusedError, match="password"):
        forecast(world, WITH_PASSWORD)


def test_a_policy_that_comes_with_the_replacement_is_too_late_for_heat(world):
    volume = "resources: {disk: {type: OS::Cinder::Volume, %sproperties: {size: 1%s}}}"
    give_to_heat(world, volume % ("", ""))
    replaced = volume % ("deletion_policy: Retain, ", ", image: cirros")
    [ours], [heats] = (
        world.prepare(HEAD + replaced).plan.changes,
        forecast(world, replaced).plan.changes,
    )
    assert (ours.retained, ours.loss, heats.retained, heats.loss) == (True, None, False, "stored")


def test_a_server_takes_along_a_volume_of_the_stack_that_we_would_spare(world):
    disk = "resources:\n  disk: {type: OS::Cinder::Volume, properties: {size: 1}}\n"
    mapping = "[{volume_id: {get_resource: disk}, boot_index: -1, delete_on_termination: true}]"
    server = (
        f"{{type: OS::Nova::Server, properties: {{{SERVER}, block_device_mapping_v2: {mapping}}}}}"
    )
    give_to_heat(world, f"{disk}  server: {server}")
    [change] = forecast(world, disk).plan.changes
    assert (change.loss, [each.id for each in change.casualties]) == (
        "stored",
        [world.ids()["disk"]],
    )


def test_heat_replaces_a_container_that_we_would_update(world):
    box = "resources: {box: {type: OS::Swift::Container, properties: {X-Container-Read: '%s'}}}"
    give_to_heat(world, box % "a")
    assert world.plan(HEAD + box % "b") == {"box": "update"}
    [change] = forecast(world, box % "b").plan.changes
    assert (change.action, "hotplate updates it" in change.reason) == ("replace", True)


def test_a_replacement_that_collides_fails_in_heat_and_so_nothing_is_certain(world):
    template = """
resources:
  network: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: network}, cidr: %s}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: network}}}
"""
    give_to_heat(world, template % "192.0.2.0/24")
    [obstacle] = forecast(world, template % "192.0.2.0/25").plan.obstacles
    assert obstacle.message.startswith("subnet will fail: Heat makes it before it deletes the old")
    assert changes(world, template % "192.0.2.0/25") == {"subnet": "may replace"}


def test_an_id_in_place_of_a_name_may_be_no_change_to_heat(world):
    port = "resources: {port: {type: OS::Neutron::Port, properties: {network: %s}}}"
    give_to_heat(world, port % "private")
    network = next(
        n for n in world.ask("get", "network", "/networks")["networks"] if n["name"] == "private"
    )
    assert changes(world, port % network["id"]) == {"port": "may replace"}
    assert changes(world, port % "public") == {"port": "replace"}


def test_a_type_that_we_do_not_deploy_is_forecast_from_its_schema(world):
    cluster = "resources: {k8s: {type: OS::Magnum::Cluster, properties: {cluster_template: %s}}}"
    world.heat.hold(yaml.safe_load(HEAD + cluster % "one"), {"k8s": "cluster-id"}, {}, {})
    assert changes(world) == {}
    [change] = forecast(world, cluster % "two").plan.changes
    assert (change.action, change.loss) == ("replace", "stored")


def test_after_a_failed_update_resources_are_as_heat_recorded_them(world):
    value = "resources: {text: {type: OS::Heat::SoftwareConfig, properties: {config: %s}}}"
    give_to_heat(world, value % "old")
    failed = {"status": "UPDATE_FAILED", "template": yaml.safe_load(HEAD + value % "new")}
    world.heat.stacks["old"] |= failed
    assert (changes(world), changes(world, value % "old")) == ({"text": "replace"}, {})


def test_drift_is_found_and_an_unreadable_value_is_none(world):
    template = """
parameters: {word: {type: string, hidden: true}}
resources:
  network: {type: OS::Neutron::Net, properties: {name: {get_param: word}, admin_state_up: true}}
"""
    give_to_heat(world, template, {"word": "swordfish"})
    world.heat.recorded.clear()
    down = {"network": {"admin_state_up": False}}
    world.ask("put", "network", f"/networks/{world.ids()['network']}", down)
    with scratch_workspace(Limits()) as workspace:
        workspace.read(world.heat, "old")
        [drift] = workspace.drift()
    assert [each.name for each in drift.differences] == ["admin_state_up"]
    assert not workspace.home.exists()


def test_an_environment_beats_a_parameter_as_it_does_with_heats_client(world):
    template = """
parameters: {text: {type: string, default: one}}
resources: {config: {type: OS::Heat::SoftwareConfig, properties: {config: {get_param: text}}}}
"""
    give_to_heat(world, template)
    inputs = {"files": {"env.yaml": "parameters: {text: two}"}, "environments": ["env.yaml"]}
    with scratch_workspace(Limits()) as workspace:
        workspace.read(world.heat, "old")
        update, _ = workspace.forecast(
            Request(bundle_of(HEAD + template, {"text": "one"}, **inputs))
        )
    assert [each.action for each in update.plan.changes] == ["replace"]
    assert "not from --parameter" in update.warnings[0].message
