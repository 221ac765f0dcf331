import json

import pytest

from hotplate.cloud.transport import LostReply
from hotplate.sandbox import open_sandbox
from tests.contract.harness import Wire, call, template_of
from tests.support.world import World


class LosesTheFirstCreate(Wire):
    """It never arrives, so whatever `find` finds is somebody else's."""

    lost = False

    async def send(self, request):
        if request.method == "POST" and not self.lost:
            self.lost = True
            raise LostReply("no reply")
        return await super().send(request)


@pytest.mark.parametrize(
    ("type", "path", "key", "properties"),
    [
        ("Net", "networks", "network", {"name": "web"}),
        ("SecurityGroup", "security-groups", "security_group", {"name": "web", "description": "x"}),
        ("AddressScope", "address-scopes", "address_scope", {"name": "web", "ip_version": 4}),
    ],
)
def test_an_object_that_only_looks_the_same_is_not_adopted(tmp_path, type, path, key, properties):
    sandbox = open_sandbox(tmp_path)
    theirs = call(sandbox, f"POST network /{path}", {key: properties})[key]["id"]
    world = World(tmp_path, LosesTheFirstCreate(sandbox))
    resources = {"it": {"type": f"OS::Neutron::{type}", "properties": properties}}
    world.deploy(json.dumps(template_of(resources)))
    assert world.ids()["it"] != theirs
    assert world.down().succeeded
    assert theirs in [each.id for each in sandbox.objects()]


def test_a_network_knows_the_subnets_that_were_made_after_it(tmp_path):
    world = World(tmp_path)
    outputs = world.deploy("""
        heat_template_version: 2021-04-16
        resources:
          net: {type: OS::Neutron::Net}
          subnet:
            type: OS::Neutron::Subnet
            properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
          seen:
            type: OS::Heat::Value
            depends_on: subnet
            properties: {value: {get_attr: [net, subnets]}}
        outputs:
          seen: {value: {get_attr: [seen, value]}}
    """)
    assert outputs == {"seen": [world.ids()["subnet"]]}
