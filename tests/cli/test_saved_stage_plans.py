"""`plan --out`, `show-plan` and `up --plan`, for a stage."""

import shutil

import pytest

from hotplate import Hotplate, StalePlanError
from tests.support.command import hotplate, hotplate_json, write

PROJECT = """
    [stages.dev]
    sandbox = true

    [stacks.network]
    template = "network.yaml"
    parameters = { cidr = "10.1.0.0/24" }

    [stacks.app]
    template = "app.yaml"
    parameters = { fail = false }
    inputs.network = { output = "network.network" }
    inputs.subnet = { output = "network.subnet" }
    inputs.password = { env = "PASSWORD" }
"""
NETWORK = """
    parameters: {cidr: {type: string}}
    resources:
      lan: {type: OS::Neutron::Net}
      range:
        type: OS::Neutron::Subnet
        properties: {network: {get_resource: lan}, cidr: {get_param: cidr}}
    outputs: {network: {value: {get_resource: lan}}, subnet: {value: {get_resource: range}}}
"""
APP = """
    parameters:
      network: {type: string}
      subnet: {type: string}
      password: {type: string}
      fail: {type: boolean}
    resources:
      data: {type: OS::Cinder::Volume, properties: {size: 1}}
      port:
        type: OS::Neutron::Port
        properties: {network: {get_param: network}, fixed_ips: [{subnet: {get_param: subnet}}]}
      last:
        type: OS::Heat::TestResource
        properties: {value: {get_param: password}, fail: {get_param: fail}}
    outputs: {address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}}
"""


class Project:
    def __init__(self, folder, monkeypatch):
        self.folder, self.file, self._monkeypatch = (
            folder / "checkout",
            folder / "dev.plan",
            monkeypatch,
        )
        self.folder.mkdir()
        write(self.folder, "hotplate.toml", PROJECT, None)
        write(self.folder, "network.yaml", NETWORK)
        write(self.folder, "app.yaml", APP)

    def edit(self, name, old, new):
        (self.folder / name).write_text((self.folder / name).read_text().replace(old, new))

    def run(self, command, *arguments, **options):
        with self._monkeypatch.context() as patch:
            patch.chdir(self.folder)
            return hotplate(
                command, "--stage=dev", *arguments, env={"PASSWORD": "s3cret"}, **options
            )

    def save(self, *arguments):
        return self.run("plan", "--out", self.file, *arguments).stdout

    def apply(self, *arguments, **options):
        """Outside the project, and without its variable."""
        return hotplate_json("up", "--plan", self.file, *arguments, **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)


def operations():
    return {
        each["name"]: len(hotplate_json("history", each["name"])) for each in hotplate_json("list")
    }


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_a_stage_is_shown_and_applied_from_its_plan_alone(project, format):
    for cidr in ("10.1.", "10.2."):
        project.edit("hotplate.toml", "10.1.", cidr)
        shown = project.save("--format", format)
        assert hotplate("show-plan", project.file, "--format", format).stdout == shown
        assert "s3cret" not in shown
        assert project.apply()["stacks"]["app"]["outputs"]["address"].startswith(cidr)
    assert "applied already" in project.apply(status=1)["error"]["message"]
    project.run("plan", "--detailed-exitcode", status=0)


def test_if_one_stack_is_stale_none_is_changed(project):
    project.run("up", "--yes")
    project.edit("hotplate.toml", "10.1.", "10.2.")
    project.save()
    hotplate("protect", "dev-app", "data")
    assert "stack dev-app is stale" in project.apply(status=1)["error"]["message"]
    assert operations() == {"dev-network": 1, "dev-app": 1}


def test_a_plan_to_create_is_stale_once_such_a_stack_has_come_and_gone(project):
    project.save()
    project.run("up", "--yes")
    project.run("down", "--yes")
    assert "made and deleted" in project.apply(status=1)["error"]["message"]
    project.save()
    assert project.apply()["stacks"]["app"]["status"] == "CREATE_COMPLETE"


def test_a_stack_that_is_only_read_binds_the_plan_too(project):
    project.run("up", "--yes")
    project.save("app")
    hotplate("protect", "dev-network", "lan")
    assert "stack dev-network is stale" in project.apply(status=1)["error"]["message"]


def test_a_run_from_another_checkout_that_changes_nothing_leaves_it_good(project, tmp_path):
    project.run("up", "--yes")
    other = shutil.copytree(project.folder, tmp_path / "other")
    project.edit("app.yaml", "size: 1", "size: 2")
    project.save()
    project.folder = other
    project.run("up", "--yes")
    assert project.apply()["stacks"]["app"]["status"] == "UPDATE_COMPLETE"


def test_a_second_run_passes_over_the_stacks_that_are_done(project):
    project.edit("hotplate.toml", "fail = false", "fail = true")
    project.save()
    for _ in range(2):
        stacks = project.apply(status=1)["stacks"]
        assert stacks["network"]["status"] == "CREATE_COMPLETE" and stacks["app"]["failures"]
    assert operations() == {"dev-network": 1, "dev-app": 2}


def test_declarations_travel_with_the_plan_and_a_loss_must_be_allowed(project):
    project.run("up", "--yes")
    project.edit("app.yaml", "  data: {", "  disk: {")
    project.save()
    assert "--allow-data-loss data" in project.apply(status=1)["error"]["advice"]
    project.edit(
        "hotplate.toml",
        "inputs.network",
        'moved = { data = "disk" }\nprotect = ["disk"]\ninputs.network',
    )
    before = {each["id"] for each in hotplate_json("sandbox", "list")}
    assert "data moves to disk" in project.save()
    project.apply()
    assert {each["id"] for each in hotplate_json("sandbox", "list")} == before
    assert "disk is protected" in hotplate("down", "dev-app", "--yes", status=1).stderr


def test_the_library_does_the_same(project, monkeypatch):
    monkeypatch.setenv("PASSWORD", "s3cret")
    with Hotplate.sandbox() as cloud:
        changes = cloud.plan_stage("dev", project=project.folder, out=project.file)
        shutil.rmtree(project.folder)
        assert cloud.show_plan(project.file) == changes
        assert cloud.apply(project.file)["app"].outputs["address"].startswith("10.1.")
        with pytest.raises(StalePlanError):
            cloud.apply(project.file)
