"""Heat and hotplate each create a case on the lab, and every attribute must be equal.

`show` is one of the attributes, so this compares the whole objects too. comparing.py describes the
cases. Both results are left in made.json, in the test's temporary folder.
"""

import json
import re
import time
from base64 import b64decode
from contextlib import closing
from email import message_from_bytes
from fnmatch import fnmatch

import pytest
from keystoneauth1.adapter import Adapter

from hotplate.catalog import resource_type
from tests.contract.harness import call, template_of, with_ids
from tests.parity.comparing import CASES, NAME
from tests.support.clouds import lab_cloud
from tests.support.world import World

# What differs between any two objects, unless the template fixes it.
INCIDENTAL = {
    r" ?hotplate:[0-9a-f-]{36}": "",
    rf"{NAME}[\w-]*-[a-z0-9]{{12}}\b": "<generated name>",
    r" \(HTTP \d+\) \(Request-ID: [\w-]+\)": "",  # after a cloud's refusal
    r"\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b": "<id>",
    r"share_[0-9a-f_]{73}": "<export>",
    r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)?": "<time>",
    r"temp_url_sig=\w+&temp_url_expires=\d+": "<signature>",
    r"={15}\d{19}==": "<MIME boundary>",
    r"fa:16:3e(:[0-9a-f]{2}){3}": "<MAC address>",
    r"\b\d{1,3}([.-]\d{1,3}){3}\b": "<address>",
}
COUNTERS = ("*.revision_number", "*.show.version", "*.standard_attr_id", "*.updated_at")

# What a resource makes that none of Heat's attributes shows.
PORTS = {"ports": "GET network /ports?device_id={}"}
SERVER_PARTS = PORTS | {"disks": "GET compute /servers/{}/os-volume_attachments"}
FLOATING_IP = {"object": "GET network /floatingips/{}"}
PARTS = {
    "AWS::EC2::EIP": FLOATING_IP,
    "AWS::EC2::Instance": SERVER_PARTS | {"object": "GET compute /servers/{}"},
    "AWS::EC2::SecurityGroup": {"object": "GET network /security-groups/{}"},
    "AWS::EC2::Volume": {"object": "GET block-storage /volumes/{}"},
    "OS::Neutron::Router": PORTS,
    "OS::Nova::FloatingIP": FLOATING_IP,
    "OS::Nova::Server": SERVER_PARTS,
}


def parts(cloud, template, ids):
    def read(line):
        return call(cloud, line, microversion="2.96" if " compute " in line else None)

    return {
        f"{name}.{part}": read(line.format(ids[name]))
        for name, resource in template["resources"].items()
        for part, line in PARTS.get(resource["type"], {}).items()
    }


def delete_server(cloud, id):
    call(cloud, f"DELETE compute /servers/{id}")
    while id in (server["id"] for server in call(cloud, "GET compute /servers")["servers"]):
        time.sleep(0.5)


def made_by_heat(lab, cloud, name, template):
    """The outputs come in a second step, or Heat would keep what each resource had at its birth."""
    stacks = f"{lab['LAB_HEAT_URL']}/v1/{cloud.identity.project_id}/stacks"
    body = {"stack_name": name, "template": template | {"outputs": {}}}
    session = Adapter(cloud.session, additional_headers={"X-Region-Name": cloud.identity.region})
    reply = session.post(stacks, json=body, raise_exc=False)
    assert reply.ok, reply.json()["error"]["message"]
    url = f"{stacks}/{name}/{reply.json()['stack']['id']}"

    def finish(action):
        while True:
            stack = session.get(url, params={"resolve_outputs": False}).json()["stack"]
            if stack["stack_status"] in (f"{action}_COMPLETE", f"{action}_FAILED"):
                assert stack["stack_status"].endswith("COMPLETE"), stack["stack_status_reason"]
                return
            time.sleep(1)

    def resources():
        return session.get(f"{url}/resources").json()["resources"]

    try:
        finish("CREATE")
        session.put(url, json={"template": template})
        finish("UPDATE")
        outputs = session.get(url).json()["stack"]["outputs"]
        ids = {each["resource_name"]: each["physical_resource_id"] for each in resources()}
        values = {each["output_key"]: each["output_value"] for each in outputs}
        return values | parts(cloud, template, ids), ids
    finally:
        # Heat deletes an instance's port before its server, which Neutron refuses.
        for each in resources():
            if each["resource_type"] == "AWS::EC2::Instance" and each["physical_resource_id"]:
                delete_server(cloud, each["physical_resource_id"])
        session.delete(url)
        finish("DELETE")


def made_by_hotplate(folder, cloud, name, template):
    with closing(World(folder, cloud)) as world:
        try:
            outcome = world.up(json.dumps(template), name=name)
            assert outcome.succeeded, outcome.stack.reason
            outputs, ids = world.outputs(name), world.ids(name)
            assert not outputs.errors, outputs.errors
            return outputs.values | parts(cloud, template, ids), ids
        finally:
            if world.store.find(name):
                outcome = world.down(name)
                assert outcome.succeeded, outcome.stack.reason


def unpacked(user_data):
    """A multipart document by the names of its parts, and JSON in any order of keys."""
    message = message_from_bytes(b64decode(user_data))
    if not message.is_multipart():
        return user_data
    found = {part.get_filename() or "unnamed": part.get_payload() for part in message.get_payload()}
    return {name: json.loads(text) if text[:1] == "{" else text for name, text in found.items()}


def comparable(outputs, ids, template, ignored):
    """One line for each value, which starts with its path."""
    names = {ids[name]: f"<{name}>" for name in sorted(ids)}  # a route set has its router's id
    names = {id: name for id, name in names.items() if re.fullmatch(r"[0-9a-f-]{32,36}", id)}
    written = json.dumps(template)

    def plain(value):
        text = json.dumps(value)
        for pattern, label in INCIDENTAL.items():
            text = re.sub(pattern, lambda m, label=label: replacement(m[0], label), text)
        return text

    def replacement(found, label):
        return found if re.search(rf"{re.escape(found)}\b", written) else names.get(found, label)

    def lines(path, value):
        if any(fnmatch(path, pattern) for pattern in (*COUNTERS, *ignored)):
            return []
        if path.endswith(":user_data") and value:
            value = unpacked(value)
        if isinstance(value, dict) and value:
            keys = {key: plain(key).strip('"') for key in value}
            return [line for key in value for line in lines(f"{path}.{keys[key]}", value[key])]
        if isinstance(value, list) and value:
            items = sorted(sorted(lines(path, item)) for item in value)
            return [f"{line} [{index}]" for index, item in enumerate(items) for line in item]
        return [f"{path} = {plain(value)}"]

    return {line for name, value in outputs.items() for line in lines(name, value)}


def template_for(resources, ignore=(), paths=(), wait=0, **_):
    attributes = [
        f"{name}.{attribute}"
        for name, each in resources.items()
        for attribute in resource_type(each["type"]).attributes
    ]
    # An output each, because Heat gives null for the whole of one in which any attribute fails.
    outputs = {
        path: {"value": {"get_attr": path.split(".")}}
        for path in (*attributes, *paths)
        if path not in ignore
    }
    if wait:
        pause = {"type": "OS::Heat::Delay", "properties": {"min_wait": wait}}
        resources = resources | {"pause": pause | {"depends_on": list(resources)}}
    return template_of(resources) | {"outputs": outputs}


def marked(name):
    """`make addons` runs the cases that need the lab's add-ons, and `make parity` the others."""
    if CASES[name].get("addons"):
        return pytest.param(name, marks=pytest.mark.lab_addons)
    return pytest.param(name, marks=[pytest.mark.parity, pytest.mark.lab_extras])


@pytest.mark.parametrize("name", [marked(name) for name in CASES])
def test_parity(name, lab, tmp_path, request):
    case, options = CASES[name], CASES[name].get("parity", {})
    wanted = set(re.findall(r"<(\w+)>", json.dumps(case["resources"])))
    given = {each: request.getfixturevalue(each) for each in wanted}
    template = template_for(with_ids(case["resources"], given), **options)
    cloud, stack = lab_cloud(lab, case.get("account", "demo")), f"{NAME}_{name.replace('-', '_')}"
    made = {
        "heat": made_by_heat(lab, cloud, stack, template),
        "hotplate": made_by_hotplate(tmp_path / "state", cloud, stack, template),
    }
    (tmp_path / "made.json").write_text(json.dumps(made, indent=1))
    ignored = options.get("ignore", ())
    theirs, ours = (comparable(*each, template, ignored) for each in made.values())
    differences = [f"{line}  ({'ours' if line in ours else 'Heat'})" for line in ours ^ theirs]
    assert not differences, "\n".join(sorted(differences))
