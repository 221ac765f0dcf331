"""What hotplate.toml may say of stages and stacks, and how its mistakes are reported."""

from pathlib import Path

import pytest

from hotplate.project.settings import settings_for
from tests.support.command import hotplate, hotplate_json

HEAD = '[stages.dev]\nsandbox = true\n\n[stacks.app]\ntemplate = "app.yaml"\n'


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("templte = 'x'", "has no key 'templte'"),
        ("environments = 'one.yaml'", "must be a list of strings"),
        ("environments = [\n  'a.yaml',\n  '',\n]", "environments is empty"),
        ("inputs.a = 'network.id'", "needs one source"),
        ("inputs.a = { env = 'A', file = 'a' }", "needs one source"),
        ("inputs.a = { outptu = 'a.b' }", "has no key 'outptu'"),
        ("inputs.a = { output = 'network' }", "is not STACK.OUTPUT"),
        ("ignore_changes = { a = [1] }", "must be a list of strings"),
        ("moved = { a = 1 }", "must be a table of strings"),
        ("moved = { 'web/*' = 'vm' }", "must have the same number of *"),
        ("protect = ['da*']", "must stand for a whole name"),
        ("name = '1st'", "cannot be the name of a stack"),
        ("[stacks.db]\nname = 'db'", "the stack db needs a template"),
        ("[stacks.'a.b']\ntemplate = 'app.yaml'", "cannot be a name"),
        ("[stages.dev.stacks.ap]\nname = 'x'", "there is no stack 'ap'"),
        ("[stages.prod]\nsandbox = 'yes'", "must be true or false"),
    ],
)
def test_a_mistake_is_refused_with_its_line(project, text, problem):
    project.toml(HEAD + text + "\n")
    line = 7 if text.startswith("[stages.prod]") else 6
    for command in (["plan", "--stage", "dev"], ["check", "."]):
        said = hotplate(*command, status=2).stderr
        assert f"hotplate.toml:{line}: " in said
        assert problem in said


def test_a_stage_lays_its_keys_over_the_shared_ones(project):
    project.toml("""
        [stacks.app]
        template = "app.yaml"
        environments = ["base.yaml", "stages/{stage}.yaml"]
        parameters = { size = 1, day = 2030-01-02, key = "plain" }
        inputs.network = { output = "net.id" }

        [stages.dev]
        [stages.prod.stacks.app]
        name = "shop"
        environments = ["prod.yaml"]
        parameters = { size = 3, network = "given" }
        inputs.key = { file = "keys/{stage}" }

        [stages.prod.stacks.extra]
        template = "extra.yaml"
    """)
    stages = settings_for(Path()).stages
    dev, prod = stages["dev"].stacks["app"], stages["prod"].stacks["app"]
    assert (list(stages["dev"].stacks), list(stages["prod"].stacks)) == (["app"], ["app", "extra"])
    assert (dev.name, prod.name) == ("dev-app", "shop")
    assert [Path(each).name for each in dev.environments] == ["base.yaml", "dev.yaml"]
    assert prod.environments == [str(Path("prod.yaml").absolute())]
    assert prod.parameters == {"size": 3, "day": "2030-01-02", "network": "given"}
    assert (list(dev.reads), list(prod.reads)) == (["network"], [])
    assert prod.files == {"key": str(Path("keys/prod").absolute())}


def findings(*command):
    found = hotplate_json(*command, status=None)["diagnostics"]
    return [(each["code"], each["file"], each["line"]) for each in found]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("network.network_id", "network.netwrok_id", "unknown-output"),
        ("network.network_id", "netwrok.network_id", "unknown-output"),
        ("network.network_id", "app.addresses", "cycle"),
        ('"10.30.0.0/24"', '"nonsense"', "parameter-value"),
        ('{ cidr = "10.30.0.0/24" }', '{ cidr = "10.0.0.0/8", cdir = 1 }', "unknown-parameter"),
        ('"network.yaml"', '"netwrok.yaml"', "missing-file"),
        ("stages/{stage}.yaml", "stage/dev.yaml", "missing-file"),
    ],
)
def test_check_and_up_find_a_fault_between_stacks_before_anything_is_made(shop, old, new, code):
    shop.edit("hotplate.toml", old, new)
    expected = (code, "hotplate.toml", shop.line_of(new))
    assert expected in findings("check", ".")
    assert findings("check", "--stage", "dev") == [expected]
    assert findings("up", "--stage", "dev", "--yes") == [expected]
    assert hotplate_json("list") == []


def test_check_follows_the_type_of_an_output(shop):
    shop.edit(
        "network.yaml", "outputs:\n", "outputs:\n  all: {value: {get_attr: [network, subnets]}}\n"
    )
    shop.edit("hotplate.toml", "network.subnet_id", "network.all")
    expected = [("parameter-value", "hotplate.toml", shop.line_of("network.all"))]
    assert findings("check", "hotplate.toml") == findings("plan", "--stage", "dev") == expected

    shop.edit("hotplate.toml", "network.all", "network.network_id")
    assert [each[:2] for each in findings("check", ".")] == [("wrong-id", "app-server.yaml")]


@pytest.mark.parametrize("value", [None, ""])
def test_a_variable_is_needed_only_by_its_own_stack(shop, monkeypatch, value):
    monkeypatch.delenv("DB_PASSWORD") if value is None else monkeypatch.setenv("DB_PASSWORD", value)
    expected = [("missing-parameter", "hotplate.toml", shop.line_of("inputs.db_password"))]
    assert findings("up", "--stage", "dev", "--yes") == expected
    assert hotplate_json("list") == []
    hotplate("up", "--stage", "dev", "network", "--yes")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_may_be_saved_as_on_windows_and_used_from_below(shop, monkeypatch, encoding):
    expected = hotplate_json("plan", "--stage", "dev")
    file = Path("hotplate.toml")
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    monkeypatch.chdir("stages")
    assert hotplate_json("plan", "--stage", "dev") == expected
