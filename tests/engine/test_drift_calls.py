"""Drift shares one listing for each collection, and believes no more of it than it shows."""

import asyncio
from collections import Counter
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import pytest

from hotplate.app import lifecycle
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Response
from hotplate.sandbox import open_sandbox
from tests.support.meter import Meter
from tests.support.world import World, no_wait

CLOUD = Path(__file__).parents[2] / "benchmarks/workloads/cloud.yaml"
MEMBER = """
heat_template_version: 2021-04-16
parameters: {index: {type: string}, pool: {type: string}, zone: {type: string}}
resources:
  network: {type: OS::Neutron::Net, properties: {name: {list_join: ['', [n, {get_param: index}]]}}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 192.0.2.0/24}
  router: {type: OS::Neutron::Router}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  firewall: {type: OS::Neutron::SecurityGroup}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: firewall}, protocol: udp}
  key: {type: OS::Nova::KeyPair, properties: {name: {list_join: ['', [k, {get_param: index}]]}}}
  spread: {type: OS::Nova::ServerGroup}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{subnet: {get_resource: subnet}}]
      security_groups: [{get_resource: firewall}]
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: disk}}
  image:
    type: OS::Glance::WebImage
    properties:
      {container_format: bare, disk_format: raw, location: 'http://localhost/', visibility: private}
  secret: {type: OS::Barbican::Secret, properties: {payload: text}}
  alarm: {type: OS::Aodh::EventAlarm, properties: {event_type: any}}
  record:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_param: zone}
      name: {list_join: ['', [host, {get_param: index}, .example.org.]]}
      type: A
      records: [192.0.2.1]
  member:
    type: OS::Octavia::PoolMember
    properties:
      pool: {get_param: pool}
      address: {list_join: ['', [192.0.2.1, {get_param: index}]]}
      protocol_port: 80
"""
MANY_TYPES = """
heat_template_version: 2021-04-16
parameters: {count: {type: number}}
resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 192.0.2.0/24}
  balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: balancer}, lb_algorithm: ROUND_ROBIN, protocol: HTTP}
  zone: {type: OS::Designate::Zone, properties: {name: example.org., email: a@example.org}}
  members:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: member.yaml
        properties: {index: '%index%', pool: {get_resource: pool}, zone: {get_resource: zone}}
"""


class Listings(Meter):
    """A sandbox in whose shared listings `alter` gives each reply, from its key and items."""

    alter = None

    async def send(self, request):
        response = await super().send(request)
        has_many_values = any(isinstance(value, list) for value in request.params.values())
        if not (self.alter and (has_many_values or "limit" in request.params)):
            return response
        [(key, items)] = response.body.items()
        altered = self.alter(items)
        return altered if isinstance(altered, Response) else replace(response, body={key: altered})


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, Listings(open_sandbox(tmp_path)))
    yield world
    world.close()


def drift(world):
    world.transport.calls.clear()
    return {
        str(each.row.address): {d.name: d.new for d in each.differences} or each.kind
        for each in lifecycle.drift(world.engine, world.stack(), world.transport)
    }


def collections_called(world):
    return Counter(call.path.split("/")[1] for _, call in world.transport.calls)


@pytest.mark.parametrize("count", [2, 12])
def test_drift_makes_one_call_for_each_collection(world, count):
    world.deploy(CLOUD, {"count": count})
    assert drift(world) == {}
    once = ("subnets", "routers", "security-groups", "ports", "floatingips", "servers")
    # The other call to `networks` looks up the name of the public one.
    assert collections_called(world) == dict.fromkeys(once, 1) | {"networks": 2}


def test_calls_do_not_grow_with_the_count_in_any_service(world):
    def calls(count):
        world.deploy(MANY_TYPES, {"count": count}, files={"member.yaml": MEMBER})
        assert drift(world) == {}
        return collections_called(world)

    assert calls(2) == calls(6)


def test_the_calls_of_a_check_do_not_grow_with_the_count(world):
    def calls(count):
        world.deploy(CLOUD, {"count": count})
        world.transport.calls.clear()
        assert world.act("CHECK").succeeded
        return collections_called(world)

    assert calls(2) == calls(8)


def without(field):
    return lambda items: [{k: v for k, v in item.items() if k != field} for item in items]


@pytest.mark.parametrize(
    "alter",
    [
        pytest.param(None, id="whole"),
        pytest.param(lambda items: [], id="empty"),
        pytest.param(lambda items: items[:1], id="capped"),
        pytest.param(lambda items: items[1:], id="hiding one"),
        pytest.param(lambda items: [{"id": item["id"]} for item in items], id="only ids"),
        *(pytest.param(without(field), id=f"no {field}") for field in ("id", "metadata")),
        pytest.param(without("security_groups"), id="no security_groups"),
        pytest.param(lambda items: Response(200, b"text"), id="no JSON"),
        *(
            pytest.param(lambda items, status=status: Response(status), id=str(status))
            for status in (403, 414, 500)
        ),
    ],
)
def test_a_listing_changes_nothing_of_what_is_found(world, alter):
    world.deploy(CLOUD, {"count": 3})
    ids = world.ids()
    world.ask("delete", "network", f"/floatingips/{ids['nodes/0/address']}")
    world.ask("delete", "compute", f"/servers/{ids['nodes/0/server']}")
    world.ask("put", "network", f"/ports/{ids['nodes/1/port']}", {"port": {"security_groups": []}})
    metadata = {"metadata": {"a": "b"}}
    world.ask("put", "compute", f"/servers/{ids['nodes/2/server']}/metadata", metadata)
    world.transport.alter = alter
    assert drift(world) == {
        "nodes/0/address": "missing",
        "nodes/0/server": "missing",
        "nodes/1/port": {"security_groups": []},
        "nodes/2/server": metadata,
    }
    paths = [call.path for _, call in world.transport.calls]
    assert paths.count(f"/servers/{ids['nodes/0/server']}") == 1
    assert paths.count("/servers/detail") == 1


class Crowded:
    """A service with very many objects, which it pages by 50 at most."""

    def __init__(self, key):
        self.key, self.ids = key, [f"{number:036}" for number in range(5000)]
        self.queries, self.reads, self.listed = [], 0, 0

    async def send(self, request):
        if (id := request.path.rpartition("/")[2]) != self.key:
            self.reads += 1
            return Response(200, {"id": id})
        params = request.params
        self.queries.append(urlencode(params, doseq=True))
        wanted, after = set(params.get("id", self.ids)), params.get("marker", [""])[0]
        ids = [id for id in self.ids if id in wanted and id > after]
        page = ids[: min(params.get("limit", 50), 50)]
        self.listed += len(page)
        links = [{"rel": "next", "href": f"?marker={page[-1]}"}] if page != ids else []
        return Response(200, {self.key: [{"id": id} for id in page], "links": links})

    def fetch(self, service, ids):
        async def fetch_all():
            cloud, collection = (
                Cloud(self, no_wait),
                Collection(service, f"/{self.key}", None, self.key),
            )
            with cloud.batching():
                return await asyncio.gather(*(cloud.fetch(collection, id) for id in ids))

        return [item["id"] for item in asyncio.run(fetch_all())]


def test_many_ids_are_listed_in_short_urls_and_on_every_page():
    neutron = Crowded("segments")
    assert neutron.fetch("network", neutron.ids[::10]) == neutron.ids[::10]
    assert (neutron.reads, neutron.listed) == (0, 500)
    assert max(map(len, neutron.queries)) < 8000


@pytest.mark.parametrize(
    ("wanted", "listed", "reads"),
    [(slice(-3, None), 30, 3), (slice(-20, None), 200, 20), (slice(0, 120), 150, 0)],
)
def test_a_listing_with_no_filter_ends_early_in_a_crowded_project(wanted, listed, reads):
    nova = Crowded("server_groups")
    assert nova.fetch("compute", nova.ids[wanted]) == nova.ids[wanted]
    assert (nova.listed, nova.reads) == (listed, reads)
