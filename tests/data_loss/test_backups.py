"""A snapshot saves every disk, and a restore finishes or does not begin."""

import pytest

from hotplate.app import deploy, lifecycle
from hotplate.app.approval import approved
from hotplate.errors import ConflictError
from hotplate.store.snapshots import find_snapshot, forget_part, parts_of
from tests.data_loss.commands import ANY_LOSS, DISKS, SERVER, changes, run, state
from tests.support.command import hotplate, hotplate_json, ids, up
from tests.support.faults import FragileWorld, breaks

HOST = """
resources:
  boot: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  server:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, networks: [{network: private}], block_device_mapping_v2: [%s]}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {volume_id: {get_resource: data}, instance_uuid: {get_resource: server}}
"""
OURS = HOST % "{volume_id: {get_resource: boot}}"
MADE = HOST % (
    "{image: cirros-next, volume_size: 3, boot_index: -1, delete_on_termination: true},"
    " {image: cirros, volume_size: 2, delete_on_termination: true}"
)


def take():
    hotplate("snapshot", "create", "demo", "nightly")
    return hotplate_json("snapshot", "show", "demo", "nightly")["resources"]


def sizes_by_device(cloud):
    volumes = cloud.ask("get", "block-storage", "/volumes")["volumes"]
    return {at["device"]: each["size"] for each in volumes for at in each["attachments"]}


@pytest.mark.parametrize(("text", "count"), [(OURS, 2), (MADE, 4)], ids=["ours", "made by Nova"])
def test_a_server_on_a_boot_volume_is_saved_and_restored(template, cloud, text, count):
    up(template(text))
    before, devices = ids(), sizes_by_device(cloud)
    for _ in range(2):
        take()
        run("snapshot restore", "nightly", status=1)
        run("snapshot restore", "nightly", ANY_LOSS)
        assert (sizes_by_device(cloud), len(cloud.ids("volume"))) == (devices, count)
    assert len(cloud.ids("volume_backup")) == 2 * count
    assert ids()["data"] == before["data"] and ids()["server"] != before["server"]
    assert changes("--existing", "--repair") == {}
    run("down", ANY_LOSS)
    assert cloud.sandbox.objects() == []


def test_aws_types_are_saved_and_restored(template, cloud):
    text = """
        resources:
          data: {type: AWS::EC2::Volume, properties: {Size: 1, AvailabilityZone: nova}}
          server: {type: AWS::EC2::Instance, properties: {ImageId: cirros, InstanceType: m1.tiny}}
    """
    up(template(text))
    assert take().keys() == {"data", "server"}
    run("snapshot restore", "nightly", ANY_LOSS)
    overwritten = {each.id for each in cloud.sandbox.losses() if each.fate == "overwritten"}
    assert (overwritten, changes("--existing")) == ({*ids().values()}, {})


@pytest.mark.parametrize("obstacle", ["backup gone", "suspended server", "outside boot volume"])
def test_a_restore_that_could_not_finish_does_not_begin(template, cloud, obstacle):
    image = cloud.ask("get", "image", "/images")["images"][0]["id"]
    outside = HOST % f"{{volume_id: {cloud.make_volume(imageRef=image)}}}"
    up(template(outside if obstacle == "outside boot volume" else OURS))
    saved = take()
    if obstacle == "backup gone":
        cloud.ask("delete", "block-storage", f"/backups/{saved['boot']['backup_id']}")
    elif obstacle == "suspended server":
        cloud.act(ids()["server"], "suspend")
    before = cloud.sandbox.losses()
    assert "cannot be restored" in run("snapshot restore", "nightly", ANY_LOSS, status=1)
    assert (cloud.sandbox.losses(), state()) == (before, "SNAPSHOT_COMPLETE")


def test_a_restore_brings_back_a_volume_that_was_deleted_by_hand(template, cloud):
    up(template(DISKS))
    take()
    cloud.ask("delete", "block-storage", f"/volumes/{ids()['disks/0']}")
    run("snapshot restore", "nightly", ANY_LOSS)
    assert cloud.ids("volume") == {ids()["disks/0"]}


def test_down_names_the_snapshots_and_needs_leave_to_delete_them(template, cloud):
    up(template(DISKS))
    take()
    assert "delete snapshot:nightly" in run("down", status=1)
    run("down", "--allow-data-loss", "disks", status=1)
    assert cloud.sandbox.losses() == []
    run("down", "--allow-data-loss", "snapshot:nightly")
    assert cloud.sandbox.objects() == []


@pytest.mark.parametrize("fault", ["crash after", "lost reply"])
def test_a_broken_restore_of_boot_volumes_finishes_and_leaks_nothing(tmp_path, fault):
    world, restore = world_with_snapshot(tmp_path, MADE)
    for point in breaks(world, fault, restore):
        if point % 2:
            assert (outcome := restore()).succeeded, (point, outcome.stack.reason)
        assert (outcome := world.down()).succeeded, (point, outcome.stack.reason)
        assert world.sandbox.objects() == [], point
    world.close()


LOCAL = f"resources: {{server: {{type: OS::Nova::Server, properties: {{{SERVER}}}}}}}"


def world_with_snapshot(home, text):
    world = FragileWorld(home)
    world.deploy("heat_template_version: wallaby\n" + text)
    world.apply(lifecycle.prepare_snapshot(world.engine, world.stack(), "nightly"))
    snapshot = find_snapshot(world.store, world.stack(), "nightly")

    def restore():
        return world.apply(
            deploy.prepare_restore(world.engine, world.stack(), world.transport, snapshot)
        )

    return world, restore


def contents(world):
    """Where the contents of each disk have come from, and which volumes were overwritten."""
    servers = world.ask("get", "compute", "/servers/detail")["servers"]
    volumes = world.ask("get", "block-storage", "/volumes/detail")["volumes"]
    overwritten = {each.id for each in world.sandbox.losses() if each.fate == "overwritten"}
    return (
        [each["image"] and each["image"]["id"] for each in servers],
        sorted(
            (each["size"], each["id"] in overwritten or "src_backup_id" in each["metadata"])
            for each in volumes
        ),
    )


@pytest.mark.parametrize("text", [LOCAL, OURS, MADE], ids=["local", "ours", "made by Nova"])
def test_up_carries_on_a_restore_whose_process_died(tmp_path, text):
    world, restore = world_with_snapshot(tmp_path, text)
    wind_back, before = world.save(), contents(world)
    restore()
    restored = contents(world)
    assert restored != before
    wind_back()
    for point in breaks(world, "crash after", restore):
        if world.stack().action == "RESTORE":
            assert (outcome := world.up()).succeeded, (point, outcome.stack.reason)
            assert contents(world) == restored, point
            assert world.plan() == {}, point
    world.close()


def test_a_cancelled_restore_is_finished_only_where_it_had_begun(tmp_path):
    world, restore = world_with_snapshot(tmp_path, LOCAL)
    before, seen = contents(world), set()
    for _ in breaks(world, "crash after", restore):
        if world.stack().state == "RESTORE_IN_PROGRESS":
            had_begun = world.rows()["server"].action == "UPDATE"
            world.engine.cancel(world.stack())
            world.engine.converge(world.stack().id, world.transport)
            if had_begun:
                with pytest.raises(ConflictError, match="restore of server has begun"):
                    world.prepare("heat_template_version: wallaby\n" + MADE)
            assert world.up().succeeded
            assert (contents(world) != before) == had_begun
            seen.add(had_begun)
    assert seen == {True, False}
    world.close()


def test_a_snapshot_that_holds_nothing_is_not_restored(tmp_path):
    world, _ = world_with_snapshot(tmp_path, MADE)
    with world.store.database.writing() as connection:
        for part in parts_of(world.store, world.stack().id, None):
            forget_part(connection, world.stack().id, part)
    snapshot = find_snapshot(world.store, world.stack(), "nightly")
    prepared = deploy.prepare_restore(world.engine, world.stack(), world.transport, snapshot)
    with pytest.raises(
        ConflictError, match="server cannot be restored: the snapshot holds no copy"
    ):
        approved(prepared, ["*"])
    world.close()
