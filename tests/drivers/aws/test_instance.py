"""An instance that Heat made."""

import yaml

from hotplate.importing.takeover import Takeover
from tests.support.faults import Saboteur
from tests.support.heat import SandboxWithHeat

TEMPLATE = """
heat_template_version: wallaby
resources:
  instance:
    type: AWS::EC2::Instance
    properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: private-subnet}
"""


def test_the_unnamed_port_of_an_imported_instance_is_deleted_with_it(world):
    networks = world.ask("get", "network", "/networks")["networks"]
    (network,) = (each for each in networks if each["name"] == "private")
    port = world.ask("post", "network", "/ports", {"port": {"network_id": network["id"]}})["port"]
    fields = {
        "name": "old-instance-abc",
        "imageRef": world.ask("get", "image", "/images")["images"][0]["id"],
        "flavorRef": world.ask("get", "compute", "/flavors")["flavors"][0]["id"],
        "networks": [{"port": port["id"]}],
    }
    server = world.ask("post", "compute", "/servers", {"server": fields})["server"]
    instance = {"resource_id": server["id"], "resource_data": {"port_id": port["id"]}}
    export = {"id": "heats-id", "name": "old", "action": "CREATE"}
    export |= {"template": yaml.safe_load(TEMPLATE), "resources": {"instance": instance}}
    Saboteur.__init__(world.transport, SandboxWithHeat(world.sandbox, export))

    takeover = Takeover(world.engine, world.transport, "demo", "old")
    takeover.prepare()
    takeover.finish()

    assert world.down().succeeded
    assert world.sandbox.objects() == []
