import pytest

from hotplate.address import Address
from hotplate.app.lifecycle import move
from hotplate.errors import ConflictError, NotFoundError
from hotplate.store.invariants import violations
from tests.support.hosts import HOST, MAIN, deploy_host
from tests.support.world import World

HEAD = "heat_template_version: 2021-04-16\n"
DISK = "{type: OS::Cinder::Volume, properties: {size: 1}}"
FLAT = f"{HEAD}resources:\n  disk: {DISK}"
GROUP = HEAD + "resources: {disks: {type: OS::Heat::%s, properties: {%s}}}"


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()


def relocate(world, old, new):
    before = world.sandbox.objects()
    move(world.engine, world.stack(), world.transport, Address.parse(old), Address.parse(new))
    assert list(violations(world.store, world.stack())) == []
    assert world.sandbox.objects() == before


def assert_follows(world, template, **files):
    """The template asks for no change, and the stack can be deleted afterwards."""
    before, files = world.sandbox.objects(), {f"{name}.yaml": text for name, text in files.items()}
    assert world.plan(template, files=files, repairs=True) == {}
    world.deploy(template, files=files)
    assert (world.sandbox.objects(), world.plan()) == (before, {})
    assert world.down().succeeded
    assert world.sandbox.objects() == []


def test_a_resource_and_a_whole_subtree_are_renamed(world):
    deploy_host(world)
    relocate(world, "network", "lan")
    relocate(world, "host", "web")
    relocate(world, "password", "secret")
    renamed = MAIN.replace("  network: {type", "  lan: {type").replace(": network}", ": lan}")
    renamed = renamed.replace("  host:", "  web:").replace("[host,", "[web,")
    renamed = renamed.replace("  password: {", "  secret: {").replace("[password,", "[secret,")
    assert_follows(world, renamed, host=HOST)


def test_a_resource_moves_into_a_scope_that_would_be_passed_over(world):
    deploy_host(world)
    relocate(world, "disk", "host/disk")
    assert world.prepare().options.moves == [("host/disk", "disk")]
    assert_follows(world, MAIN.replace(f"  disk: {DISK}\n", ""), host=f"{HOST}  disk: {DISK}\n")


@pytest.mark.parametrize(
    ("address", "template"),
    [
        ("disk/disk", HEAD + "resources: {disk: {type: flat.yaml}}"),
        ("disks/0", GROUP % ("ResourceGroup", f"count: 1, resource_def: {DISK}")),
        ("disks/0/disk", GROUP % ("ResourceChain", "resources: [flat.yaml]")),
        (
            "disks/a",
            GROUP % ("AutoScalingGroup", f"min_size: 1, max_size: 2, resource: {DISK}"),
        ),
    ],
    ids=["stack", "group", "chain", "scaling group"],
)
def test_a_resource_moves_into_a_scope_that_the_next_template_brings(world, address, template):
    world.deploy(FLAT)
    relocate(world, "disk", address)
    assert_follows(world, template, flat=FLAT)


def test_a_resource_takes_the_place_of_the_scope_that_it_leaves(world):
    world.deploy(HEAD + "resources: {disk: {type: flat.yaml}}", files={"flat.yaml": FLAT})
    relocate(world, "disk/disk", "disk")
    assert_follows(world, FLAT)


def test_a_stack_can_be_deleted_straight_after_its_moves(world):
    deploy_host(world)
    relocate(world, "host/port", "port")
    relocate(world, "host/server", "elsewhere/server")
    relocate(world, "network", "elsewhere/network")
    assert world.down().succeeded
    assert world.sandbox.objects() == []


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("dsik", "data", NotFoundError),
        ("disk", "host/port", ConflictError),
        ("disk", "network/disk", ConflictError),
        ("host/port", "host", ConflictError),
    ],
)
def test_a_move_that_is_refused_changes_nothing(world, old, new, error):
    deploy_host(world)
    ids = world.ids()
    with pytest.raises(error):
        relocate(world, old, new)
    assert (world.ids(), world.plan()) == (ids, {})
