"""What many users send to a server: no two stacks have the same name, template or values."""

import json

OPERATIONS = 4  # in the life of one stack
KINDS = 6  # of stack, which take turns


def _resource(number, version):
    own = f"n{number}"
    expression = {"expression": f"$.data.len() + {number}", "data": {"get_param": own}}
    server = {"image": f"image-{own}", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    kind, properties = [
        ("OS::Heat::TestResource", {"value": own, "fail": version == 2}),
        ("OS::Heat::Value", {"value": {"yaql": expression}}),
        ("OS::Heat::ResourceGroup", {"count": version, "resource_def": {"type": f"{own}.yaml"}}),
        ("OS::Neutron::Net", {"name": f"{own}-{version}"}),
        ("OS::Heat::SoftwareConfig", {"config": f"echo {own} {version}\n" * 200}),
        ("OS::Nova::Server", server | {"metadata": {own: str(version)}}),
    ][number % KINDS]
    return {"type": kind, "properties": properties}


def request_for(number, version):
    """The body of a create or an update. Every name, pattern and expression in it is its own."""
    own = f"n{number}"
    member = {
        "heat_template_version": "2021-04-16",
        "resources": {f"word_{own}": {"type": "OS::Heat::RandomString"}},
    }
    template = {
        "heat_template_version": "2021-04-16",
        "description": f"Version {version} of {own}",
        "parameters": {
            own: {"type": "string", "constraints": [{"allowed_pattern": f"{own}.*"}]},
            f"password_{own}": {"type": "string", "hidden": True, "default": f"secret of {own}"},
        },
        "resources": {f"main_{own}": _resource(number, version)},
        "outputs": {f"out_{own}": {"value": {"get_resource": f"main_{own}"}}},
    }
    return {
        "template": json.dumps(template),
        "files": {f"{own}.yaml": json.dumps(member)},
        "parameters": {own: f"{own} {version} " * 100},
    }


def run_lifecycle(client, number):
    """Create, check, update, read and delete one stack. One update in six fails.

    `client` is a `benchmarks.speed.client.Client`.
    """
    name = f"stack-{number}"
    made = client.call("POST", client.stacks, request_for(number, 1) | {"stack_name": name})
    stack = f"{client.stacks}/{name}/{made['stack']['id']}"
    client.wait(stack, "CREATE_COMPLETE")
    client.call("POST", f"{stack}/actions", {"check": None})
    client.wait(stack, "CHECK_COMPLETE")
    client.call("PUT", stack, request_for(number, 2))
    client.wait(stack, "UPDATE_COMPLETE" if number % KINDS else "UPDATE_FAILED")
    for read in ("", "/resources?nested_depth=2", "/events"):
        client.call("GET", stack + read)
    client.call("GET", f"{client.stacks}?name={name}")
    client.call("DELETE", stack)
    client.wait(stack, "DELETE_COMPLETE")
