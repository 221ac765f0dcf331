"""The public Python API."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import hotplate
from hotplate import CheckError, Hotplate, HotplateError, OperationError
from tests.support.command import hotplate_json

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/web-cluster/test_web_cluster.py"
SMALL = """\
heat_template_version: wallaby
parameters:
  length: {type: number, default: 8}
  fail: {type: boolean, default: false}
  seconds: {type: number, default: 0}
resources:
  key: {type: OS::Heat::RandomString, properties: {length: {get_param: length}}}
  step:
    type: OS::Heat::TestResource
    properties: {fail: {get_param: fail}, wait_secs: {get_param: seconds}}
outputs:
  key: {value: {get_attr: [key, value]}}
"""
WAITING = """\
heat_template_version: wallaby
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.small
      networks: [{allocate_network: none}]
      user_data: {get_attr: [handle, curl_cli]}
  ready:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 3600, count: 2}
outputs:
  data: {value: {get_attr: [ready, data]}}
"""


@pytest.fixture
def cloud():
    with Hotplate.sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def write(tmp_path):
    def written(text, name="main.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


def test_the_public_names_are_these_and_each_is_in_the_manual():
    assert hotplate.__all__ == [
        *("Change", "CheckError", "DataLossError", "Finding", "Hotplate", "HotplateError"),
        *("OperationError", "Resource", "Stack", "StalePlanError"),
    ]
    methods = [name for name in vars(Hotplate) if not name.startswith("_")]
    assert methods == [
        "sandbox",
        "on_cloud",
        "on_stage",
        "close",
        "check",
        "plan",
        "show_plan",
        "apply",
        "up",
        "outputs",
        "down",
        "check_project",
        "plan_stage",
        "up_stage",
        "down_stage",
    ]
    page = (ROOT / "docs/library.md").read_text()
    for name in hotplate.__all__:
        assert getattr(hotplate, name).__name__ == name and f"`{name}`" in page
    assert all(f"{name}(" in page for name in methods)


def test_a_saved_plan_is_shown_and_applied_until_it_is_stale(tmp_path):
    (template := tmp_path / "main.yaml").write_text(SMALL)
    with Hotplate.sandbox() as cloud:
        changes = cloud.plan("demo", template, parameters={"length": 5}, out=tmp_path / "one")
        cloud.plan("demo", template, out=tmp_path / "other")
        template.unlink()
        assert cloud.show_plan(tmp_path / "one") == {"demo": changes}
        assert len(cloud.apply(tmp_path / "one")["demo"].outputs["key"]) == 5
        with pytest.raises(hotplate.StalePlanError):
            cloud.apply(tmp_path / "other")


def test_importing_the_package_loads_nothing_more():
    script = "import sys, hotplate; print(*(name for name in sys.modules if 'hotplate.' in name))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_the_manual_quotes_the_example_that_is_tested():
    quoted = re.search(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1]
    assert quoted in EXAMPLE.read_text()


def test_a_stack_from_its_plan_to_its_delete(cloud, write):
    template = write(SMALL)
    assert {each.action for each in cloud.plan("demo", template)} == {"create"}
    environment = write("parameters: {length: 12}", "long.yaml")
    stack = cloud.up("demo", template, environments=[environment])
    assert (stack.status, stack.resources["step"].status) == ("CREATE_COMPLETE",) * 2
    assert len(stack.outputs["key"]) == 12 and cloud.outputs("demo") == stack.outputs
    assert stack.outputs["key"] not in repr(stack)
    assert cloud.plan("demo", template, environments=[environment]) == []
    [change] = cloud.plan("demo", str(template), parameters={"length": 9})
    assert (change.address, change.action, change.because) == ("key", "replace", ["length"])
    cloud.down("demo")
    with pytest.raises(HotplateError, match="there is no stack demo"):
        cloud.outputs("demo")


def test_a_mistake_is_a_finding_and_stops_a_deployment(cloud, write):
    template = write(SMALL.replace("[key, value]", "[key, valu]"))
    [finding] = cloud.check(template)
    assert (finding.code, finding.severity, finding.line) == ("unknown-attribute", "error", 12)
    assert Path(finding.file).resolve() == template
    for method in (cloud.plan, cloud.up):
        with pytest.raises(CheckError, match=r"main.yaml:12:\d+: error") as refusal:
            method("demo", template)
        assert refusal.value.findings == [finding]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"parameters": {"fail": True}}, "CREATE_FAILED", r"step \(.*main.yaml:8:3\) failed"),
        ({"parameters": {"fail": True}, "rollback": True}, "ROLLBACK_COMPLETE", "step"),
        ({"parameters": {"seconds": 600}, "timeout": 0.2}, "CREATE_FAILED", "timed out"),
    ],
)
def test_a_failure_is_raised_with_the_stack(cloud, write, options, status, words):
    with pytest.raises(OperationError, match=words) as failure:
        cloud.up("demo", write(SMALL), **options)
    assert failure.value.stack.status == status


def test_waits_on_the_sandbox_are_answered(cloud, write):
    template = write(WAITING)
    assert cloud.up("plain", template).status == "CREATE_COMPLETE"
    told = cloud.up("told", template, signals={"read*": {"data": "hello"}})
    assert "hello" in told.outputs["data"]
    with pytest.raises(OperationError, match="no disk"):
        cloud.up("bad", template, signals={"ready": {"status": "FAILURE", "reason": "no disk"}})
    with pytest.raises(HotplateError, match="status"):
        cloud.up("garbled", template, signals={"ready": {"status": "MAYBE"}})


def test_a_sandbox_is_its_own_whatever_the_environment_says(write, monkeypatch, tmp_path):
    monkeypatch.setenv("OS_CLOUD", "production")
    monkeypatch.setenv("HOTPLATE_DATABASE_URL", "not a URL")
    with Hotplate.sandbox(tmp_path / "kept") as sandbox:
        sandbox.up("demo", write(SMALL))
    assert not Path(os.environ["HOTPLATE_HOME"]).exists()
    same_home = {"HOTPLATE_HOME": str(tmp_path / "kept"), "HOTPLATE_DATABASE_URL": ""}
    assert [each["name"] for each in hotplate_json("list", env=same_home)] == ["demo"]


def test_a_cloud_that_is_not_there_never_becomes_the_sandbox(write):
    with Hotplate.on_cloud("nowhere") as cloud, pytest.raises(HotplateError, match="nowhere"):
        cloud.up("demo", write(SMALL))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"environments": "env.yaml"}, "a list of files"),
        ({"environments": ["absent.yaml"]}, "cannot read the environment"),
        ({"parameters": {"length": object()}}, "only what JSON can"),
        ({"timeout": 0}, "more than 0"),
    ],
)
def test_a_wrong_call_is_refused_plainly(cloud, write, options, words):
    with pytest.raises(HotplateError, match=words):
        cloud.up("demo", write(SMALL), **options)
