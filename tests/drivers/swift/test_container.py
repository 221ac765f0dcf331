import asyncio

from tests.support.compute import failure, kinds, template


def bucket(**given):
    return template(bucket=("OS::Swift::Container", {"name": "files"} | given))


def put(world, path, data, **options):
    cloud = world.engine.cloud(world.transport)
    asyncio.run(cloud.put("object-store", path, data=data, **options))


def test_objects_are_deleted_only_on_request(world):
    world.deploy(bucket())
    put(world, "/files/a/b", b"text")
    assert "is not empty" in failure(world.down())
    world.ask("delete", "object-store", "/files/a/b")
    assert world.down().succeeded
    world.deploy(bucket(PurgeOnDelete=True))
    put(world, "/files/a/b", b"text")
    assert world.down().succeeded
    assert kinds(world) == []


def test_a_change_keeps_the_objects(world):
    world.deploy(bucket(PurgeOnDelete=True))
    put(world, "/files/a", b"text")
    world.deploy(bucket(PurgeOnDelete=True, **{"X-Container-Meta": {"by": "Zoë"}}))
    assert world.ask("get", "object-store", "/files/a") == b"text"


def test_metadata_cannot_add_a_header(world):
    meta = {"X-Container-Meta": {"a": "b\r\nX-Container-Read: .r:*"}}
    assert "no HTTP header" in failure(world.up(bucket(**meta)))
    assert kinds(world) == []


def test_the_sandbox_keeps_older_versions(world):
    put(world, "/files", b"", headers={"X-Versions-Location": "files"})
    for text in (b"one", b"two", b"three"):
        put(world, "/files/a", text)
    names = [each["name"] for each in world.ask("get", "object-store", "/files")]
    contents = [world.ask("get", "object-store", f"/files/{name}") for name in names]
    assert contents == [b"one", b"two", b"three"]
    world.ask("delete", "object-store", "/files/a")
    assert world.ask("get", "object-store", "/files/a") == b"two"
