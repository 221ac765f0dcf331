"""What must hold after an update."""

import json
from contextlib import closing

from hotplate.app import lifecycle
from hotplate.sandbox import open_sandbox
from tests.contract.harness import template_of
from tests.contract.stacks import NAME, Stack
from tests.support.world import World
from tests.updates.pictures import picture_of


def text(resources):
    return json.dumps(template_of(resources))


def fresh(folder, resources):
    """The picture of a stack that is created on a sandbox of its own."""
    with closing(World(folder / "fresh")) as world:
        world.deploy(text(resources))
        return picture_of(world, resources)


def at_rest(world, resources, name="demo"):
    """The picture of a stack that has no drift, and nothing left to do."""
    assert lifecycle.drift(world.engine, world.stack(name), world.transport) == []
    assert world.plan(text(resources), name=name) == {}
    return picture_of(world, resources, name)


def check_with_crashes(folder, before, after):
    """The update gets there, though its process dies after every change to the cloud."""
    sandbox = open_sandbox(folder)
    with Stack(sandbox, folder) as stack:
        stack.up(template_of(before))
        stack.wire.fault = "crash"
        stack.up(template_of(after))
        stack.wire.fault = None
        assert at_rest(stack.world, after, NAME) == fresh(folder, after)
    assert sandbox.objects() == []


def check_rollback(folder, before, after):
    """An update that fails at its very end can be taken back."""
    last = {"type": "OS::Heat::TestResource", "depends_on": [*after], "properties": {"fail": True}}
    with closing(World(folder)) as world:
        world.deploy(text(before))
        assert "last" in world.up(text(after | {"last": last})).stack.reason
        outcome = world.rollback()
        assert outcome.succeeded, outcome.stack.reason
        assert at_rest(world, before) == fresh(folder, before)
        assert world.down().succeeded
        assert world.sandbox.objects() == []
