"""Random trees of templates, and random updates of them."""

import json
from random import Random

from hotplate.language.bundle import Bundle

VERSION = {"heat_template_version": "2021-04-16"}

# Each knob changes the tree in one way: in place, by replacement, or by adding and removing.
KNOBS = {
    "label": ["one", "two"],
    "length": [8, 12],
    "script": ["echo one", "echo two"],
    "flavor": ["m1.tiny", "m1.small"],
    "range": ["192.0.2.0/24", "192.0.2.0/25"],
    "port_name": ["door", "gate"],
    "address": [None, "192.0.2.10", "192.0.2.11"],
    "members": [0, 1, 2],
    "member": ["port", "password", "both"],
    "rolling": [False, True],
    "rules": [[22], [22, 80], []],
    "server": [False, True, True],
    "volume": [False, True],
    "floating": [False, True],
    "key": [False, True],
    "nested": [False, True],
    "rigid": [False, True],
}


def random_update(seed):
    """The bundles before and after."""
    random = Random(seed)
    before = {knob: random.choice(values) for knob, values in KNOBS.items()}
    after = before | {knob: random.choice(KNOBS[knob]) for knob in random.sample(list(KNOBS), 9)}
    if before["floating"] or after["floating"]:  # Neutron holds on to such a port's address
        after["address"] = before["address"]
    return tree(**before), tree(**after)


def ref(name):
    return {"get_resource": name}


def define(kind, depends_on=(), **properties):
    given = {name: value for name, value in properties.items() if value is not None}
    return {"type": kind, "depends_on": list(depends_on), "properties": given}


def tree(**knobs):
    resources = _network(**knobs) | _host(**knobs) | _scopes(**knobs)
    resources["password"] = define("OS::Heat::RandomString", length=knobs["length"])
    resources["reader"] = define(
        "OS::Heat::TestResource",
        value={"list_join": ["-", [knobs["label"], ref(knobs["port_name"])]]},
        update_replace=knobs["rigid"],
    )
    outputs = {
        "reader": {"value": {"get_attr": ["reader", "output"]}},
        "members": {"value": {"get_attr": ["group", "label"]}},
    }
    files = {
        "main.yaml": {**VERSION, "resources": resources, "outputs": outputs},
        "member.yaml": _member(knobs["member"]),
    }
    return Bundle("main.yaml", {name: json.dumps(each, indent=1) for name, each in files.items()})


def _network(label, range, port_name, address, rules, floating, **_):
    rules = [{"protocol": "tcp", "port_range_min": port, "port_range_max": port} for port in rules]
    resources = {
        "network": define("OS::Neutron::Net", name=label),
        "subnet": define("OS::Neutron::Subnet", network=ref("network"), cidr=range),
        "firewall": define("OS::Neutron::SecurityGroup", rules=rules),
        port_name: define(
            "OS::Neutron::Port",
            network=ref("network"),
            security_groups=[ref("firewall")],
            fixed_ips=address and [{"subnet": ref("subnet"), "ip_address": address}],
        ),
    }
    if floating:
        resources |= {
            "router": define("OS::Neutron::Router", external_gateway_info={"network": "public"}),
            "link": define(
                "OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")
            ),
            "floating": define(
                "OS::Neutron::FloatingIP", floating_network="public", port_id=ref(port_name)
            ),
        }
    return resources


def _host(label, script, flavor, port_name, server, volume, key, **_):
    resources = {}
    if key:
        resources["key"] = define("OS::Nova::KeyPair", name="key", save_private_key=label == "one")
    if volume:
        resources["volume"] = define("OS::Cinder::Volume", size=1, description=label)
    if server:
        resources["server"] = define(
            "OS::Nova::Server",
            image="cirros",
            flavor=flavor,
            networks=[{"port": ref(port_name)}],
            metadata={label: "yes"},
            user_data_format="RAW",
            user_data=script,
        )
    if server and volume:
        resources["attachment"] = define(
            "OS::Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref("volume")
        )
    return resources


def _scopes(label, members, rolling, nested, **_):
    properties = {"network": ref("network"), "label": f"{label}-%index%"}
    member = {"type": "member.yaml", "properties": properties}
    resources = {"group": define("OS::Heat::ResourceGroup", count=members, resource_def=member)}
    if rolling:
        resources["group"]["update_policy"] = {"rolling_update": {"min_in_service": 1}}
    if nested:
        label = {"get_attr": ["reader", "output"]}
        resources["nested"] = define("member.yaml", network=ref("network"), label=label)
    return resources


def _member(holds):
    label, resources = {"get_param": "label"}, {}
    if holds != "password":
        resources["port"] = define(
            "OS::Neutron::Port", network={"get_param": "network"}, name=label
        )
    if holds != "port":
        resources["password"] = define("OS::Heat::RandomString")
    resources["config"] = define("OS::Heat::SoftwareConfig", config=label)
    return {
        **VERSION,
        "parameters": {"network": {"type": "string"}, "label": {"type": "string"}},
        "resources": resources,
        "outputs": {"label": {"value": {"get_attr": ["config", "config"]}}},
    }
