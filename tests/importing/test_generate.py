"""`generate` on the sandbox."""

import json
import os
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hotplate.cloud.transport import Response
from hotplate.language.document import parse_document
from hotplate.limits import Limits
from hotplate.project.generated import AdoptingStage, template_text, write_project
from hotplate.sandbox import Sandbox, open_sandbox
from tests.support.command import hotplate, hotplate_json, up, write
from tests.support.handmade import PUBLIC_KEY, Hand, objects_of, picture

ODD = 'yes: "no" # hotplate: ignore[x] \'é😀\\ {a}\t\x85\u2028\x7f\n end'


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(open_sandbox(Path(os.environ["HOTPLATE_HOME"]))) as sandbox:
        yield sandbox


@pytest.fixture
def hand(cloud):
    return Hand(cloud)


def generate(*named):
    """The command's JSON, and the template."""
    report = hotplate_json("generate", ".", "--sandbox", *(f"--from={each}" for each in named))
    return report, yaml.safe_load(Path("main.yaml").read_text())


def adopt():
    """Check, adopt and look for drift. Nothing may be written to the cloud."""
    writes, handle = [], Sandbox.handle

    def recording(sandbox, request):
        if request.service == "sandbox":  # a real cloud makes no stand-in for what it lacks
            return Response(404)
        if request.method != "GET":
            writes.append(request)
        return handle(sandbox, request)

    hotplate("check", "--strict", ".")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sandbox, "handle", recording)
        assert "warning" not in hotplate("up", "--stage", "live", "--yes").output
        hotplate("drift", "--stage", "live")
        hotplate("plan", "--stage", "live", "--detailed-exitcode")
    assert writes == []


def gaps(report):
    return {each["address"]: " ".join(each["gaps"]) for each in report["resources"] if each["gaps"]}


def reasons(report):
    return {each["id"]: each["reason"] for each in report["left_out"]}


def make_everything(hand):
    public = hand.find("network /networks", "public")
    network, subnet = hand.network("shop", "10.1.0.0/24", dns_nameservers=["9.9.9.9", "1.1.1.1"])
    six = {
        "ip_version": 6,
        "ipv6_address_mode": "dhcpv6-stateful",
        "ipv6_ra_mode": "dhcpv6-stateful",
    }
    back = hand.neutron("network", name="Bäck end", description=ODD, mtu=1400)
    hand.neutron("subnet", name="six", network_id=back, cidr="fd00:1::/64", **six)
    pools = [{"start": "10.2.0.50", "end": "10.2.0.99"}]
    four = {"ip_version": 4, "gateway_ip": None, "allocation_pools": pools, "enable_dhcp": False}
    back_subnet = hand.neutron("subnet", name=ODD, network_id=back, cidr="10.2.0.0/24", **four)
    hand.call(f"PUT network /networks/{back}/tags", {"tags": ["no", "1.10"]})
    router = hand.neutron("router", name="edge", external_gateway_info={"network_id": public})
    leg = hand.neutron("port", name="leg", network_id=back, fixed_ips=[{"subnet_id": back_subnet}])
    for inside in ({"subnet_id": subnet}, {"port_id": leg}):
        hand.call(f"PUT network /routers/{router}/add_router_interface", inside)
    routes = [{"destination": "10.9.0.0/24", "nexthop": "10.1.0.9"}]
    hand.call(f"PUT network /routers/{router}", {"router": {"routes": routes}})

    web, db = (hand.neutron("security_group", name=name, description=ODD) for name in ("web", "db"))
    for group, rule in [
        (
            web,
            {"protocol": "tcp", "port_range_min": 443, "port_range_max": 443, "description": ODD},
        ),
        (web, {"protocol": "icmp", "port_range_min": 0, "remote_ip_prefix": "10.0.0.0/8"}),
        (web, {"remote_group_id": web}),
        (web, {"protocol": "udp", "remote_group_id": db}),
        (db, {"remote_group_id": web}),
        (db, {"direction": "egress", "protocol": "tcp", "remote_ip_prefix": "10.3.0.0/16"}),
        (hand.find("network /security-groups", "default"), {"protocol": "icmp"}),
    ]:
        hand.neutron(
            "security_group_rule", security_group_id=group, **{"direction": "ingress"} | rule
        )

    hand.make("compute /os-keypairs", "keypair", name="deploy", public_key=PUBLIC_KEY)
    group = hand.make("compute /os-server-groups", "server_group", name="web", policy="affinity")
    server = hand.server(
        "web 1",
        {"group": group["id"]},
        networks=[{"uuid": network, "fixed_ip": "10.1.0.20"}, {"uuid": network}],
        security_groups=[{"name": web}],
        key_name="deploy",
        metadata={"note": ODD, "count": "010", "on": "null"},
        tags=["blue"],
        user_data="c2VjcmV0",
        config_drive=True,
    )
    ports = hand.call("GET network /ports")["ports"]
    port = next(each["id"] for each in ports if "10.1.0.20'" in str(each["fixed_ips"]))
    hand.neutron("floatingip", floating_network_id=public, port_id=port)
    data = hand.volume(name="data", description=ODD, metadata={"get_param": "x"})
    attachment = {"volumeAttachment": {"volumeId": data}}
    hand.call(f"POST compute /servers/{server}/os-volume_attachments", attachment)

    pairs = [{"ip_address": "10.1.0.200"}]
    port = hand.neutron(
        "port", name="db", network_id=network, security_groups=[db], allowed_address_pairs=pairs
    )
    hand.neutron("floatingip", floating_network_id=public, port_id=port, description="for backups")
    root = hand.volume(imageRef=hand.find("image /images", "cirros"))
    disk = {"source_type": "volume", "destination_type": "volume", "uuid": root, "boot_index": 0}
    disks = [disk | {"delete_on_termination": True}]
    hand.server("db", imageRef="", networks=[{"port": port}], block_device_mapping_v2=disks)
    hand.server("db", networks="none", metadata={"type": "main.yaml", "if": "so"})
    hand.server("dual", networks=[{"uuid": back}])
    hand.neutron("port", name="bare", network_id=network, security_groups=[], fixed_ips=[])
    hand.neutron("port", name="open", network_id=network, port_security_enabled=False)
    hand.neutron("floatingip", floating_network_id=public)
    hand.zone("shop.example.", hand.balancer(subnet, public))


def test_every_kind_is_adopted_as_it_is_and_copied_equal(cloud, hand, tmp_path):
    make_everything(hand)
    report, template = generate()
    text = Path("main.yaml").read_text()
    assert list(gaps(report)) == ["dual_port"]
    assert not [each["id"] for _, each in objects_of(cloud) if each["id"] in text]
    assert {name: each["default"] for name, each in template["parameters"].items()} == {
        "public_network": "public",
        "cirros_image": "cirros",
        "m1_tiny_flavor": "m1.tiny",
        "deploy_key_name": "deploy",
        "shop_example_zone_name": "shop.example.",
    }
    assert template["resources"]["shop_network"] == {
        "type": "OS::Neutron::Net",
        "properties": {"name": "shop"},
    }
    assert {"back_end_network", "web_1_server", "db_server", "db_server_2"} < {
        *template["resources"]
    }
    adopt()

    # Each sandbox starts with the network `private` and its router, so the copy does without.
    starting = ("private_network", "private_subnet", "router1", "private_subnet_interface")
    template["resources"] = {k: v for k, v in template["resources"].items() if k not in starting}
    Path("copy.yaml").write_text(template_text(template))
    up("copy.yaml", env={"HOTPLATE_HOME": str(tmp_path / "other")})
    with closing(open_sandbox(tmp_path / "other")) as other:
        assert picture(other) == picture(cloud)

    hotplate("down", "--stage", "live", "--yes")
    assert {kind for kind, _ in objects_of(cloud)} == {"security_groups", "security_group_rules"}


def test_from_takes_what_an_object_needs_and_no_more(hand):
    make_everything(hand)
    _, template = generate("web 1")
    names = set(template["resources"])
    assert {
        "shop_subnet",
        "edge_router",
        "web_1_floating_ip",
        "data_attachment",
        "deploy_key",
    } < names
    assert {"web_security_group", "db_security_group", "web_server_group"} < names
    assert not names & {"db_server", "db_port", "front_balancer", "private_network", "floating_ip"}
    adopt()


def test_what_a_stack_owns_becomes_a_parameter(hand, tmp_path):
    text = """
        resources:
          lan: {type: OS::Neutron::Net, properties: {name: theirs}}
          range:
            type: OS::Neutron::Subnet
            properties: {network: {get_resource: lan}, cidr: 10.5.0.0/24}
          vm:
            type: OS::Nova::Server
            properties:
              flavor: m1.tiny
              networks: [{network: {get_resource: lan}}]
              block_device_mapping_v2: [{image: cirros, volume_size: 1}]
    """
    up(write(tmp_path, "theirs.yaml", text), name="live-main")
    lan = hand.find("network /networks", "theirs")
    hand.server("mine", networks=[{"uuid": lan}])
    report, template = generate()
    owned = sorted(each["kind"] for each in report["left_out"] if each["stack"] == "live-main")
    assert owned == ["network", "port", "server", "subnet", "volume"]
    assert template["parameters"]["lan_network"]["default"] == lan
    networks = template["resources"]["mine_server"]["properties"]["networks"]
    assert networks == [{"network": {"get_param": "lan_network"}}]
    adopt()
    assert len(hotplate_json("resources", "live-main")) == 3
    again = hotplate("generate", "again", "--sandbox", status=1)
    assert "owned by the stack live-main-2" in again.stderr
    assert not Path("again").exists()


def test_an_adopted_server_can_be_replaced_and_keeps_its_addresses(cloud, hand):
    private, public = (hand.find("network /networks", name) for name in ("private", "public"))
    server = hand.server("web", networks=[{"uuid": private}])
    [port] = (p for p in hand.call("GET network /ports")["ports"] if p["device_id"] == server)
    hand.neutron("floatingip", floating_network_id=public, port_id=port["id"])
    generate(server)
    adopt()
    before, path = picture(cloud), Path("main.yaml")
    path.write_text(path.read_text().replace("RAW\n", "RAW\n      user_data: '#cloud-config'\n"))
    hotplate("plan", "--stage", "live", "--detailed-exitcode")
    hotplate("up", "--stage", "live", "main", "--yes", "--replace", "web_server")
    assert hand.find("compute /servers", "web") != server
    assert picture(cloud) == before


def test_what_no_template_can_say_is_listed_and_causes_no_drift(hand):
    private = hand.find("network /networks", "private")
    image = hand.find("image /images", "cirros")
    metadata = {"db_password": "hunter2", "url": "mysql://me:hunter2@db/x", "role": "web"}
    hand.server("web", networks=[{"uuid": private}], metadata=metadata, description="by hand")
    hand.volume(name="root", imageRef=image)
    hand.make("compute /os-keypairs", "keypair", name="spare", public_key=PUBLIC_KEY)
    closed = hand.make("network /security-groups", "security_group", name="closed")
    for rule in closed["security_group_rules"]:
        hand.call(f"DELETE network /security-group-rules/{rule['id']}")
    policy = hand.make("network /qos/policies", "policy", name="slow")["id"]
    foreign = hand.neutron("port", network_id=private, device_owner="manila:share")
    report, template = generate()
    assert "hunter2" not in Path("main.yaml").read_text() + json.dumps(report)
    assert template["resources"]["web_server"]["properties"]["metadata"] == {"role": "web"}
    assert "db_password, url" in gaps(report)["web_server"]
    assert "description" in gaps(report)["web_server"]
    assert "egress" in gaps(report)["closed_security_group"]
    assert "no server here uses it" in reasons(report)["spare"]
    assert "does not cover" in reasons(report)[policy]
    assert "manila:share" in reasons(report)[foreign]
    adopt()


def test_a_server_outlives_its_image_its_flavor_and_its_key_pair(hand):
    cirros = hand.server("source", networks="none")
    image = hand.call(f"POST compute /servers/{cirros}/action", {"createImage": {"name": "old"}})
    image = image["image_id"]
    flavor = hand.make("compute /flavors", "flavor", name="old", ram=512, vcpus=1, disk=1)["id"]
    hand.make("compute /os-keypairs", "keypair", name="old", public_key=PUBLIC_KEY)
    server = hand.server("web", networks="none", key_name="old", flavorRef=flavor, imageRef=image)
    volume = hand.volume(name="root", imageRef=image)
    for path in (
        f"image /images/{image}",
        f"compute /flavors/{flavor}",
        "compute /os-keypairs/old",
    ):
        hand.call(f"DELETE {path}")
    report, template = generate(server, volume)
    assert "is gone" in gaps(report)["root_volume"]
    assert template["parameters"]["image"]["default"] == image
    adopt()


def test_an_address_that_neutron_derives_is_not_asked_for(hand):
    network, _ = hand.network("dual", "10.1.0.0/24")
    six = {"ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
    hand.neutron("subnet", network_id=network, cidr="fd00:1::/64", **six)
    _, template = generate(hand.server("web", networks=[{"uuid": network}]))
    [entry] = template["resources"]["web_server"]["properties"]["networks"]
    assert entry["fixed_ip"].startswith("10.1.0.")
    adopt()


def test_a_service_that_refuses_is_reported(cloud, monkeypatch):
    handle = Sandbox.handle

    def refusing(sandbox, request):
        refusal = Response(403, {"faultstring": "Policy does not allow this"})
        return refusal if request.service == "load-balancer" else handle(sandbox, request)

    monkeypatch.setattr(Sandbox, "handle", refusing)
    assert (
        "every load balancer: Octavia said: Policy" in hotplate("generate", ".", "--sandbox").stderr
    )


@pytest.mark.parametrize("name", ["main.yaml", "hotplate.toml"])
def test_no_file_is_overwritten(cloud, tmp_path, name):
    (tmp_path / name).write_text("# mine")
    assert "overwrites nothing" in hotplate("generate", ".", "--sandbox", status=2).stderr
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {name: "# mine"}


def test_wrong_calls_write_nothing(hand, tmp_path):
    hand.network("twice", "10.7.0.0/24")
    for arguments, status, said in [
        (["--from", "nothing"], 1, "has no object 'nothing'"),
        (["--from", "twice"], 2, "several objects are named 'twice'"),
        (["--stage", "a.b"], 2, "cannot be the name of a stage"),
    ]:
        assert said in hotplate("generate", "new", "--sandbox", *arguments, status=status).stderr
    assert list(tmp_path.iterdir()) == []


@settings(max_examples=150)
@given(st.text() | st.text("01.:-e_x#&*!|>%@` \n'\"ynoNUL~<=?,[]{}", max_size=5))
@example(ODD)
@example("long " * 60)
def test_any_text_comes_through_both_files(tmp_path_factory, text):
    data = {"a": text, "b": {text: [text]}, "c": {"list_join": [text, [text]]}}
    template = {"resources": {"it": data}}
    written = template_text(template)
    assert yaml.safe_load(written) == template
    assert parse_document("main.yaml", written, Limits()).value == template
    folder = tmp_path_factory.mktemp("project")
    write_project(folder, template, AdoptingStage("live", {"cloud": text}, None, {"it": text}, {}))
    stage = tomllib.loads((folder / "hotplate.toml").read_text())["stages"]["live"]
    assert stage == {"cloud": text, "stacks": {"main": {"adopt": {"it": text}}}}


def test_a_repair_completes_the_replacement_that_took_novas_port_along(cloud, hand):
    server = hand.server("web", networks=[{"uuid": hand.find("network /networks", "private")}])
    [port] = (p for p in hand.call("GET network /ports")["ports"] if p["device_id"] == server)
    hand.call(f"PUT network /ports/{port['id']}", {"port": {"name": "renamed"}})
    generate(server)
    adopt()
    before = picture(cloud)
    hotplate("up", "--stage", "live", "main", "--yes", "--replace", "web_server", status=1)
    hotplate("up", "--stage", "live", "--yes", "--repair")
    assert picture(cloud) == before


def test_the_parameter_for_a_key_pairs_name_cuts_no_word_short(hand):
    for name in ("monkey", "ops-key"):
        hand.make("compute /os-keypairs", "keypair", name=name, public_key=PUBLIC_KEY)
    _, template = generate("monkey", "ops-key")
    assert set(template["parameters"]) == {"monkey_key_name", "ops_key_name"}
