"""An export deploys the same stack again, and holds no secret unless it is asked to."""

import json

import pytest
import yaml

from hotplate.app.export import export
from hotplate.language.bundle import Bundle
from tests.support.command import EXAMPLE, hotplate, hotplate_json, up, write
from tests.support.trees import VERSION, define
from tests.support.world import World

ROOT = """
    # A comment, which an export keeps where it can.
    parameters:
      size: {type: number, default: 1}
      password: {type: string, hidden: true}
    resources:
      box: {type: My::Box, properties: {word: {get_param: password}}}
      same_name: {type: main.yaml}
      amount: {type: OS::Heat::Value, properties: {value: {get_param: size}}}
"""
BOX = """
    parameters:
      word: {type: string}
      token: {type: string, hidden: true, default: default-s3cret}
      colour: {type: string, default: red}
    resources:
      script: {type: OS::Heat::SoftwareConfig, properties: {config: {get_file: boot.sh}}}
      values:
        type: OS::Heat::Value
        properties: {value: [{get_param: word}, {get_param: token}, {get_param: colour}, "0755"]}
      server:
        type: OS::Nova::Server
        properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}],
                     admin_pass: written-s3cret}
"""


@pytest.fixture
def deployed(tmp_path):
    """A root that is not called main.yaml, with a template of that name and a library beside it."""
    for name in (".git", "app", "lib"):
        (tmp_path / name).mkdir()
    root = write(tmp_path / "app", "shop.yaml", ROOT)
    write(tmp_path / "app", "main.yaml", "resources: {a: {type: OS::Heat::None}}")
    write(tmp_path / "lib", "box.yaml", BOX)
    (tmp_path / "lib/boot.sh").write_bytes(b"echo \xc3\xa9\r\n")
    one = write(tmp_path, "one.yaml", "resource_registry: {My::Box: lib/box.yaml}", None)
    two = write(tmp_path, "two.yaml", "parameter_defaults: {colour: 'no'}", None)
    up(root, "-e", one, "-e", two, "-P", "password=given-s3cret", "-P", "size=2")
    return tmp_path / "out"


def plan(folder, **options):
    inputs = "-t", folder / "main.yaml", "-e", folder / "environment.yaml"
    return hotplate_json("plan", "demo", *inputs, **options)


def texts(folder):
    return "".join(each.read_text() for each in folder.rglob("*") if each.is_file())


def test_with_its_secrets_an_export_plans_no_change(deployed):
    hotplate("export", "demo", deployed, "--secrets")
    assert plan(deployed)["changes"] == []
    assert (deployed / "environment.yaml").stat().st_mode & 0o077 == 0


def test_secrets_are_left_out_and_their_absence_stops_a_deploy(deployed):
    report = hotplate_json("export", "demo", deployed)
    assert "s3cret" not in texts(deployed) and len(report["left_out"]) == 3
    environment = yaml.safe_load((deployed / "environment.yaml").read_text())
    assert environment["parameters"] == {"size": "2"}
    assert "password" in json.dumps(plan(deployed, status=1)["diagnostics"])


def test_files_that_need_no_change_come_back_as_they_were(tmp_path):
    up(EXAMPLE.parent.parent / "tutorial/main.yaml")
    hotplate("export", "demo", tmp_path)
    assert (tmp_path / "main.yaml").read_text() == (
        EXAMPLE.parent.parent / "tutorial/main.yaml"
    ).read_text()
    assert plan(tmp_path)["changes"] == []


def test_an_earlier_revision_is_exported_and_nothing_is_overwritten(deployed):
    hotplate("up", "demo", "--existing", "-P", "size=3", "--yes")
    hotplate("export", "demo", deployed, "--revision", 1, "--secrets")
    assert [each["address"] for each in plan(deployed)["changes"]] == ["amount"]
    assert "not an empty folder" in hotplate("export", "demo", deployed, status=2).stderr
    assert (
        "no revision 9"
        in hotplate("export", "demo", deployed / "x", "--revision=9", status=1).stderr
    )


def test_whatever_names_a_client_gave_its_files_they_stay_inside_the_folder(tmp_path):
    names = [
        "../../up",
        "/root-level",
        "file:///a/b",
        "environment.yaml",
        "a",
        "a/b",
        ".git/config",
        "..",
    ]
    values = {
        f"r{n}": define("OS::Heat::Value", value={"get_file": e}) for n, e in enumerate(names)
    }
    files = {name: f"text {n}" for n, name in enumerate(names)}
    files["<root>"] = json.dumps({**VERSION, "resources": values})
    world, folder = World(tmp_path / "home"), tmp_path / "deep/down/out"
    world.deploy(Bundle("<root>", files))
    export(world.engine, world.stack(), 1, folder, secrets=True)
    written = [each for each in (tmp_path / "deep").rglob("*") if each.is_file()]
    assert len(written) == len(names) + 2 and all(each.is_relative_to(folder) for each in written)
    assert world.plan(folder / "main.yaml", environments=[folder / "environment.yaml"]) == {}
