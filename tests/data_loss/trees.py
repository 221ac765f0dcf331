"""Random trees that hold data, under every deletion policy."""

import json

from hotplate.language.bundle import Bundle

VERSION = {"heat_template_version": "2021-04-16"}
HOMES = ["data", "db", "store/data"]  # the addresses that one volume moves between
POLICIES = ["Delete", "Delete", "Retain", "Snapshot"]

# What the template's text depends on.
SHAPES = {
    "policy": POLICIES,
    "member_policy": POLICIES,
    "has_data": [True, True, True, False],
    "disk": ["none", "data", "data dies with it", "boot volume", "made", "attachment"],
    "server_policy": ["Delete", "Delete", "Delete", "Snapshot"],
    "has_server": [True, True, True, False],
    "rebuilds": [False, True],
    "has_zone": [True, True, False],
    "zone": ["a.test.", "a.test.", "b.test."],
    "record_policy": ["Delete", "Delete", "Delete", "Retain"],
    "container": [None, "files", "files", "other"],
    "rolling": [False, True],
    "spare": [False],  # set once there is a volume to adopt
}
# The values of parameters. The first is the default.
PARAMETERS = {
    "members": [1, 0, 2, 3],
    "capacity": [1, 2, 3],
    "image": ["cirros", "cirros-next"],
    "script": ["one", "two"],
    "fail": [False, False, False, True],
}


def ref(name):
    return {"get_resource": name}


def parameter(name):
    return {"get_param": name}


def define(kind, policy=None, **properties):
    definition = {"type": kind, "properties": properties}
    return definition | ({"deletion_policy": policy} if policy else {})


def volume(policy=None, **properties):
    return define("OS::Cinder::Volume", policy, size=1, **properties)


def server(shape, policy=None, **properties):
    return define(
        "OS::Nova::Server",
        policy,
        flavor="m1.tiny",
        networks=[{"allocate_network": "none"}],
        user_data_format="RAW",
        user_data=parameter("script"),
        user_data_update_policy="REBUILD" if shape["rebuilds"] else "REPLACE",
        **properties,
    )


def bundle(shape, parameters):
    """`shape` has a value for each of `SHAPES`, and the `home` of the volume that moves."""
    resources = _host(shape) | _groups(shape) | _services(shape)
    resources["kept"] = volume("Retain", name="kept")
    resources["last"] = define("OS::Heat::TestResource", fail=parameter("fail"))
    resources["last"]["depends_on"] = [name for name in resources if name != "last"]
    root = _template(resources, PARAMETERS)
    root["conditions"] = {"has_data": shape["has_data"]}
    store = _template({"data": _data(shape)}, ["image"])
    store["outputs"] = {"OS::stack_id": {"value": ref("data")}}
    files = {"main.yaml": root, "store.yaml": store, "member.yaml": _member(shape)}
    texts = {name: json.dumps(each, indent=1) for name, each in files.items()}
    return Bundle("main.yaml", texts, (), parameters)


def _template(resources, names):
    types = {int: "number", str: "string", bool: "boolean"}
    defaults = {name: PARAMETERS[name][0] for name in names}
    declared = {name: {"type": types[type(v)], "default": v} for name, v in defaults.items()}
    return {**VERSION, "parameters": declared, "resources": resources}


def _data(shape):
    return volume(shape["policy"], name="data", image=parameter("image"))


def _host(shape):
    name, _, inner = shape["home"].partition("/")
    holder = define("store.yaml", image=parameter("image")) if inner else _data(shape)
    resources = {name: holder | {"condition": "has_data"}}
    if not shape["has_server"]:
        return resources
    disk = shape["disk"] if shape["has_data"] or shape["disk"] == "made" else "none"
    given = {"volume_id": ref(name), "boot_index": -1}
    properties = {
        "data": {"image": "cirros", "block_device_mapping_v2": [given]},
        "data dies with it": {
            "image": "cirros",
            "block_device_mapping_v2": [given | {"delete_on_termination": True}],
        },
        "boot volume": {
            "block_device_mapping_v2": [given | {"boot_index": 0, "delete_on_termination": True}]
        },
        "made": {
            "block_device_mapping_v2": [
                {"image": "cirros", "volume_size": 1, "delete_on_termination": True}
            ]
        },
    }.get(disk, {"image": "cirros"})
    resources["server"] = server(shape, shape["server_policy"], **properties)
    if disk == "attachment":
        resources["attachment"] = define(
            "OS::Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref(name)
        )
    return resources


def _member(shape):
    dying = {"volume_id": ref("disk"), "boot_index": -1, "delete_on_termination": True}
    resources = {
        "disk": volume(shape["member_policy"], name="member"),
        "server": server(shape, image="cirros", block_device_mapping_v2=[dying]),
    }
    return _template(resources, ["script"])


def _groups(shape):
    member = define("member.yaml", script=parameter("script"))
    nodes = define("OS::Heat::ResourceGroup", count=parameter("members"), resource_def=member)
    pool = define(
        "OS::Heat::AutoScalingGroup",
        min_size=0,
        max_size=4,
        desired_capacity=parameter("capacity"),
        resource=volume(description=parameter("script")),
    )
    if shape["rolling"]:
        nodes["update_policy"] = {"rolling_update": {"min_in_service": 1}}
        pool["properties"]["rolling_updates"] = {"min_in_service": 1}
    return {"nodes": nodes, "pool": pool}


def _services(shape):
    resources = {"password": define("OS::Heat::RandomString", salt=parameter("image"))}
    if shape["has_zone"]:
        resources["zone"] = define("OS::Designate::Zone", name=shape["zone"], email="a@b.test")
        resources["record"] = define(
            "OS::Designate::RecordSet",
            shape["record_policy"],
            zone=ref("zone"),
            name="www",
            type="A",
            records=["192.0.2.1"],
        )
    if shape["container"]:
        resources["files"] = define(
            "OS::Swift::Container", name=shape["container"], PurgeOnDelete=True
        )
    if shape["spare"]:
        resources["spare"] = volume(name="by hand")
    return resources
