"""A stack remembers its sizes, members, moves and adoptions."""

import pytest

from tests.data_loss.commands import ANY_LOSS, DISKS, POOL, SERVER, changes, run, state, update
from tests.support.command import hotplate, hotplate_json, ids, up

each_group = pytest.mark.parametrize("group", [DISKS, POOL], ids=["numbered", "scaling"])

MOVING = """
    parameters: {fail: {type: boolean, default: false}}
    resources:
      %s: {type: OS::Cinder::Volume, properties: {size: 1}}
      nodes: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: OS::Heat::None}}}
      last: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
"""
ADOPTING = MOVING.replace("TestResource,", "TestResource, depends_on: data,") % "data"


@each_group
@pytest.mark.parametrize("count", [4, 1])
def test_an_automatic_rollback_keeps_the_very_members(template, cloud, group, count):
    up(template(group), "-Pcount=2")
    before = cloud.ids("volume")
    update("--rollback", ANY_LOSS, count=count, fail=True, status=1)
    assert (state(), cloud.ids("volume")) == ("ROLLBACK_COMPLETE", before)


@each_group
def test_an_automatic_rollback_leaves_what_an_earlier_operation_made(template, cloud, group):
    up(template(group))
    update(count=2, fail=True, status=1)
    before = cloud.ids("volume")
    assert "is older than the operation that failed" in update("--rollback", note="b", status=1)
    assert (state(), cloud.ids("volume")) == ("ROLLBACK_FAILED", before)
    run("rollback", status=1)
    run("rollback", ANY_LOSS)
    assert len(cloud.ids("volume")) == 1


@each_group
def test_a_rollback_returns_to_the_scaled_size_and_members(template, cloud, group):
    up(template(group))
    run("scale", "disks", 4)
    before = cloud.ids("volume")
    assert "disks was scaled to 4. That size ends here." in update(count=5)
    run("rollback", ANY_LOSS)
    assert cloud.ids("volume") == before
    assert changes("--existing") == {}


@each_group
def test_a_size_from_scale_lasts_through_a_rollback_of_something_else(template, cloud, group):
    up(template(group))
    update(note="b")
    run("scale", "disks", 3)
    before = cloud.ids("volume")
    run("rollback", 1)
    assert cloud.ids("volume") == before


@each_group
@pytest.mark.parametrize("size", [1, 4])
def test_a_restore_returns_to_the_members_of_the_snapshot(template, group, size):
    up(template(group))
    run("scale", "disks", 3)
    before = ids().keys()
    hotplate("snapshot", "create", "demo", "nightly")
    run("scale", "disks", size)
    run("snapshot restore", "nightly", ANY_LOSS)
    assert ids().keys() == before
    assert changes("--existing") == {}


@each_group
def test_plan_and_show_mention_a_scaled_size(template, group):
    up(template(group))
    run("scale", "disks", 3)
    assert "disks to 3, where its template says 1" in hotplate("show", "demo").stdout
    plan = hotplate("plan", "demo", "--existing").stdout
    assert "disks is scaled to 3, where its template says 1." in plan


def test_scale_keeps_a_moved_resource_and_so_does_the_next_template(template):
    up(template(MOVING % "data"))
    volume = ids()["data"]
    hotplate("move", "demo", "data", "db")
    run("scale", "nodes", 2)
    run("up", "-t", template(MOVING % "db"))
    assert ids()["db"] == volume


@pytest.mark.parametrize("way", ["automatic", "after a failure", "complete", "restore"])
@pytest.mark.parametrize("reused", [False, True])
def test_going_back_undoes_a_move_and_going_on_redoes_it(template, cloud, way, reused):
    up(template(MOVING % "data"))
    volume = ids()["data"]
    hotplate("snapshot", "create", "demo", "nightly")
    hotplate("move", "demo", "data", "db")
    successor = "      data: {type: OS::Cinder::Volume, properties: {size: 1}}\n" * reused
    new = template(MOVING % "db" + successor)
    if way == "automatic":
        run("up", "-t", new, "-Pfail=true", "--rollback", status=1)
    else:
        fails = way == "after a failure"
        run("up", "-t", new, f"-Pfail={fails}", status=fails)
        back = ["snapshot restore", "nightly"] if way == "restore" else ["rollback"]
        assert "db moves to data" in run(*back, ANY_LOSS)
    assert cloud.ids("volume") == {volume} == {ids()["data"]}
    run("up", "-t", new)
    assert ids()["db"] == volume


@pytest.mark.parametrize("way", ["new stack", "failed", "automatic", "complete"])
def test_going_back_lets_an_adopted_object_go(template, cloud, way):
    volume = cloud.make_volume()
    if way != "new stack":
        up(template("resources: {}"))
    fails = way != "complete"
    adopt = ["data", volume, "-t", template(ADOPTING), f"-Pfail={fails}", "--sandbox"]
    run("adopt", *adopt, *["--rollback"] * (way == "automatic"), status=fails)
    if way != "automatic":
        assert "- forget data" in run("rollback")
    assert (ids(), cloud.ids("volume")) == ({}, {volume})


def test_adopt_refuses_an_address_that_has_an_object(template, cloud):
    up(template(ADOPTING))
    present, other = ids()["data"], cloud.make_volume()
    assert "already has an object" in run("adopt", "data", other, ANY_LOSS, status=1)
    cloud.ask("delete", "block-storage", f"/volumes/{present}")
    run("adopt", "data", other)
    assert ids()["data"] == other


NODES = f"""
    resources:
      nodes:
        type: OS::Heat::ResourceGroup
        properties:
          count: 3
          resource_def: {{type: OS::Nova::Server, properties: {{name: node-%index%, {SERVER}}}}}
"""
SCALING_NODES = f"""
    resources:
      nodes:
        type: OS::Heat::AutoScalingGroup
        properties:
          min_size: 1
          max_size: 5
          desired_capacity: 3
          resource: {{type: OS::Nova::Server, properties: {{{SERVER}}}}}
"""


@pytest.mark.parametrize("text", [NODES, SCALING_NODES], ids=["numbered", "scaling"])
@pytest.mark.parametrize("harm", ["deleted", "in error", "marked"])
@pytest.mark.parametrize("victim", [1, 2, 3])
def test_scale_takes_a_missing_or_failed_member_first(template, cloud, text, harm, victim):
    up(template(text))
    address, server = sorted(ids().items())[victim]
    if harm == "deleted":
        cloud.ask("delete", "compute", f"/servers/{server}")
    elif harm == "in error":
        cloud.act(server, "os-resetState", {"state": "error"})
    else:
        hotplate("mark-unhealthy", "demo", address)
    others = cloud.ids("server") - {server}
    assert f"1 member will leave: {address}\n" in run("scale", "nodes", 2)
    assert cloud.ids("server") == others
    assert hotplate_json("plan", "demo", "--existing", "--repair")["changes"] == []


def test_a_missing_member_is_found_by_its_stored_name(template, cloud):
    up(template(NODES))
    cloud.ask("delete", "compute", f"/servers/{ids()['nodes/0']}")
    others = cloud.ids("server")
    assert "node-1" not in run("scale", "nodes", 2, "--remove", "node-7", status=1)
    run("scale", "nodes", 3, "--remove", "node-0")
    assert others < cloud.ids("server") and "nodes/0" not in ids()


def test_a_plan_says_which_of_two_objects_at_one_address_goes(template):
    up(template(DISKS))
    old = ids()["disks/0"]
    update("--replace", "disks/0", ANY_LOSS, fail=True, status=1)
    assert f"the newer one, {ids()['disks/0']}" in run("rollback", status=1)
    assert f"the older one, {old}" in update(fail=False, status=1)


def test_a_move_that_empties_a_nested_stack_keeps_the_order_of_deletes(template, cloud):
    inner = """
        resources: {data: {type: OS::Cinder::Volume, properties: {size: 1}}}
        outputs: {OS::stack_id: {value: {get_resource: data}}}
    """
    template(inner, "inner.yaml")
    disks = "block_device_mapping_v2: [{volume_id: {get_resource: store}, boot_index: -1}]"
    server = (
        f"{{type: OS::Nova::Server, deletion_policy: Snapshot, properties: {{{SERVER}, {disks}}}}}"
    )
    up(template(f"resources: {{store: {{type: inner.yaml}}, server: {server}}}"))
    hotplate("move", "demo", "store/data", "data")
    run("down")
    deleted = [each.kind for each in cloud.sandbox.losses()]
    assert deleted.index("server") < deleted.index("volume")
