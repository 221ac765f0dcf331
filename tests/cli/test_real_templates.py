"""The founding cases, the workloads and public templates, through the command, on both clouds."""

import asyncio
import os
import shutil
import uuid
from pathlib import Path

import pytest

from hotplate.cloud.client import Cloud
from hotplate.drivers.lookup import KINDS
from tests.support.clouds import lab_cloud
from tests.support.command import FOUNDING, ROOT, hotplate, hotplate_json, ids, up, write
from tests.support.public_templates import PUBLIC_TEMPLATES

KIND_OF = {
    "OS::Cinder::Volume": "cinder.volume",
    "OS::Neutron::FloatingIP": "neutron.floatingip",
    "OS::Neutron::Net": "neutron.network",
    "OS::Neutron::Port": "neutron.port",
    "OS::Neutron::Router": "neutron.router",
    "OS::Neutron::SecurityGroup": "neutron.security_group",
    "OS::Neutron::Subnet": "neutron.subnet",
    "OS::Nova::Server": "nova.server",
}


class Target:
    """One stack on one cloud."""

    def __init__(self, flags, transport=None):
        self.name, self.flags, self.transport = f"t{uuid.uuid4().hex[:10]}", flags, transport
        self.made = set()

    def up(self, template, *args, status=0):
        command = ("up", self.name, "-t", template, *self.flags, "--yes", *args)
        report = hotplate_json(*command, status=status)
        for each in hotplate_json("resources", self.name):
            if each["type"] in KIND_OF and each["id"]:
                self.made.add((KIND_OF[each["type"]], each["id"]))
        return report

    def down(self):
        assert hotplate_json("down", self.name, "--yes")["status"] == "DELETE_COMPLETE"
        assert self.name not in [each["name"] for each in hotplate_json("list")]
        assert self.leftovers() == []

    def leftovers(self):
        if self.transport is None:
            return [each for each in hotplate_json("sandbox", "list") if each["name"] != "key"]
        return asyncio.run(self._in_the_lab(Cloud(self.transport)))

    async def _in_the_lab(self, cloud):
        """Others share the lab, so this looks for our objects and the ports that they had."""
        found = [await cloud.fetch(KINDS[kind].collection, id) for kind, id in self.made]
        for _, id in self.made:
            found += await cloud.search(KINDS["neutron.port"].collection, {"device_id": id})
        return [each for each in found if each]


@pytest.fixture(params=["sandbox", pytest.param("lab", marks=pytest.mark.lab)])
def target(request, monkeypatch):
    if request.param == "sandbox":
        yield Target(["--sandbox"])
    else:
        lab = request.getfixturevalue("lab")
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", lab["OS_CLIENT_CONFIG_FILE"])
        yield Target(["--os-cloud", "demo"], lab_cloud(lab))
        for stack in reversed(hotplate_json("list")):
            hotplate("down", stack["name"], "--yes")


def test_a_member_of_a_group_feeds_a_nested_stack(target):
    report = target.up(FOUNDING / "group-attribute/good.yaml")
    assert report["outputs"]["joined"] == ["join 192.0.2.17"] * 2
    target.down()


def test_a_list_for_a_string_stops_up_before_anything_is_made():
    found = up(FOUNDING / "group-attribute/bad.yaml", status=1)["diagnostics"][0]
    assert (found["severity"], found["line"]) == ("error", 16)
    assert "resource.0.ip" in found["message"] + found["help"]
    assert hotplate_json("list") == []


def test_retired_names_deploy_and_their_rewrite_changes_nothing(target, tmp_path):
    case = shutil.copytree(FOUNDING / "retired-properties", tmp_path / "case")
    inputs = [case / "main.yaml", "-e", case / "env.yaml"]
    addresses = target.up(*inputs)["outputs"]["addresses"]
    assert len({*addresses} - {None}) == 2
    hotplate("check", *inputs, "--fix")
    assert "network_id" not in (case / "endpoint.yaml").read_text()
    assert hotplate_json("plan", target.name, "-t", *inputs)["changes"] == []
    target.down()


@pytest.mark.parametrize("way_out", ["new.yaml", "old.yaml", "rollback", "down"])
def test_every_way_out_of_a_failed_upgrade_works(target, way_out):
    case = FOUNDING / "failed-upgrade"
    password = target.up(case / "old.yaml")["outputs"]["password"]
    assert target.up(case / "new.yaml", "-P", "fail=true", status=1)["status"] == "UPDATE_FAILED"
    if way_out != "down":
        if way_out == "rollback":
            report = hotplate_json("rollback", target.name, "--yes")
        else:
            report = target.up(case / way_out)
        services = "api,db,hypervisor" if way_out == "new.yaml" else "api,db"
        assert report["outputs"] == {"password": password, "enabled_services": services}
    target.down()


@pytest.mark.parametrize("workload", ["single", "chain", "group", "nested", "cloud"])
def test_an_unchanged_update_of_a_workload_calls_no_cloud(workload):
    target, template = Target(["--sandbox"]), ROOT / f"benchmarks/workloads/{workload}.yaml"
    created = target.up(template)
    before, events = ids(target.name), hotplate_json("events", target.name)
    home = Path(os.environ["HOTPLATE_HOME"])
    hotplate("sandbox", "list")
    saved = (home / "sandbox.db").read_bytes()
    (home / "sandbox.db").write_text("Any call to this cloud fails.")
    hotplate("sandbox", "list", status=1)

    updated = hotplate_json("up", target.name, "-t", template)  # with no --yes: nothing to ask

    assert (updated["status"], updated["outputs"]) == ("UPDATE_COMPLETE", created["outputs"])
    assert not updated["output_errors"]
    assert ids(target.name) == before
    assert [each["address"] for each in hotplate_json("events", target.name)[len(events) :]] == [
        ""
    ] * 2
    (home / "sandbox.db").write_bytes(saved)
    target.down()


@pytest.mark.parametrize("template", PUBLIC_TEMPLATES)
def test_a_public_template_deploys_unchanged_and_leaves_nothing(template, target, corpus, tmp_path):
    key = "key" if target.transport is None else f"{target.name}-key"
    text = f"resources: {{key: {{type: OS::Nova::KeyPair, properties: {{name: {key}}}}}}}"
    hotplate("up", "keys", "-t", write(tmp_path, "key.yaml", text), *target.flags, "--yes")
    arguments = [f"-P{each.format(key=key)}" for each in PUBLIC_TEMPLATES[template]]
    report = target.up(corpus / "heat-templates/hot" / template, *arguments)
    assert report["status"] == "CREATE_COMPLETE"
    assert report["outputs"] and all(report["outputs"].values())
    assert bool(target.leftovers()) == bool(arguments)  # so the search for them can find some
    target.down()
