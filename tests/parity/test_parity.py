"""Heat and hotplate each create a contract case on the lab, and every attribute must be equal.

`show` is one of the attributes, so this compares the whole objects too. A case may add:

    parity: false                 to be left out
    parity: {ignore: [PATTERN]}   for paths such as `server.show.hostId`, with `*` as a wildcard;
                                  a comment says why each of them differs
"""

import json
import re
import time
from fnmatch import fnmatch

import pytest

from hotplate.catalog import resource_type
from tests.contract.harness import CASES, template_of
from tests.contract.stacks import NAME, Stack
from tests.support.clouds import lab_cloud

pytestmark = [pytest.mark.parity, pytest.mark.lab_extras]

# What differs between any two objects, unless the template fixes it.
INCIDENTAL = {
    r" ?hotplate:[0-9a-f-]{36}": "",
    rf"{NAME}\w*-\w+-[a-z0-9]{{12}}": "<generated name>",
    r"\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b": "<id>",
    r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)?": "<time>",
    r"fa:16:3e(:[0-9a-f]{2}){3}": "<MAC address>",
    r"\b\d{1,3}([.-]\d{1,3}){3}\b": "<address>",
}
COUNTERS = ("*.revision_number", "*.standard_attr_id", "*.updated_at")


def made_by_heat(lab, cloud, name, template):
    stacks = f"{lab['LAB_HEAT_URL']}/v1/{cloud.identity.project_id}/stacks"
    reply = cloud.session.post(stacks, json={"stack_name": name, "template": template})
    url = f"{stacks}/{name}/{reply.json()['stack']['id']}"

    def finish(action):
        while True:
            stack = cloud.session.get(url, params={"resolve_outputs": False}).json()["stack"]
            if stack["stack_status"] in (f"{action}_COMPLETE", f"{action}_FAILED"):
                assert stack["stack_status"].endswith("COMPLETE"), stack["stack_status_reason"]
                return
            time.sleep(1)

    try:
        finish("CREATE")
        outputs = cloud.session.get(url).json()["stack"]["outputs"]
        resources = cloud.session.get(f"{url}/resources").json()["resources"]
    finally:
        cloud.session.delete(url)
        finish("DELETE")
    ids = {each["resource_name"]: each["physical_resource_id"] for each in resources}
    return {each["output_key"]: each["output_value"] for each in outputs}, ids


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
        if isinstance(value, dict) and value:
            keys = {key: plain(key).strip('"') for key in value}
            return [line for key in value for line in lines(f"{path}.{keys[key]}", value[key])]
        if isinstance(value, list) and value:
            items = sorted(sorted(lines(path, item)) for item in value)
            return [f"{line} [{index}]" for index, item in enumerate(items) for line in item]
        return [f"{path} = {plain(value)}"]

    return {line for name, value in outputs.items() for line in lines(name, value)}


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].get("parity", True)])
def test_parity(name, lab, tmp_path):
    case = CASES[name]
    cloud, resources = lab_cloud(lab, case.get("account", "demo")), case["resources"]
    template, ignored = template_of(resources), case.get("parity", {}).get("ignore", ())
    # An output each, because Heat gives null for the whole of one in which any attribute fails.
    template["outputs"] = {
        f"{key}.{attribute}": {"value": {"get_attr": [key, attribute]}}
        for key, each in resources.items()
        for attribute in resource_type(each["type"]).attributes
    }
    stack_name = f"{NAME}_{name.replace('-', '_')}"
    theirs = comparable(*made_by_heat(lab, cloud, stack_name, template), template, ignored)
    with Stack(cloud, tmp_path) as stack:
        stack.up(template)
        ours = comparable(stack.outputs(), stack.ids(), template, ignored)
    differences = [f"{line}  ({'ours' if line in ours else 'Heat'})" for line in ours ^ theirs]
    assert not differences, "\n".join(sorted(differences))
