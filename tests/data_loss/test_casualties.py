"""What the cloud takes along with an object, and what is only called by our name."""

from contextlib import suppress

import pytest

from hotplate.app import deploy
from hotplate.cloud.transport import Response
from hotplate.errors import ConflictError
from tests.data_loss.commands import ANY_LOSS, SERVER, changes, run, update
from tests.support.command import hotplate, ids, up
from tests.support.faults import FragileWorld, breaks
from tests.support.world import World

HEAD = "heat_template_version: wallaby\n"
HOST = """
parameters:
  wanted: {type: boolean, default: true}
  script: {type: string, default: a}
  policy: {type: string, default: Delete}
resources:
  data:
    type: OS::Cinder::Volume
    deletion_policy: {get_param: policy}
    properties: {size: 1, image: cirros}
  server:
    type: OS::Nova::Server
    condition: {get_param: wanted}
    properties:
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      user_data: {get_param: script}
      block_device_mapping_v2: [{%s, delete_on_termination: true}]
"""
OURS = HOST % "volume_id: {get_resource: data}"
MADE = HOST % "image: cirros, volume_size: 1"


def test_a_volume_that_stays_in_the_stack_outlives_its_server(template, cloud):
    up(template(OURS))
    before = cloud.ids("volume")
    assert changes("--existing", "-Pwanted=false")["server"]["loss"] == "local"
    update(wanted=False)
    assert cloud.ids("volume") == before


@pytest.mark.parametrize(("policy", "kind"), [("Retain", "volume"), ("Snapshot", "volume_backup")])
def test_a_volume_meets_its_own_policy_and_not_its_servers(template, cloud, policy, kind):
    up(template(OURS), f"-Ppolicy={policy}")
    run("down")
    assert len(cloud.ids(kind)) == 1


def test_another_stacks_volume_outlives_the_server(template, cloud):
    up(template(OURS), "-Pwanted=false", name="storage")
    volume = ids("storage")["data"]
    up(template(HOST % f"volume_id: {volume}"))
    run("down")
    assert cloud.ids("volume") == {volume}


def test_a_volume_that_nova_made_is_stored_data(template, cloud):
    up(template(MADE))
    [boot] = cloud.ids("volume") - {ids()["data"]}
    assert f"takes along volume {boot} (1 GiB)" in update(script="b", status=1)
    update("--allow-data-loss", "server", script="b")
    assert boot not in cloud.ids("volume")


def test_a_repair_shows_the_loss_in_what_a_failed_replacement_has_left(template, cloud):
    last = """
  last:
    type: OS::Heat::TestResource
    depends_on: server
    properties: {fail: {get_param: fail}}
"""
    text = MADE.replace("parameters:", "parameters:\n  fail: {type: boolean, default: false}")
    up(template(text + last))
    [first] = cloud.ids("server")
    update(ANY_LOSS, script="b", fail=True, status=1)
    [second] = cloud.ids("server") - {first}
    cloud.ask("delete", "compute", f"/servers/{second}")
    volumes = cloud.ids("volume")
    assert "--allow-data-loss server" in update("--repair", script="c", fail=False, status=1)
    assert cloud.ids("volume") == volumes


def test_a_volume_from_outside_passes_to_the_successor_and_is_shown_otherwise(template, cloud):
    volume = cloud.make_volume(imageRef=cloud.ask("get", "image", "/images")["images"][0]["id"])
    up(template(HOST % f"volume_id: {volume}"))
    update(script="b")
    assert volume in update(wanted=False, status=1)
    assert volume in cloud.ids("volume")


@pytest.mark.parametrize("fault", ["crash after", "lost reply"])
def test_no_recovery_deletes_the_volume_with_a_server(tmp_path, fault):
    world = FragileWorld(tmp_path)
    world.deploy(HEAD + OURS)
    volume = world.ids()["data"]
    for point in breaks(world, fault, lambda: world.up(None, {"script": "b"})):
        assert world.rollback(1).succeeded
        assert volume not in {each.id for each in world.sandbox.losses()}, point
    world.close()


@pytest.mark.parametrize(("boots", "command", "done"), [(1, "up", 0), (1, "down", 1), (0, "up", 1)])
def test_on_a_nova_that_cannot_clear_the_flag(tmp_path, boots, command, done):
    """Before Ussuri a data volume can be detached, and a boot volume holds its server up."""
    world = World(tmp_path)
    as_data = OURS.replace("flavor:", "image: cirros\n      flavor:")
    world.deploy(HEAD + (OURS if boots else as_data.replace("true}]", "true, boot_index: -1}]")))
    send, volume = world.transport.send, world.ids()["data"]

    async def older(request):
        return Response(406) if request.microversion == "2.85" else await send(request)

    world.transport.send = older
    outcome = world.down() if command == "down" else world.up(None, {"wanted": False})
    assert outcome.succeeded == bool(done), outcome.stack.reason
    assert (volume in {each.id for each in world.sandbox.objects()}) == (command == "up")
    world.close()


ZONE = """
parameters: {ttl: {type: number, default: 300}, policy: {type: string, default: Delete}}
resources:
  zone:
    type: OS::Designate::Zone
    properties: {name: a.test., email: a@b.test, ttl: {get_param: ttl}}
  www:
    type: OS::Designate::RecordSet
    deletion_policy: {get_param: policy}
    properties: {zone: {get_resource: zone}, name: www, type: A, records: [192.0.2.1]}
"""
BY_HAND = {"name": "mail.a.test.", "type": "TXT", "records": ["x"]}


def test_only_other_peoples_records_make_a_zone_stored_data(template, cloud):
    up(template(ZONE))
    update("--replace", "zone")
    cloud.ask("post", "dns", f"/zones/{ids()['zone']}/recordsets", BY_HAND)
    assert "takes along record set mail.a.test. TXT" in update("--replace", "zone", status=1)
    update("--replace", "zone", ANY_LOSS)
    assert cloud.ids("recordset") == {ids()["www"]}


def test_a_retained_record_holds_up_its_zone(template, cloud):
    up(template(ZONE), "-Ppolicy=Retain")
    assert "zone would take www along" in run("down", ANY_LOSS, status=1)
    assert cloud.sandbox.losses() == []


def test_a_retained_record_whose_create_was_cut_short_holds_up_its_zone(tmp_path):
    world = FragileWorld(tmp_path)
    for point in breaks(world, "crash after", lambda: world.up(HEAD + ZONE, {"policy": "Retain"})):
        if world.store.find("demo"):
            with suppress(ConflictError):
                world.down()
        assert "recordset" not in {each.kind for each in world.sandbox.losses()}, point
    world.close()


def test_a_record_that_comes_after_the_plan_stops_the_delete(tmp_path):
    world = World(tmp_path)
    world.deploy(HEAD + ZONE)
    prepared = deploy.prepare_down(world.engine, world.stack(), world.transport)
    record = world.ask("post", "dns", f"/zones/{world.ids()['zone']}/recordsets", BY_HAND)
    assert "the approved plan did not show" in world.apply(prepared).stack.reason
    assert record["id"] in {each.id for each in world.sandbox.objects()}
    assert world.down().succeeded
    world.close()


@pytest.mark.parametrize("repairs", [False, True])
def test_a_zone_is_not_replaced_while_a_name_server_lags(tmp_path, repairs):
    world = World(tmp_path)
    world.deploy(HEAD + ZONE)
    send, before = world.transport.send, world.ids()

    async def lagging(request):
        response = await send(request)
        if request.method == "GET" and request.service == "dns":
            for zone in response.body.get("zones", [response.body]):
                zone["status"] = "ERROR"
        return response

    world.transport.send = lagging
    for _ in range(2):
        assert "may recover" in world.up(None, {"ttl": 600}, repairs=repairs).stack.reason
    world.transport.send = send
    world.deploy()
    assert (world.ids(), world.sandbox.losses()) == (before, [])
    world.close()


def test_the_plan_says_that_a_container_takes_its_objects(template):
    text = "resources: {files: {type: OS::Swift::Container, properties: {PurgeOnDelete: true}}}"
    up(template(text))
    assert "takes along all the objects in it" in hotplate("down", "demo", status=2).stderr


def test_another_container_of_the_same_name_is_left_alone(template, cloud):
    properties = "{name: files, PurgeOnDelete: true}"
    up(template(f"resources: {{files: {{type: OS::Swift::Container, properties: {properties}}}}}"))
    for method, path in (("delete", "/files"), ("put", "/files"), ("put", "/files/theirs")):
        cloud.ask(method, "object-store", path)
    run("down")
    assert cloud.ids("object") == {"files/theirs"}


KEY = "resources: {key: {type: OS::Nova::KeyPair, properties: {name: key, public_key: ssh-rsa AA}}}"


def test_another_key_pair_of_the_same_name_is_left_alone(template, cloud):
    up(template(KEY))
    cloud.ask("delete", "compute", "/os-keypairs/key")
    theirs = {"keypair": {"name": "key", "public_key": "ssh-rsa BB"}}
    cloud.ask("post", "compute", "/os-keypairs", theirs)
    assert "is left alone" in run("down")
    assert len(cloud.ids("key_pair")) == 1


def test_a_colleague_keeps_their_own_copy_of_the_teams_key(tmp_path):
    world = World(tmp_path)
    world.deploy(HEAD + KEY)
    world.transport.user_id = "colleague"  # to whom the same name and key show
    assert world.plan(repairs=True) == {}
    assert world.down().succeeded
    assert world.sandbox.losses() == []
    world.close()


def test_a_server_under_the_snapshot_policy_leaves_its_volumes(template, cloud):
    saving = MADE.replace("    condition:", "    deletion_policy: Snapshot\n    condition:")
    up(template(saving))
    before = cloud.ids("volume")
    update(wanted=False)
    assert cloud.ids("volume") == before


def test_a_volume_attached_by_hand_is_shown(template, cloud):
    up(template(f"resources: {{server: {{type: OS::Nova::Server, properties: {{{SERVER}}}}}}}"))
    fields = {"volumeId": (volume := cloud.make_volume()), "delete_on_termination": True}
    path = f"/servers/{ids()['server']}/os-volume_attachments"
    cloud.ask("post", "compute", path, {"volumeAttachment": fields})
    assert volume in update("--replace", "server", status=1)
