import pytest

from hotplate.errors import HotplateError
from tests.support.compute import failure, kinds, live_server, ref, server, template, volume

HUGE = {"flavor": {"name": "huge", "vcpus": 5000, "ram": 512, "disk": 1}}


def ports(world):
    listed = world.ask("get", "network", "/ports")["ports"]
    return [port for port in listed if port["device_id"] == world.ids()["server"]]


def test_a_server_in_error_fails_with_novas_fault_and_is_replaced_next_time(world):
    world.ask("post", "compute", "/flavors", HUGE)
    assert "No valid host was found" in failure(world.up(template(server=server(flavor="huge"))))
    broken = world.ids()["server"]
    world.deploy(template(server=server()))
    assert world.ids()["server"] != broken
    assert kinds(world) == ["flavor", "port", "server"]


def test_a_resize_that_nova_gives_up_fails_and_keeps_the_server(world):
    world.ask("post", "compute", "/flavors", HUGE)
    world.deploy(template(server=server()))
    ids = world.ids()
    assert "could not resize" in failure(world.up(template(server=server(flavor="huge"))))
    assert world.rollback(1).succeeded
    assert (world.ids(), live_server(world)["status"]) == (ids, "ACTIVE")


@pytest.mark.parametrize(
    ("change", "action", "rebuilds"),
    [
        ({"flavor": "m1.small"}, "update", False),
        ({"flavor": "m1.small", "flavor_update_policy": "REPLACE"}, "replace", False),
        ({"image": "cirros-next"}, "update", True),
        ({"image": "cirros-next", "image_update_policy": "REPLACE"}, "replace", False),
        ({"user_data": "new"}, "replace", False),
        ({"user_data": "new", "user_data_update_policy": "IGNORE"}, "update", False),
        ({"user_data": "new", "user_data_update_policy": "REBUILD"}, "update", True),
    ],
)
def test_update_policies_decide_what_is_lost(world, change, action, rebuilds):
    world.deploy(template(server=server()))
    old = world.ids()["server"]
    world.ask("post", "compute", f"/servers/{old}/guest/console", {"text": "booted\n"})
    prepared = world.prepare(template(server=server(**change)))
    assert [(each.action, each.rebuilds) for each in prepared.plan.changes] == [(action, rebuilds)]
    assert world.apply(prepared).succeeded
    new = world.ids()["server"]
    log = world.ask("post", "compute", f"/servers/{new}/action", {"os-getConsoleOutput": {}})
    assert (new == old, log["output"] == "booted\n") == (
        action == "update",
        action == "update" and not rebuilds,
    )


def test_a_port_that_the_template_no_longer_gives_answers_no_other_entry(world):
    port = ("OS::Neutron::Port", {"network": "private"})
    world.deploy(template(port=port, server=server(networks=[{"port": ref("port")}])))
    world.deploy(template(port=port, server=server()))
    assert [each["id"] == world.ids()["port"] for each in ports(world)] == [False]


def test_attached_ports_get_the_security_groups_and_tags(world):
    group = ("OS::Neutron::SecurityGroup", {})

    def deploy(*networks):
        given = server(networks=networks, security_groups=[ref("group")])
        world.deploy(template(group=group, server=given))

    deploy({"allocate_network": "none"})
    assert ports(world) == []
    deploy({"network": "private", "tag": "front"}, {"subnet": "private-subnet"})
    deploy({"network": "private", "tag": "back"}, {"subnet": "private-subnet"})
    assert [each["security_groups"] for each in ports(world)] == [[world.ids()["group"]]] * 2
    listed = world.ask("get", "compute", f"/servers/{world.ids()['server']}/os-interface")
    assert [each["tag"] for each in listed["interfaceAttachments"]] == [None, "back"]
    assert [each["name"] for each in ports(world)] == ["server-port-1", ""]


def test_a_refused_create_leaves_no_port_behind(world):
    given = server(networks=[{"subnet": "private-subnet"}], tags=["no/slash"])
    assert "tags" in failure(world.up(template(server=given)))
    assert kinds(world) == ["port"]
    assert world.down().succeeded
    assert kinds(world) == []


def test_a_data_volume_moves_to_the_successor_and_back(world):
    def stack(script):
        disks = [{"volume_id": ref("volume"), "boot_index": -1, "delete_on_termination": True}]
        given = server(block_device_mapping_v2=disks, user_data=script)
        fails = {"fail": script == "new", "value": ref("server")}
        return template(volume=volume(), server=given, last=("OS::Heat::TestResource", fails))

    world.deploy(stack("old"))
    ids = world.ids()
    failure(world.up(stack("new")))
    assert world.ids()["server"] != ids["server"]
    assert world.rollback(1).succeeded
    assert world.ids()["server"] == ids["server"]
    attached = live_server(world)["os-extended-volumes:volumes_attached"]
    assert attached == [{"id": ids["volume"], "delete_on_termination": True}]


def test_the_older_block_device_mapping_boots_from_vda(world):
    disks = [{"device_name": "vda", "volume_id": ref("volume")}]
    given = {"flavor": "m1.tiny", "block_device_mapping": disks}
    world.deploy(template(volume=volume(image="cirros"), server=("OS::Nova::Server", given)))
    attached = live_server(world)["os-extended-volumes:volumes_attached"]
    assert attached == [{"id": world.ids()["volume"], "delete_on_termination": False}]


def test_an_image_name_that_passes_to_a_newer_image_is_no_drift(world):
    def upload():
        image = world.ask("post", "image", "/images", {"name": "nightly"})
        world.ask("post", "image", f"/images/{image['id']}/import", {})
        return image["id"]

    first = upload()
    world.deploy(template(server=server(image="nightly")))
    before = world.picture()
    world.ask("delete", "image", f"/images/{first}")
    upload()
    assert world.departures_from(before) == []


def test_a_long_generated_name_is_cut_as_heat_cuts_it(world):
    world.deploy(template(**{"n" * 80: server()}))
    name = live_server(world, "n" * 80)["name"]
    assert (len(name), name[:5]) == (53, "de-nn")


@pytest.mark.parametrize(
    "given",
    [
        {"reservation_id": "r-1"},
        {"personality": {"/a": "b"}, "user_data_update_policy": "REBUILD"},
        {"networks": [{"port": "p", "port_extra_properties": {"admin_state_up": False}}]},
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(world, given):
    with pytest.raises(HotplateError, match=next(iter(given))):
        world.up(template(server=server(**given)))
    assert kinds(world) == []
