"""What an operation reads from the cloud for its outputs."""

import pytest

from hotplate.sandbox import open_sandbox
from tests.support.meter import Meter
from tests.support.world import World

ADDRESSES = """
heat_template_version: 2021-04-16
parameters:
  count: {type: number}
  shown: {type: string}
resources:
  ips:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
outputs:
  shown: {value: {get_attr: [ips, {get_param: shown}]}}
"""


@pytest.mark.parametrize(("attribute", "reads"), [("floating_ip_address", 0), ("port_id", 1)])
def test_only_an_attribute_that_can_change_is_read_again(tmp_path, attribute, reads):
    meter = Meter(open_sandbox(tmp_path))
    world = World(tmp_path, meter)
    for count in (3, 4):
        meter.calls.clear()
        shown = world.deploy(ADDRESSES, {"shown": attribute, "count": count})["shown"]
        assert sum("/floatingips/" in call.path for _, call in meter.calls) == reads * count
        live = world.ask("get", "network", "/floatingips")["floatingips"]
        assert sorted(map(str, shown)) == sorted(str(each[attribute]) for each in live)
    world.close()
