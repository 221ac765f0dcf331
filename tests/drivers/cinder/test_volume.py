import json

from tests.support.compute import failure, kinds, live_volume, ref, server, template, volume


def act(world, action):
    world.ask("post", "block-storage", f"/volumes/{world.ids()['volume']}/action", action)


def test_shrinking_fails_before_anything_else_is_changed(world):
    world.deploy(template(volume=volume(size=2, name="old")))
    assert "Shrinking volume" in failure(world.up(template(volume=volume(size=1, name="new"))))
    assert (live_volume(world)["size"], live_volume(world)["name"]) == (2, "old")


def test_a_volume_that_failed_to_extend_is_never_replaced(world):
    world.deploy(template(volume=volume()))
    ids = world.ids()
    act(world, {"os-reset_status": {"status": "error_extending"}})
    for _ in range(2):
        assert "error_extending" in failure(world.up(template(volume=volume(size=2))))
    act(world, {"os-reset_status": {"status": "available"}})
    world.deploy(template(volume=volume(size=2)))
    assert (world.ids(), live_volume(world)["size"]) == (ids, 2)


def test_a_delete_names_the_server_that_holds_the_volume(world):
    world.deploy(template(server=server()), name="other")
    world.deploy(template(volume=volume()))
    holder = world.ids("other")["server"]
    body = {"volumeAttachment": {"volumeId": world.ids()["volume"]}}
    world.ask("post", "compute", f"/servers/{holder}/os-volume_attachments", body)
    assert f"Volume in use by server {holder}" in failure(world.down())
    assert world.down("other").succeeded
    assert world.down().succeeded


def test_a_renamed_attachment_leaves_the_volume_attached(world):
    link = (
        "OS::Cinder::VolumeAttachment",
        {"instance_uuid": ref("vm"), "volume_id": ref("volume")},
    )
    world.deploy(template(vm=server(), volume=volume(), old=link))
    world.deploy(template(vm=server(), volume=volume(), new=link))
    assert live_volume(world)["status"] == "in-use"


def test_the_snapshot_policy_keeps_a_backup_that_starts_a_new_volume(world):
    source = json.loads(template(volume=volume(size=3), server=server()))
    for definition in source["resources"].values():
        definition["deletion_policy"] = "Snapshot"
    world.deploy(json.dumps(source))
    assert world.down().succeeded
    assert kinds(world) == ["image", "volume_backup"]
    (backup,) = world.ask("get", "block-storage", "/backups/detail")["backups"]
    world.deploy(template(volume=("OS::Cinder::Volume", {"backup_id": backup["id"]})))
    assert live_volume(world)["size"] == 3
