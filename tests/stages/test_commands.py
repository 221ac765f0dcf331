"""plan, up and down of a whole stage, and what binds the stacks that read each other."""

import signal
import socket
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from hotplate import cli
from hotplate.app import Workspace
from hotplate.cloud.transport import Request
from tests.secrets.oracle import text_in
from tests.stages.conftest import PASSWORD
from tests.support.command import hotplate, hotplate_json, spawn, until

DEV = "--stage", "dev"
NODE = """
    parameters:
      given: {type: string, default: ""}
      own: {type: string, default: ""}
      fail: {type: boolean, default: false}
      seconds: {type: number, default: 0}
    resources:
      node:
        type: OS::Heat::TestResource
        properties:
          value: {list_join: ["", [{get_param: given}, {get_param: own}]]}
          fail: {get_param: fail}
          action_wait_secs: {create: {get_param: seconds}}
    outputs:
      value: {value: {get_attr: [node, output]}}
"""


def up(*args, **options):
    return hotplate_json("up", *DEV, "--yes", *args, **options)["stacks"]


def statuses():
    return {each["name"]: each["status"] for each in hotplate_json("list")}


@pytest.fixture
def chain(project):
    """a, then b, then c; and x beside them."""
    project.template("node.yaml", NODE)
    project.toml("""
        [stages.dev]
        sandbox = true

        [stacks.c]
        template = "node.yaml"
        parameters = { own = "c" }
        inputs.given = { output = "b.value" }

        [stacks.b]
        template = "node.yaml"
        parameters = { own = "b" }
        inputs.given = { output = "a.value" }

        [stacks.a]
        template = "node.yaml"
        parameters = { own = "a" }

        [stacks.x]
        template = "node.yaml"
        parameters = { own = "x" }
    """)
    return project


def test_stacks_run_in_order_and_other_commands_find_them_by_key(chain):
    assert up()["c"]["outputs"] == {"value": "abc"}
    assert hotplate("outputs", *DEV, "b", "value").stdout == "ab\n"
    assert hotplate_json("show", "c", *DEV)["name"] == "dev-c"
    assert len(hotplate_json("history", *DEV, "a")) == 1
    assert "node" in hotplate("graph", *DEV, "a").stdout
    assert "has no stack 'z'" in hotplate("show", *DEV, "z", status=2).stderr
    assert "has no stage 'prod'" in hotplate("show", "--stage", "prod", "a", status=2).stderr


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        (["up", *DEV, "-P", "own=1"], "from hotplate.toml"),
        (["up", *DEV, "--os-cloud", "other"], "is on the sandbox"),
        (["plan", *DEV, "--replace", "node"], "KEY:ADDRESS"),
        (["down", "a", "b"], "more than one STACK"),
        (["down"], "Missing argument"),
        (["up", *DEV], "no terminal to ask on"),
    ],
)
def test_a_wrong_call_changes_nothing(chain, args, problem):
    assert problem in hotplate(*args, status=2).stderr
    assert statuses() == {}


def test_a_failure_holds_up_only_its_readers_and_the_next_run_carries_on(chain):
    chain.edit("hotplate.toml", 'own = "b"', 'own = "b", fail = true')
    ended = up(status=1)
    assert {key: each["status"] for key, each in ended.items()} == {
        "a": "CREATE_COMPLETE",
        "b": "CREATE_FAILED",
        "c": "NOT_STARTED",
        "x": "CREATE_COMPLETE",
    }
    assert "waits for b" in ended["c"]["error"]["message"]
    chain.edit("hotplate.toml", ", fail = true", "")
    again = up()
    assert (again["a"]["id"], again["c"]["outputs"]) == (ended["a"]["id"], {"value": "abc"})


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_stacks_run_side_by_side_and_a_run_that_is_stopped_is_carried_on(chain, number):
    for key in "bx":
        chain.edit("hotplate.toml", f'own = "{key}"', f'own = "{key}", seconds = 600')
    with spawn("up", *DEV, "--yes") as process:
        busy = {"dev-b": "CREATE_IN_PROGRESS", "dev-x": "CREATE_IN_PROGRESS"}
        try:
            until(lambda: statuses() == {"dev-a": "CREATE_COMPLETE", **busy})
        finally:
            process.send_signal(number)
        process.communicate()
    assert "dev-c" not in statuses()
    chain.edit("hotplate.toml", "seconds = 600", "seconds = 0")
    assert up()["c"]["outputs"] == {"value": "abc"}


def test_some_stacks_alone_read_what_is_stored(chain):
    assert "a is not deployed" in hotplate("up", *DEV, "b", "--yes", status=1).stderr
    up()
    chain.edit("hotplate.toml", 'own = "a"', 'own = "A"')
    assert up("b")["b"]["outputs"] == {"value": "ab"}
    assert "b reads an output that changes" in hotplate("plan", *DEV, "a").stdout


def test_the_chain_of_causes_crosses_stacks(shop):
    up()
    shop.edit("hotplate.toml", "10.30.0.0/24", "10.31.0.0/24")
    assert (
        "why: parameter network:cidr -> cidr -> replace network:subnet -> "
        "output network.subnet_id -> parameter subnet -> fixed_ips -> update web/0/port"
    ) in hotplate("plan", *DEV).stdout


def test_an_attribute_that_other_resources_change_is_not_taken_for_known(shop):
    subnets = "outputs:\n  subnets: {value: {get_attr: [network, subnets]}}\n"
    shop.edit("network.yaml", "outputs:\n", subnets)
    shop.template("watch.yaml", """
        parameters: {subnets: {type: json}}
        resources: {seen: {type: OS::Heat::Value, properties: {value: {get_param: subnets}}}}
        outputs: {seen: {value: {get_attr: [seen, value]}}}
    """)  # fmt: skip
    with Path("hotplate.toml").open("a") as file:
        file.write(
            '[stacks.watch]\ntemplate = "watch.yaml"\ninputs.subnets.output = "network.subnets"'
        )
    up("network", "watch")
    properties = "{network: {get_resource: network}, cidr: 10.9.0.0/24}"
    second = f"{{type: OS::Neutron::Subnet, properties: {properties}}}"
    shop.edit("network.yaml", "resources:\n", f"resources:\n  second: {second}\n")
    [change] = hotplate_json("plan", *DEV, "network", "watch")["stacks"]["watch"]["changes"]
    assert (change["address"], change["certain"]) == ("seen", False)
    assert len(up("network", "watch")["watch"]["outputs"]["seen"]) == 2


def test_a_name_that_an_earlier_stack_makes_is_not_looked_up(project):
    project.template("key.yaml", """
        resources: {key: {type: OS::Nova::KeyPair, properties: {name: deploy}}}
        outputs: {name: {value: {get_resource: key}}}
    """)  # fmt: skip
    project.template("server.yaml", """
        parameters: {key: {type: string, immutable: true}}
        resources:
          server:
            type: OS::Nova::Server
            properties: {image: cirros, flavor: m1.tiny, key_name: {get_param: key}}
    """)  # fmt: skip
    project.toml("""
        stages.dev.sandbox = true
        stacks.key.template = "key.yaml"
        stacks.server = { template = "server.yaml", inputs.key.output = "key.name" }
    """)
    assert up()["server"]["status"] == "CREATE_COMPLETE"


def test_old_objects_stay_until_their_readers_have_moved_and_no_rollback_takes_the_new(shop):
    old = up()["network"]["outputs"]["subnet_id"]
    shop.edit("hotplate.toml", "10.30.0.0/24", "10.31.0.0/24")
    failing = "resources:\n  broken: {type: OS::Heat::TestResource, properties: {fail: true}}\n"
    shop.edit("app.yaml", "resources:\n", failing)
    ended = up("--rollback", status=1)
    assert (ended["app"]["status"], ended["network"]["status"]) == (
        "ROLLBACK_COMPLETE",
        "UPDATE_FAILED",
    )
    assert "app may still use" in ended["network"]["reason"]
    rows = hotplate_json("resources", *DEV, "network")
    assert [row["address"] for row in rows if not row["current"]] == ["subnet", "uplink"]
    shop.edit("app.yaml", failing, "resources:\n")
    assert up()["app"]["outputs"]["addresses"][0].startswith("10.31.")
    assert old not in hotplate("resources", *DEV, "network").stdout


@pytest.mark.parametrize("killed", [False, True])
def test_a_cancel_does_not_roll_back_what_a_reader_has_moved_to(shop, killed):
    up()
    shop.edit("hotplate.toml", "10.30.0.0/24", "10.31.0.0/24")
    waits = "properties: {action_wait_secs: {create: 600}}"
    slow = f"  slow: {{type: OS::Heat::TestResource, depends_on: web, {waits}}}\n"
    shop.edit("app.yaml", "resources:\n", f"resources:\n{slow}")
    with spawn("up", *DEV, "--yes") as process:
        try:
            until(lambda: "slow" in hotplate("resources", *DEV, "app").stdout)
            before = hotplate_json("sandbox", "list")
            if killed:
                process.kill()
                process.wait()
            ended = hotplate_json("cancel", *DEV, "network", "--rollback", status=1)
        finally:
            process.kill()
        process.communicate()
    assert ended["status"] == "UPDATE_FAILED" and "It is not rolled back" in ended["reason"]
    assert hotplate_json("sandbox", "list") == before
    shop.edit("app.yaml", slow, "")
    assert up()["app"]["outputs"]["addresses"][0].startswith("10.31.")


def test_an_object_that_a_reader_uses_is_replaced_on_request(shop):
    old = up()["network"]["outputs"]["network_id"]
    assert "uses it" in hotplate("plan", *DEV, "network", "--replace", "network", status=1).stderr
    new = up("--replace", "network:network")["network"]["outputs"]["network_id"]
    assert new != old and old not in hotplate("sandbox", "list").stdout


def test_a_plan_reports_the_errors_of_every_stack(chain):
    for key in "acx":
        chain.template(f"{key}.yaml", NODE.replace("get_param: own", f"get_param: no_{key}"))
        old = f'template = "node.yaml"\nparameters = {{ own = "{key}" }}'
        chain.edit("hotplate.toml", old, old.replace("node", key))
    said = hotplate("plan", *DEV, status=1).stderr
    assert "3 errors" in said
    for key in "acx":
        assert f"--> {key}.yaml:" in said and f"get_param: no_{key}" in said


def test_two_stacks_do_not_adopt_one_object(project):
    volume = (
        "resources: {v: {type: OS::Cinder::Volume, deletion_policy: Retain, properties: {size: 1}}}"
    )
    project.template("volume.yaml", volume)
    hotplate("up", "old", "-t", "volume.yaml", "--sandbox", "--yes")
    [made] = hotplate_json("resources", "old")
    hotplate("down", "old", "--yes")
    project.toml(f"""
        stages.dev.sandbox = true
        stacks.a = {{ template = "volume.yaml", adopt.v = "{made["id"]}" }}
        stacks.b = {{ template = "volume.yaml", adopt.v = "{made["id"]}" }}
    """)
    said = hotplate("plan", *DEV, status=1).stderr
    assert "hotplate.toml:3" in said and "cannot be both v of a and v of b" in said


def test_a_new_output_or_link_is_a_change_though_no_value_changes(chain):
    link, value = 'inputs.given = { output = "a.value" }', 'parameters.given = "a"'
    chain.edit("hotplate.toml", 'parameters = { own = "b" }', 'parameters.own = "b"')
    up()
    for file, old, new, line in (
        ("hotplate.toml", link, value, "The input given changes."),
        ("hotplate.toml", value, link, "The input given changes."),
        ("node.yaml", "outputs:", "outputs:\n  more: {value: 1}", "The output more changes."),
    ):
        hotplate("plan", *DEV, "--out", "earlier.plan")
        chain.edit(file, old, new)
        assert line in hotplate("plan", *DEV, "--detailed-exitcode", status=3).stdout
        up()
        hotplate("plan", *DEV, "--detailed-exitcode", status=0)
        if file == "hotplate.toml":  # that plan would put the link back as it was
            assert "stale" in hotplate("up", "--plan", "earlier.plan", status=1).stderr


def test_history_tells_of_an_edit_to_the_project_that_is_not_committed(chain):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)
    up("x")
    chain.edit("hotplate.toml", 'own = "x"', 'own = "y"')
    up("x")
    assert [each["uncommitted"] for each in hotplate_json("history", *DEV, "x")] == [False, True]


def test_what_a_reader_uses_is_not_deleted_from_under_it(shop):
    up()
    history = hotplate_json("history", *DEV, "network")
    uses = "subnet would be deleted, and web/0/port of stack dev-app uses it"
    alone = "up", "dev-network", "--existing", "-P", "cidr=10.31.0.0/24", "--yes"
    assert uses in hotplate(*alone, status=1).stderr
    shop.edit("hotplate.toml", "10.30.0.0/24", "10.31.0.0/24")
    assert uses in hotplate("plan", *DEV, "network", status=1).stderr
    shop.edit("hotplate.toml", "10.31.0.0/24", "10.30.0.0/23")
    assert "does not overlap" in hotplate("up", *DEV, "--yes", status=1).stderr
    assert hotplate_json("history", *DEV, "network") == history


def test_a_subnet_is_not_replaced_under_a_port_that_would_not_follow(shop):
    fixed = "      fixed_ips:\n        - subnet: {get_param: subnet}\n"
    shop.edit("app-server.yaml", fixed, "")
    up()
    shop.edit("hotplate.toml", "10.30.0.0/24", "10.31.0.0/24")
    assert "web/0/port of stack dev-app uses it" in hotplate("plan", *DEV, status=1).stderr
    shop.edit("app-server.yaml", "\n  setup:", f"{fixed}\n  setup:")
    assert up()["app"]["outputs"]["addresses"][0].startswith("10.31.")


def test_stacks_share_one_address_for_their_signals(project):
    project.template("handle.yaml", "resources: {handle: {type: OS::Heat::WaitConditionHandle}}")
    project.toml("""
        stages.dev.sandbox = true
        stacks.a.template = "handle.yaml"
        stacks.b.template = "handle.yaml"
    """)
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    assert "cannot listen" not in hotplate("up", *DEV, "--yes", "--signal-url", url).stderr


def test_a_stack_that_is_read_is_not_deleted_and_keeps_that_output(chain):
    up()
    chain.template("bare.yaml", NODE.partition("    outputs:")[0])
    chain.template("null.yaml", NODE.replace("value: {value:", "value: {condition: false, value:"))
    for command in (
        ["down", *DEV, "a"],
        ["down", "dev-a"],
        ["up", "dev-a", "-t", "bare.yaml"],
        ["up", "dev-a", "-t", "null.yaml"],
    ):
        said = hotplate(*command, "--yes", status=1).stderr
        assert "stack dev-b reads its output value" in said
    assert set(statuses().values()) == {"CREATE_COMPLETE"}
    Path("node.yaml").unlink()
    hotplate("down", *DEV, "a", "b", "c", "--yes")
    assert list(statuses()) == ["dev-x"]
    assert hotplate_json("down", *DEV, "--yes")["stacks"]["a"]["status"] == "DELETE_COMPLETE"


def test_a_link_ends_only_when_an_update_without_it_has_completed(chain):
    up()
    chain.edit("hotplate.toml", 'inputs.given = { output = "a.value" }', "")
    chain.edit("hotplate.toml", 'own = "b"', 'own = "b", fail = true')
    up("b", status=1)
    hotplate("down", "dev-a", "--yes", status=1)
    chain.edit("hotplate.toml", ", fail = true", "")
    up("b")
    hotplate("down", "dev-a", "--yes")


def test_an_output_is_renamed_together_with_its_readers(shop):
    up()
    shop.edit("network.yaml", "  subnet_id:", "  subnet:")
    shop.edit("hotplate.toml", "network.subnet_id", "network.subnet")
    assert "reads its output subnet_id" in hotplate("plan", *DEV, "network", status=1).stderr
    assert "subnet" in up()["network"]["outputs"]


def test_a_rename_is_advised_as_an_entry_of_moved(shop):
    up()
    shop.edit("app.yaml", "  uploads:", "  files:")
    entry, shown = '"uploads" = "files"', hotplate("plan", *DEV).stdout
    assert f"`moved` in hotplate.toml:\n  {entry}\n" in shown
    shop.edit("hotplate.toml", "[stacks.app]\n", f"[stacks.app]\nmoved = {{ {entry} }}\n")
    assert "uploads moves to files" in hotplate("plan", *DEV).stdout


def test_a_loss_in_any_stack_stops_them_all(shop):
    up()
    shop.edit("hotplate.toml", "10.30.0.0/24", "10.31.0.0/24")
    shop.edit("app.yaml", "  uploads:", "  files:")
    for allowed in ([], ["--allow-data-loss", "network:uploads"]):
        said = hotplate("up", *DEV, "--yes", *allowed, status=1).stderr
        assert "uploads of app would be deleted" in said
        assert "--allow-data-loss uploads" in said
    assert set(statuses().values()) == {"CREATE_COMPLETE"}
    up("--allow-data-loss", "app:uploads")


def test_a_stack_that_leaves_the_file_is_reported_and_stays(chain, tmp_path, monkeypatch):
    up()
    chain.edit("hotplate.toml", "[stacks.x]", "[stacks.y]")
    assert "Stack dev-x is no longer in hotplate.toml" in hotplate("plan", *DEV).stdout
    for command in (["plan"], ["up", "--yes"], ["drift"]):
        assert hotplate_json(*command, *DEV)["left"] == [{"name": "dev-x", "key": "x"}]

    with monkeypatch.context() as elsewhere:  # another project, with the same state
        (tmp_path / "other").mkdir()
        elsewhere.chdir(tmp_path / "other")
        chain.toml('stages.dev.sandbox = true\nstacks.z.template = "../node.yaml"')
        assert "left" not in hotplate_json("up", *DEV, "--yes")
        assert "left" not in hotplate_json("down", *DEV, "--yes")

    hotplate("down", *DEV, "--yes")
    assert [each["name"] for each in hotplate_json("list", *DEV)] == ["dev-x"]
    hotplate("down", *DEV, "x", "--yes")
    assert statuses() == {}


def test_two_stages_do_not_share_a_stack(chain):
    chain.edit(
        "hotplate.toml", "[stacks.x]", '[stages.test]\nsandbox = true\n[stacks.x]\nname = "one"'
    )
    up("x")
    for command in ("up", "down"):
        said = hotplate(command, "--stage", "test", "--yes", status=1).stderr
        assert "stack one belongs to the stage dev" in said


def test_a_plan_says_that_it_destroys_what_another_folder_has_deployed(project, monkeypatch):
    home = Path.cwd()
    for folder in ("first", "second"):
        (home / folder).mkdir()
        monkeypatch.chdir(home / folder)
        project.template("main.yaml", f"resources: {{{folder}: {{type: OS::Neutron::Net}}}}")
        project.toml('stages.dev.sandbox = true\nstacks.main.template = "main.yaml"')
        if folder == "first":
            up()
    assert f"dev-main was last deployed from {home / 'first'}" in hotplate("plan", *DEV).stdout
    project.template("main.yaml", "resources: {first: {type: OS::Neutron::Net}}")
    assert "last deployed from" not in hotplate("plan", *DEV).stdout


def test_secrets_stay_secret_from_stack_to_stack(chain, monkeypatch):
    chain.template("made.yaml", """
        parameters: {word: {type: string}}
        resources: {password: {type: OS::Heat::RandomString}}
        outputs:
          value: {value: {get_attr: [password, value]}}
          word: {value: {get_param: word}}
    """)  # fmt: skip
    chain.template("hiding.yaml", NODE.replace("given: {type", "given: {hidden: true, type"))
    chain.toml("""
        stages.dev.sandbox = true
        stacks.a = { template = "made.yaml", parameters.word = "written-in-the-file" }
        stacks.b = { template = "node.yaml", inputs.given.output = "a.value" }
        stacks.c = { template = "hiding.yaml", inputs.given.output = "a.word" }
        stacks.d = { template = "node.yaml", inputs = { given.env = "WORD", own.file = "key" } }
    """)
    monkeypatch.setenv("WORD", PASSWORD)
    Path("key").write_text("from-a-secret-file")
    [warning] = hotplate_json("check", ".")["diagnostics"]
    assert (warning["code"], warning["line"]) == ("unhidden-secret", chain.line_of("a.value"))

    said = [hotplate("plan", *DEV), hotplate("up", *DEV, "--yes")]
    generated = hotplate("outputs", *DEV, "b", "value").stdout.strip()
    chain.edit("node.yaml", 'list_join: [""', 'list_join: ["-"')
    said += (hotplate("plan", *DEV, "--full", "--format", each) for each in ("json", "markdown"))
    said += [
        hotplate("up", *DEV, "--yes"),
        hotplate("up", "dev-b", "--existing", "-P", "own=1", "-y"),
    ]
    said += (hotplate(command, *DEV, key) for key in "abcd" for command in ("show", "events"))
    with Workspace.from_environment() as workspace:
        stored = [text_in(each.read_bytes()) for each in workspace.home.iterdir() if each.is_file()]
    everything = "".join([*(each.output for each in said), *stored])
    for secret in (generated, PASSWORD, "from-a-secret-file", "written-in-the-file"):
        assert secret not in everything


def test_one_question_covers_the_stage_and_a_loss_needs_its_name(shop, monkeypatch):
    def answering(text):
        return CliRunner().invoke(cli.hotplate, ["up", *DEV], input=f"{text}\n")

    monkeypatch.setattr("hotplate.cli.approval.is_terminal", lambda _: True)
    assert (answering("n").exit_code, statuses()) == (1, {})
    assert answering("y").stderr.count("Deploy 2 stacks of stage dev?") == 1
    assert set(statuses().values()) == {"CREATE_COMPLETE"}
    shop.edit("app.yaml", "  uploads:", "  files:")
    assert [answering(text).exit_code for text in ("y", "dev")] == [1, 0]


def test_drift_is_found_and_repaired_in_any_stack(shop):
    network = up()["network"]["outputs"]["network_id"]
    with Workspace.from_environment() as workspace:
        body = {"network": {"admin_state_up": False}}
        workspace.sandbox.handle(Request("network", "PUT", f"/networks/{network}", json=body))
    found = hotplate_json("drift", *DEV, status=1)["stacks"]
    assert [each["address"] for each in found["network"]["drift"]] == ["network"]
    assert found["app"] == {"drift": []}
    up("--repair")
    hotplate("drift", *DEV)


@pytest.fixture
def apart(chain, tmp_path):
    """A stage with a state of its own, and with a stack that waits."""
    chain.template(
        "wait.yaml",
        """
        resources:
          handle: {type: OS::Heat::WaitConditionHandle}
          ready:
            type: OS::Heat::WaitCondition
            properties: {handle: {get_resource: handle}, timeout: 600}
        """,
    )
    state = f'state = "sqlite:///{tmp_path}/apart/state.db"'
    waiting = '[stacks.w]\ntemplate = "wait.yaml"'
    chain.edit("hotplate.toml", "sandbox = true", f"sandbox = true\n{state}\n{waiting}")


def test_the_next_steps_that_are_offered_under_a_stage_name_it(apart):
    with spawn("up", *DEV, "w", "--yes") as running:
        try:
            until(lambda: hotplate_json("show", *DEV, "w", status=None).get("waiting"))
        finally:
            running.kill()
    until(lambda: hotplate_json("show", *DEV, "w")["interrupted"])
    shown = hotplate("show", *DEV, "w").stderr
    assert "`hotplate up --stage dev w`" in shown and "`hotplate cancel --stage dev w`" in shown
    assert "`hotplate up --stage dev w`" in hotplate("signal", *DEV, "w", "ready").stderr
    assert up("w")["w"]["status"] == "CREATE_COMPLETE"


@pytest.mark.parametrize(
    "command", ["signal dev-a node", "unprotect dev-a", "down dev-a --yes", "up dev-a --existing"]
)
def test_a_stack_in_the_state_of_a_stage_is_pointed_to(apart, command):
    assert (
        "Write `--stage dev a` in place of `dev-a`" in hotplate(*command.split(), status=1).stderr
    )


def test_a_stage_keeps_its_stacks_in_its_own_state(chain, postgres_url, monkeypatch):
    Path("key").write_bytes(b"k" * 32)
    chain.edit("hotplate.toml", "sandbox = true", f'sandbox = true\nstate = "{postgres_url}"')
    with monkeypatch.context() as team:
        team.setenv("HOTPLATE_KEY_FILE", "key")
        up()
        assert hotplate("outputs", *DEV, "c", "value").stdout == "abc\n"
        assert "dev-b reads its output" in hotplate("down", *DEV, "a", "--yes", status=1).stderr
        assert len(hotplate_json("list", *DEV)) == 4
    assert statuses() == {}
