"""The plan refuses what a cloud cannot do, and docs/releases.md lists it."""

from pathlib import Path

import pytest

from hotplate.catalog import resource_type
from hotplate.cloud.transport import NoSuchService, Response
from hotplate.drivers.requirements import REQUIREMENTS
from hotplate.engine.preparing.prepared import RefusedError
from tests.support.checking import expect_snapshot
from tests.support.compute import kinds, ref, server, template, volume
from tests.support.quirks import quirky_world

PAGE = Path(__file__).resolve().parents[2] / "docs/releases.md"
RELEASES = "Queens Rocky Stein Train Ussuri Victoria Wallaby Xena Yoga Zed"

INTRODUCTION = """\
# Features by release

<!-- Made by tests/drivers/test_requirements.py: run `make snapshots`. -->

hotplate works on any cloud from OpenStack Queens on. The features below need a later release, or \
a part that an operator may leave out. `plan` and `up` ask the cloud about those that a change \
uses, and refuse the change before anything is made if one is missing. So they do with a type \
whose service is not in the catalog. [Clouds](clouds.md#older-clouds) says what else differs.

| Feature | First release | The cloud must have |
|---|---|---|
"""


def test_the_page_is_current():
    features = {each.feature for listed in REQUIREMENTS.values() for each in listed}
    order = RELEASES.split()
    ranked = sorted(features, key=lambda each: (-order.index(each.release), each.condition, each))
    rows = (f"| {f.what[0].upper()}{f.what[1:]} | {f.release} | {f.condition} |\n" for f in ranked)
    expect_snapshot(PAGE, INTRODUCTION + "".join(rows))


def test_each_requirement_names_a_real_property():
    for name, listed in REQUIREMENTS.items():
        assert {each.property for each in listed} <= {"", *resource_type(name).properties}


@pytest.fixture
def queens(tmp_path):
    def nova(request):
        if request.unversioned:
            return Response(200, {"versions": [{"version": ""}, {"version": "2.60"}]})
        too_new = int((request.microversion or "2.1").partition(".")[2]) > 60
        return Response(406, {"message": "Maximum is 2.60."}) if too_new else None

    with quirky_world(tmp_path) as world:
        extensions = [{"alias": alias} for alias in ("router", "extraroute", "security-group")]
        octavia = {"versions": [{"id": "v1"}, {"id": "v2.0"}]}
        world.transport.on(" compute ", nova)
        world.transport.on(
            "network /extensions", lambda _: Response(200, {"extensions": extensions})
        )
        world.transport.on("load-balancer /$", lambda _: Response(200, octavia))
        yield world


def refusal(world, text):
    with pytest.raises(RefusedError) as caught:
        world.prepare(text)
    [error] = [each for each in caught.value.diagnostics if each.severity == "error"]
    assert (error.code, error.span.file) == ("cloud-lacks-feature", "main.yaml")
    return error.message


TYPED = [{"image": "cirros", "volume_size": 1, "volume_type": "__DEFAULT__"}]
MEMBER = {"pool": "theirs", "address": "10.0.0.9", "protocol_port": 80, "tags": ["a"]}


@pytest.mark.parametrize(
    ("resource", "said"),
    [
        (
            server(image=None, block_device_mapping_v2=TYPED),
            "needs Nova 2.67 (OpenStack Stein or later), and this cloud has 2.60",
        ),
        (("OS::Nova::ServerGroup", {"rules": {"max_server_per_host": 2}}), "Rocky"),
        (("OS::Nova::KeyPair", {"name": "me@home"}), "Zed"),
        (("OS::Neutron::SecurityGroup", {"stateful": False}), "Ussuri"),
        (("OS::Neutron::QoSPolicy", {}), "needs Neutron's extension `qos`, and this cloud lacks"),
        (("OS::Octavia::PoolMember", MEMBER), "Stein or later), and this cloud has 2.0"),
    ],
)
def test_a_new_resource_is_refused(resource, said, queens):
    assert said in refusal(queens, template(it=resource))


def test_a_change_is_refused(queens):
    def stack(**more):
        disk = {"volume_id": ref("root"), "delete_on_termination": True}
        given = {"image": None, "block_device_mapping_v2": [disk]} | more
        return template(root=volume(image="cirros"), server=server(**given))

    queens.deploy(stack())
    assert "Ussuri" in refusal(queens, stack(config_drive=True))
    assert "Stein" in refusal(queens, stack(networks=[{"network": "private", "tag": "front"}]))
    assert queens.down().succeeded
    assert kinds(queens) == []


def test_a_service_that_is_not_in_the_catalog_is_refused(queens):
    async def endpoint(service):
        raise NoSuchService("It has none")

    queens.transport.endpoint = endpoint
    message = refusal(queens, template(it=("OS::Swift::Container", {})))
    assert message == "OS::Swift::Container needs Swift, and this cloud lacks that"


def test_a_cloud_that_does_not_say_what_it_has_is_left_to_refuse_for_itself(queens):
    queens.transport.quirks.clear()
    queens.transport.on("network /extensions", lambda request: Response(403))
    queens.deploy(template(it=("OS::Neutron::QoSPolicy", {})))


def test_servers_and_volumes_need_no_discovery_nor_does_an_unchanged_update(queens):
    queens.deploy(template(server=server(), volume=volume()))
    assert not [call for call in queens.transport.calls if call.endswith((" /", "/extensions"))]
    queens.deploy(template(router=("OS::Neutron::Router", {})))
    queens.transport.calls.clear()
    queens.deploy()
    assert queens.transport.calls == []


def test_a_flavors_extra_specs_are_read_by_a_call_of_their_own(queens):
    def without_specs(request):
        flavor = queens.sandbox.handle(request).body["flavor"]
        return Response(200, {"flavor": {k: v for k, v in flavor.items() if k != "extra_specs"}})

    queens.transport.on("GET compute /flavors/[0-9a-f-]{36}$", without_specs)
    flavor = {"ram": 64, "vcpus": 1, "extra_specs": {"hw:rng": "on"}}
    queens.deploy(template(it=("OS::Nova::Flavor", flavor)))
    assert queens.act("CHECK").succeeded
