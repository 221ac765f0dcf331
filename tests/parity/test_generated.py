"""`generate` on the lab, for objects that the `openstack` command has made."""

import shutil
import subprocess
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from hotplate.cloud.openstack import OpenStackTransport, open_cloud
from tests.contract.harness import call
from tests.support.clouds import fresh_project
from tests.support.command import hotplate
from tests.support.handmade import PUBLIC_KEY, Hand, objects_of, picture

COMMANDS = """
network create shop --description 'yes: "no" # é' --mtu 1400 --tag blue
subnet create shop --network shop --subnet-range 10.1.0.0/24 --dns-nameserver 9.9.9.9
router create edge --external-gateway public
router add subnet edge shop
router set edge --route destination=10.9.0.0/24,gateway=10.1.0.9
security group create web
security group rule create web --protocol tcp --dst-port 443 --description 'from all'
security group rule create web --remote-group web
security group rule create default --protocol icmp
keypair create {key} --public-key key.pub
server group create web --policy soft-anti-affinity
volume create data --size 1 --property kind=010
volume create root --size 1 --image cirros
port create db --network shop --fixed-ip ip-address=10.1.0.30 --allowed-address ip-address=10.1.0.99
server create web --image cirros --flavor m1.tiny --nic net-id={{shop}},v4-fixed-ip=10.1.0.20 \
  --security-group web --key-name {key} --hint group={{group}} --property on=null \
  --user-data key.pub --wait
server create db --volume root --flavor m1.tiny --port db --wait
server add volume web data
floating ip create public --port {{port}}
floating ip create public --port db
"""
# One process runs many commands, because it takes a second to start.
RUNNER = """
import shlex, sys
from openstackclient.shell import main
sys.exit(any(main(shlex.split(line)) for line in sys.stdin.read().splitlines() if line))
"""


def openstack(lab, commands):
    python = Path(shutil.which("openstack", path=lab["PATH"])).resolve().with_name("python")
    done = subprocess.run([python, "-c", RUNNER], input=commands, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@contextmanager
def logged_in(openrc):
    with pytest.MonkeyPatch.context() as patch:
        for key, value in openrc.items():
            patch.setenv(key, value)
        yield open_cloud(None)


def make_objects(lab, cloud, key, zone):
    """The lab's `openstack` has no commands for Octavia and Designate."""
    hand, commands = Hand(cloud), COMMANDS.format(key=key)
    Path("key.pub").write_text(PUBLIC_KEY)
    servers, floating = commands.index("server create"), commands.index("floating ip")
    openstack(lab, commands[:servers])
    shop = hand.find("network /networks", "shop")
    [group] = hand.call("GET compute /os-server-groups")["server_groups"]
    openstack(lab, commands[servers:floating].format(shop=shop, group=group["id"]))
    [port] = hand.call("GET network /ports?fixed_ips=ip_address=10.1.0.20")["ports"]
    openstack(lab, commands[floating:].format(port=port["id"]))
    subnet, public = hand.find("network /subnets", "shop"), hand.find("network /networks", "public")
    hand.zone(zone, hand.balancer(subnet, public))


def at_rest(cloud, id):
    path = f"GET orchestration /stacks/copy/{id}?resolve_outputs=false"
    while (stack := call(cloud, path)["stack"])["stack_status"].endswith("IN_PROGRESS"):
        time.sleep(2)
    assert stack["stack_status"].endswith("COMPLETE"), stack["stack_status_reason"]


@contextmanager
def heat_stack(cloud, parameters):
    body = {"stack_name": "copy", "template": Path("main.yaml").read_text()}
    id = call(cloud, "POST orchestration /stacks", body | {"parameters": parameters})["stack"]["id"]
    try:
        at_rest(cloud, id)
        yield
    finally:
        call(cloud, f"DELETE orchestration /stacks/copy/{id}")
        at_rest(cloud, id)


def adopt_with_no_write():
    writes, send = [], OpenStackTransport.send

    async def recording(transport, request):
        if request.method != "GET":
            writes.append(request)
        return await send(transport, request)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OpenStackTransport, "send", recording)
        hotplate("generate", ".")
        hotplate("up", "--stage", "live", "--yes")
    assert writes == []


@pytest.mark.parity
@pytest.mark.timeout(1800)
def test_objects_are_adopted_and_copied_by_hotplate_and_by_heat(lab_extras, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, other = (f"g{uuid.uuid4().hex[:8]}" for _ in range(2))
    parameters = {f"{name}_key_name": other, f"{name}_test_zone_name": f"{other}.test."}
    with ExitStack() as undo:
        first, second = (undo.enter_context(fresh_project(lab_extras, "generate")) for _ in "12")
        with logged_in(first) as cloud:
            make_objects(lab_extras, cloud, name, f"{name}.test.")
            adopt_with_no_write()
            try:
                hotplate("check", "--strict", ".")
                hotplate("drift", "--stage", "live")
                hotplate("plan", "--stage", "live", "--detailed-exitcode")
                original = picture(cloud)
            finally:
                hotplate("down", "--stage", "live", "--yes")
            assert {kind for kind, _ in objects_of(cloud)} <= {
                "security_groups",
                "security_group_rules",
            }

        with logged_in(second) as cloud:
            given = (f"-P{key}={value}" for key, value in parameters.items())
            try:
                hotplate("up", "copy", "-t", "main.yaml", "--yes", *given)
                by_hotplate = picture(cloud, **{name: other})
            finally:
                hotplate("down", "copy", "--yes")
            with heat_stack(cloud, parameters):
                by_heat = picture(cloud, **{name: other})
                skipped = hotplate("generate", "again", status=1).stderr
    assert by_hotplate == original
    assert by_heat == original
    assert "owned by the stack copy in Heat" in skipped
