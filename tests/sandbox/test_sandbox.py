import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import AccessError, BadRequest, Conflict, NotFound
from hotplate.drivers.lookup import NoSuchObject, resolve
from hotplate.drivers.quota import headroom
from hotplate.sandbox import open_sandbox
from tests.contract.harness import call
from tests.support.virtual_time import now, run_in_virtual_time

MAKE_PORTS = """
import sys
from pathlib import Path
from hotplate.cloud.transport import Request
from hotplate.sandbox import open_sandbox

sandbox = open_sandbox(Path(sys.argv[1]))
listed = sandbox.handle(Request("network", "GET", "/networks", {"name": "private"}))
port = {"network_id": listed.body["networks"][0]["id"]}
for _ in range(int(sys.argv[2])):
    assert sandbox.handle(Request("network", "POST", "/ports", json={"port": port})).status == 201
    print(flush=True)
"""


def look_up(sandbox, kind, name):
    return asyncio.run(resolve(Cloud(sandbox), kind, name))


def make_network(sandbox, name="mine"):
    return call(sandbox, "POST network /networks", {"network": {"name": name}})["network"]["id"]


def addresses(sandbox):
    ports = call(sandbox, "GET network /ports", params={"device_owner": ""})["ports"]
    return [port["fixed_ips"][0]["ip_address"] for port in ports]


def test_it_lists_only_what_was_made_and_keeps_it(tmp_path):
    assert open_sandbox(tmp_path).objects() == []
    id = make_network(open_sandbox(tmp_path))
    assert open_sandbox(tmp_path).objects() == [("network", id, "mine")]


def test_projects_share_only_the_public_network(tmp_path):
    ours, theirs = (open_sandbox(tmp_path, project_id=name) for name in ("ours", "theirs"))
    with pytest.raises(NotFound):
        call(theirs, f"GET network /networks/{make_network(ours)}")
    assert theirs.objects() == []
    for name, shared in (("public", True), ("private", False)):
        ids = {look_up(each, "neutron.network", name) for each in (ours, theirs)}
        assert (len(ids) == 1) is shared


def test_a_foreign_network_is_accepted_with_one_note(tmp_path):
    sandbox = open_sandbox(tmp_path)
    outside = look_up(sandbox, "neutron.network", "ext/net 1")
    assert look_up(sandbox, "neutron.network", "ext/net 1") == outside
    assert sandbox.take_notes() == ["accepted unknown network 'ext/net 1'"]
    assert (sandbox.take_notes(), sandbox.objects()) == ([], [])
    call(sandbox, "POST network /floatingips", {"floatingip": {"floating_network_id": outside}})


def test_a_real_object_takes_its_name_from_a_stand_in(tmp_path):
    sandbox = open_sandbox(tmp_path)
    look_up(sandbox, "neutron.network", "mine")
    id = make_network(sandbox)
    assert look_up(sandbox, "neutron.network", "mine") == id


def test_a_deleted_object_gets_no_stand_in(tmp_path):
    sandbox = open_sandbox(tmp_path)
    id = make_network(sandbox)
    call(sandbox, f"DELETE network /networks/{id}")
    with pytest.raises(NoSuchObject):
        look_up(sandbox, "neutron.network", id)


def test_a_quota_is_reported_and_enforced(tmp_path):
    sandbox = open_sandbox(tmp_path)
    call(sandbox, "PUT network /quotas/sandbox", {"quota": {"network": 2}})
    make_network(sandbox)
    keys = ["network.network", "network.port"]
    assert asyncio.run(headroom(Cloud(sandbox), keys)) == {"network.network": (2, 2)}
    with pytest.raises(Conflict, match="Quota exceeded"):
        make_network(sandbox)


def test_a_pool_must_speak_a_protocol_that_suits_its_listener(tmp_path):
    sandbox = open_sandbox(tmp_path)

    def make(kind, **fields):
        return call(sandbox, f"POST load-balancer /lbaas/{kind}s", {kind: fields})[kind]["id"]

    def settled():
        return call(sandbox, f"GET load-balancer /lbaas/loadbalancers/{balancer}")

    [subnet] = call(sandbox, "GET network /subnets", params={"name": "private-subnet"})["subnets"]
    balancer = make("loadbalancer", vip_subnet_id=subnet["id"])
    settled()
    listener = make("listener", loadbalancer_id=balancer, protocol="HTTP", protocol_port=80)
    settled()
    with pytest.raises(BadRequest, match="protocol TCP cannot serve"):
        make("pool", listener_id=listener, protocol="TCP", lb_algorithm="ROUND_ROBIN")
    make("pool", listener_id=listener, protocol="PROXY", lb_algorithm="ROUND_ROBIN")


def test_latency_falls_half_before_the_effect_and_half_after(tmp_path):
    sandbox = open_sandbox(tmp_path, latency=2)

    async def scenario():
        making = asyncio.create_task(Cloud(sandbox).post("network", "/networks", {"network": {}}))
        await asyncio.sleep(0.9)
        before = len(sandbox.objects())
        await asyncio.sleep(0.2)
        after = len(sandbox.objects())
        await making
        return before, after, now()

    assert run_in_virtual_time(scenario()) == (0, 1, 2)


def test_threads_and_processes_never_get_the_same_address(tmp_path):
    command = [sys.executable, "-c", MAKE_PORTS, tmp_path, "40"]
    others = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    sandbox = open_sandbox(tmp_path)
    port = {"port": {"network_id": look_up(sandbox, "neutron.network", "private")}}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: call(sandbox, "POST network /ports", port), range(120)))
    assert [other.wait() for other in others] == [0, 0]
    assert len(set(addresses(sandbox))) == 200


def test_a_killed_process_loses_nothing_that_was_answered(tmp_path):
    command = [sys.executable, "-c", MAKE_PORTS, tmp_path, "60000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        answered = len(process.stdout.read(50))
        process.kill()
        answered += len(process.stdout.read())
    assert len(set(addresses(open_sandbox(tmp_path)))) in (answered, answered + 1)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "sandbox.db").write_text("no database " * 100)
    with pytest.raises(AccessError, match=r"sandbox\.db"):
        open_sandbox(tmp_path).objects()
