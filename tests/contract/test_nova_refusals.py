"""The sandbox refuses what Nova and Cinder refuse, with the same status."""

import yaml

from tests.contract.harness import call, template_of, with_ids
from tests.contract.stacks import Stack
from tests.contract.test_neutron_refusals import status_of

RESOURCES = yaml.safe_load("""
port: {type: OS::Neutron::Port, properties: {network: private}}
root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
blank: {type: OS::Cinder::Volume, properties: {size: 2}}
server:
  type: OS::Nova::Server
  properties:
    flavor: m1.tiny
    networks: [{port: {get_resource: port}}]
    block_device_mapping: [{device_name: vda, volume_id: {get_resource: root}}]
""")

# For each reason: the status, the call and its body.
REFUSALS = yaml.safe_load("""
a port bound twice:
- 409
- POST compute /servers
- server: {name: x, flavorRef: "1", imageRef: <image>, networks: [{port: <port>}]}
an unknown flavor:
  [400, POST compute /servers, server: {name: x, flavorRef: none, imageRef: <image>}]
a boot volume in use:
- 400
- POST compute /servers
- server:
    {name: x, flavorRef: "1", imageRef: "", networks: [{uuid: <network>}],
     block_device_mapping: [{device_name: vda, volume_id: <root>}]}
a volume that cannot boot:
- 400
- POST compute /servers
- server:
    {name: x, flavorRef: "1", imageRef: "", networks: [{uuid: <network>}],
     block_device_mapping: [{device_name: vda, volume_id: <blank>}]}
a resize to the same flavor: [400, POST compute /servers/<server>/action, resize: {flavorRef: "1"}]
confirming no resize: [409, POST compute /servers/<server>/action, confirmResize: null]
resuming a running server: [409, POST compute /servers/<server>/action, resume: null]
metadata that is no text: [400, PUT compute /servers/<server>/metadata, metadata: {a: 1}]
a slash in a key: [400, PUT compute /servers/<server>/metadata, metadata: {a/b: c}]
attaching twice:
  [400, POST compute /servers/<server>/os-volume_attachments, volumeAttachment: {volumeId: <root>}]
detaching the boot volume: [400, DELETE compute /servers/<server>/os-volume_attachments/<root>]
detaching a free volume: [404, DELETE compute /servers/<server>/os-volume_attachments/<blank>]
deleting a volume in use: [400, DELETE block-storage /volumes/<root>]
shrinking: [400, POST block-storage /volumes/<blank>/action, os-extend: {new_size: 1}]
read-only while in use:
  [400, POST block-storage /volumes/<root>/action, os-update_readonly_flag: {readonly: true}]
a clone that is too small:
  [400, POST block-storage /volumes, volume: {size: 1, source_volid: <blank>}]
""")


def test_refusals(cloud, tmp_path):
    with Stack(cloud, tmp_path) as stack:
        stack.up(template_of(RESOURCES))
        ids = stack.ids()
        ids["image"] = call(cloud, "GET image /images", params={"name": "cirros"})["images"][0][
            "id"
        ]
        ids["network"] = call(cloud, f"GET network /ports/{ids['port']}")["port"]["network_id"]
        refusals = with_ids(REFUSALS, ids)
        statuses = {reason: status_of(cloud, *row[1:]) for reason, row in refusals.items()}
        assert statuses == {reason: row[0] for reason, row in refusals.items()}


def test_the_default_group_is_no_obstacle_on_a_network_without_port_security(cloud, tmp_path):
    resources = yaml.safe_load("""
    net: {type: OS::Neutron::Net, properties: {port_security_enabled: false}}
    subnet:
      type: OS::Neutron::Subnet
      properties: {network: {get_resource: net}, cidr: 192.0.2.0/24}
    server:
      type: OS::Nova::Server
      properties:
        image: cirros
        flavor: m1.tiny
        networks: [{network: {get_resource: net}}]
        security_groups: [default]
    """)
    with Stack(cloud, tmp_path) as stack:
        stack.up(template_of(resources))
        [port] = call(cloud, "GET network /ports", params={"device_id": stack.ids()["server"]})[
            "ports"
        ]
        assert port["security_groups"] == []
        assert not stack.drift()
