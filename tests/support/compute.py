"""Short ways to write and look at stacks of servers and volumes."""

import json

import yaml

BOOTS = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}


def template(*texts, **resources):
    """`resources` are (type, properties). Each text is YAML for more of them."""
    section = {
        name: {"type": kind, "properties": given} for name, (kind, given) in resources.items()
    }
    for text in texts:
        section |= yaml.safe_load(text)
    return json.dumps({"heat_template_version": "2021-04-16", "resources": section})


def server(**properties):
    return "OS::Nova::Server", BOOTS | properties


def volume(**properties):
    return "OS::Cinder::Volume", {"size": 1} | properties


def ref(name):
    return {"get_resource": name}


def live_server(world, address="server"):
    return world.ask("get", "compute", f"/servers/{world.ids()[address]}")["server"]


def live_volume(world, address="volume"):
    return world.ask("get", "block-storage", f"/volumes/{world.ids()[address]}")["volume"]


def failure(outcome):
    assert not outcome.succeeded
    return outcome.stack.reason


def kinds(world):
    return sorted(each.kind for each in world.sandbox.objects())
