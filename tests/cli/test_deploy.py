import os
from pathlib import Path

import pytest

from tests.support.command import EXAMPLE, FOUNDING, hotplate, hotplate_json, ids, up, write

WORDS = """
    parameters:
      word: {type: string, default: template}
      fail: {type: boolean, default: false}
    resources:
      step:
        type: OS::Heat::TestResource
        properties: {value: {get_param: word}, fail: {get_param: fail}}
    outputs:
      word: {value: {get_attr: [step, output]}}
"""


@pytest.fixture
def words(tmp_path):
    return write(tmp_path, "main.yaml", WORDS)


@pytest.fixture
def no_clouds_file(monkeypatch, tmp_path):
    if list(Path("/etc/openstack").glob("clouds.*")):
        pytest.skip("this machine has a clouds.yaml for all users")
    monkeypatch.delenv("OS_CLIENT_CONFIG_FILE")
    for variable in ("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)


def test_results_go_to_standard_output_and_progress_to_standard_error():
    result = hotplate("up", "demo", "-t", EXAMPLE, "--sandbox", "--yes")
    assert result.stderr.startswith("Stack demo on the sandbox")
    assert result.stderr.count("CREATE_COMPLETE       web/2/server\n") == 1
    assert (
        result.stdout.startswith("demo: CREATE_COMPLETE") and "gateway: 10.20.0.1" in result.stdout
    )
    assert "web/2" not in result.stdout and "\x1b" not in result.output


def test_the_reports_have_the_promised_keys():
    created = up(EXAMPLE)
    shown = hotplate_json("show", "demo")
    for key in ("name", "id", "cloud", "status", "reason", "outputs", "output_errors"):
        assert created[key] == shown[key]
    assert (shown["cloud"], shown["status"]) == ("sandbox", "CREATE_COMPLETE")
    assert hotplate_json("outputs", "demo") == shown["outputs"]
    assert hotplate("outputs", "demo", "gateway").stdout == "10.20.0.1\n"
    [listed] = hotplate_json("list")
    assert (listed["name"], listed["id"], listed["status"]) == (
        "demo",
        shown["id"],
        shown["status"],
    )
    servers = {each["id"] for each in hotplate_json("sandbox", "list") if each["kind"] == "server"}
    assert servers == {ids()[f"web/{index}/server"] for index in range(3)}
    last = hotplate_json("events", "demo")[-2]
    assert (last["address"], last["status"], last["reason"]) == (
        "web",
        "CREATE_COMPLETE",
        "state changed",
    )
    for command in ("show", "resources", "events", "history"):
        assert "CREATE_COMPLETE" in hotplate(command, shown["id"]).stdout


def test_types_says_what_can_be_deployed_and_describes_one():
    deployable = {each["name"]: each["deployable"] for each in hotplate_json("types")}
    assert deployable["OS::Nova::Server"] and deployable["OS::Heat::ResourceGroup"]
    assert not deployable["OS::Trove::Cluster"]
    subnet = hotplate_json("types", "OS::Neutron::Subnet")
    assert subnet["properties"]["network"]["required"] and "cidr" in subnet["attributes"]
    for name in deployable:
        assert "deployable" in hotplate("types", name).stdout
    assert "OS::Nova::Server" in hotplate("types", "os::nova::servr", status=1).stderr


def test_without_a_terminal_a_change_needs_yes(words):
    assert "--yes" in hotplate("up", "demo", "-t", words, "--sandbox", status=2).stderr
    assert hotplate_json("list") == []
    up(words)
    for command in (["up", "demo", "--existing", "-Pword=new"], ["down", "demo"]):
        hotplate(*command, status=2)
    assert hotplate_json("outputs", "demo") == {"word": "template"}


def test_a_parameter_beats_environments_and_a_later_environment_an_earlier(words, tmp_path):
    one, two = (write(tmp_path, f"{n}.yaml", f"parameters: {{word: {n}}}", None) for n in "ab")
    assert up(words, "-e", one, "-e", two)["outputs"] == {"word": "b"}
    assert up(words, "-P", "word=x=1;y,z", "-e", one)["outputs"] == {"word": "x=1;y,z"}
    file = write(tmp_path, "word.txt", "two\nlines\n", None)
    assert up(words, "--parameter-file", f"word={file}")["outputs"] == {"word": "two\nlines\n"}


def test_existing_needs_no_files(words):
    up(words, "-Pword=kept")
    words.unlink()
    assert hotplate_json("up", "demo", "--existing")["outputs"] == {"word": "kept"}


def test_a_failure_gives_its_root_cause_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    taken = "{network: private, fixed_ips: [{ip_address: 10.0.0.99}]}"
    port = f"{{type: OS::Neutron::Port, properties: {taken}}}"
    write(tmp_path, "inner.yaml", f"resources:\n  port: {port}")
    up(write(tmp_path, "first.yaml", f"resources: {{port: {port}}}"), name="first")
    write(tmp_path, "main.yaml", "resources: {edge: {type: inner.yaml}}")
    result = hotplate("up", "demo", "-t", "main.yaml", "--sandbox", "--yes", status=1)
    headline, place, said, *rest = result.stderr.partition("\nerror: ")[2].splitlines()
    assert headline == "edge/port (OS::Neutron::Port) failed to create"
    assert place.startswith("  at inner.yaml:3:") and said.startswith("  Neutron said: ")
    assert "next: " in "".join(rest) and "hotplate down demo" in "".join(rest)
    assert result.stdout.startswith("demo: CREATE_FAILED")


def test_the_sandbox_notes_a_foreign_name():
    result = hotplate("up", "demo", "-t", EXAMPLE, "--sandbox", "--yes", "-Pimage=debian-13")
    assert (
        sum(
            line.startswith("note: ") and "debian-13" in line for line in result.stderr.splitlines()
        )
        == 1
    )


def test_rollback_on_failure_still_fails_the_command(words):
    up(words, "-Pword=good")
    report = up(words, "-Pword=bad", "-Pfail=true", "--rollback", status=1)
    assert (report["status"], report["outputs"]) == ("ROLLBACK_COMPLETE", {"word": "good"})
    assert report["failures"][0]["address"] == "step"


def test_history_numbers_the_revisions_that_rollback_takes(words):
    for word in ("one", "two", "three"):
        up(words, f"-Pword={word}")
    assert hotplate_json("rollback", "demo", "--yes")["outputs"] == {"word": "two"}
    assert hotplate_json("rollback", "demo", "1", "--yes")["outputs"] == {"word": "one"}
    assert [each["revision"] for each in hotplate_json("history", "demo")] == [1, 2, 3, 2, 1]
    assert "revision 9" in hotplate("rollback", "demo", "9", "--yes", status=1).stderr


def test_a_timeout_fails_the_operation(tmp_path):
    slow = "resources: {wait: {type: OS::Heat::Delay, properties: {min_wait: 600}}}"
    report = up(write(tmp_path, "main.yaml", slow), "--timeout", "0.001", status=1)
    assert (report["status"], report["reason"]) == ("CREATE_FAILED", "Timed out")


def test_down_can_be_repeated_but_a_name_that_never_was_is_refused(words):
    up(words)
    for _ in range(2):
        assert hotplate_json("down", "demo", "--yes")["status"] == "DELETE_COMPLETE"
    hotplate("down", "dmeo", "--yes", status=1)
    assert up(words)["status"] == "CREATE_COMPLETE"


def test_without_the_key_a_stack_can_be_seen_and_deleted():
    up(EXAMPLE)
    Path(os.environ["HOTPLATE_HOME"], "key").unlink()
    assert "key is missing" in hotplate("show", "demo").stderr
    for command in (["list"], ["resources", "demo"], ["events", "demo"], ["history", "demo"]):
        assert "CREATE_COMPLETE" in hotplate(*command).stdout
    for command in (["outputs", "demo"], ["up", "demo", "--existing", "--yes"]):
        assert "key" in hotplate(*command, status=1).stderr
    hotplate("down", "demo", "--yes")
    assert hotplate_json("sandbox", "list") == []


def test_text_from_a_template_cannot_steer_the_terminal(words):
    word = "\x1b]0;title\x07[red]x[/nope]\r"
    results = [hotplate("up", "demo", "-t", words, "--sandbox", "--yes", f"-Pword={word}")]
    results += [hotplate(command, "demo") for command in ("show", "outputs")]
    for result in results:
        assert r"\x1b]0;title\x07[red]x[/nope]\r" in result.stdout
        assert not {*result.output} & {"\x1b", "\x07", "\r"}
    assert hotplate_json("outputs", "demo") == {"word": word}


def test_codes_that_the_project_silences_stay_silent(tmp_path):
    case = FOUNDING / "retired-properties"
    for name in ("main.yaml", "env.yaml", "endpoint.yaml"):
        (tmp_path / name).write_text((case / name).read_text())
    inputs = [tmp_path / "main.yaml", "-e", tmp_path / "env.yaml"]
    found = hotplate_json("plan", "demo", "--sandbox", "-t", *inputs)["diagnostics"]
    silenced = hotplate_json(
        "plan", "demo", "--sandbox", "-t", *inputs, "--ignore", found[0]["code"]
    )
    assert len(silenced["diagnostics"]) < len(found)
    (tmp_path / "hotplate.toml").write_text(f"[check]\nignore = {[each['code'] for each in found]}")
    up(*inputs)
    assert found and hotplate_json("plan", "demo", "--existing")["diagnostics"] == []


def test_a_postgresql_store_needs_a_key_file(words, postgres_url, tmp_path, monkeypatch):
    monkeypatch.setenv("HOTPLATE_DATABASE_URL", postgres_url)
    assert "HOTPLATE_KEY_FILE" in up(words, status=1)["error"]["advice"]
    (tmp_path / "key").write_bytes(os.urandom(32))
    monkeypatch.setenv("HOTPLATE_KEY_FILE", str(tmp_path / "key"))
    assert up(words)["outputs"] == {"word": "template"}
    for _ in range(2):
        hotplate("down", "demo", "--yes")
    assert not Path(os.environ["HOTPLATE_HOME"], "state.db").exists()


# Choosing a cloud.


def test_a_new_stack_goes_to_the_sandbox_only_when_asked(words, no_clouds_file):
    command = ["up", "demo", "-t", words, "--yes"]
    assert "--sandbox" in hotplate(*command, status=2).stderr
    assert "nowhere" in hotplate(*command, env={"OS_CLOUD": "nowhere"}, status=1).stderr
    assert hotplate_json("list") == []
    assert hotplate_json(*command, "--sandbox")["cloud"] == "sandbox"
    assert hotplate_json(*command, env={"CI": "true", "OS_CLOUD": "nowhere"})["cloud"] == "sandbox"


def test_in_ci_a_real_cloud_needs_a_state_that_was_placed_on_purpose(words, tmp_path):
    command = ["up", "demo", "-t", words, "--yes"]
    forgetful = {"CI": "true", "HOTPLATE_HOME": None, "XDG_DATA_HOME": str(tmp_path / "data")}
    for cloud, env in ((["--os-cloud", "nowhere"], {}), ([], {"OS_CLOUD": "nowhere"})):
        refusal = hotplate(*command, *cloud, env=forgetful | env, status=2).stderr
        assert "HOTPLATE_DATABASE_URL" in refusal
    placed = hotplate(*command, "--os-cloud", "nowhere", env={"CI": "true"}, status=1).stderr
    assert "nowhere" in placed and "CI" not in placed
    hotplate(*command, "--sandbox", env=forgetful)


def test_a_stack_remembers_its_cloud_and_refuses_another(words, lab, monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", lab["OS_CLIENT_CONFIG_FILE"])
    result = hotplate("up", "demo", "-t", words, "--yes", env={"OS_CLOUD": "demo"})
    assert result.stderr.startswith(f"Stack demo on cloud demo ({lab['LAB_AUTH_URL']}")
    for other in (["--sandbox"], ["--os-cloud", "admin"]):
        assert "not on" in hotplate("down", "demo", "--yes", *other, status=1).stderr
    assert hotplate_json("down", "demo", "--yes", env={"OS_CLOUD": "admin"})["cloud"] == "demo"


def test_an_openrc_logs_in_and_a_wrong_password_changes_nothing(words, lab):
    import yaml

    auth = yaml.safe_load(Path(lab["OS_CLIENT_CONFIG_FILE"]).read_text())["clouds"]["demo"]["auth"]
    openrc = {f"OS_{key.upper()}": value for key, value in auth.items()}
    command = ["up", "demo", "-t", words, "--yes"]
    refusal = hotplate(*command, env=openrc | {"OS_PASSWORD": "not-this-one"}, status=1)
    assert "refused the credentials" in refusal.stderr and "not-this-one" not in refusal.output
    assert hotplate_json("list") == []
    hotplate(*command, env=openrc)
    assert "openrc" in hotplate("down", "demo", "--yes", status=1).stderr
    hotplate("down", "demo", "--yes", env=openrc)


# Wrong calls.


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        ("up demo --sandbox", 2, "no template"),
        ("up demo -t absent.yaml --sandbox", 2, "absent.yaml"),
        ("up demo -t . --sandbox", 2, "a folder"),
        ("up demo -t main.yaml -e absent.yaml --sandbox", 2, "absent.yaml"),
        ("up demo -t main.yaml --parameter-file word=absent --sandbox", 2, "absent"),
        ("up demo -t main.yaml --parameter-file word=main.yaml -Pword=1 --sandbox", 2, "both"),
        ("up demo -t http://127.0.0.1:1/main.yaml --sandbox", 2, "--allow-remote"),
        ("up demo -t main.yaml -P word --sandbox", 2, "KEY=VALUE"),
        ("up demo -t main.yaml -P word=\udcff --sandbox", 2, "UTF-8"),
        ("up demo -t main.yaml -P wrod=1 --sandbox", 1, "Did you mean 'word'?"),
        ("up demo -t main.yaml -P fail=perhaps --sandbox", 1, "fail"),
        ("up demo -t main.yaml --sandbox --os-cloud x", 2, "two clouds"),
        ("up demo -t main.yaml --sandbox --timeout nan", 2, "more than 0"),
        ("up demo -t main.yaml --sandbox --replace step", 1, "no resource step"),
        ("up 9lives -t main.yaml --sandbox", 2, "Invalid stack name"),
        ("up \udcff -t main.yaml --sandbox", 2, "Invalid stack name"),
        ("up demo --existing", 1, "no stack demo"),
        ("pu demo", 2, "No such command"),
    ],
)
def test_a_wrong_call_gets_one_message_and_changes_nothing(
    arguments, status, says, words, monkeypatch
):
    monkeypatch.chdir(words.parent)
    result = hotplate(*arguments.split(), "--yes", status=status)
    assert says in result.stderr and result.stdout == ""
    assert hotplate_json("list") == []


def test_an_error_is_json_where_that_is_asked_for():
    assert (
        hotplate_json("show", "absent", status=1)["error"]["message"] == "there is no stack absent"
    )


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HOTPLATE_SANDBOX_LATENCY", "-1"),
        ("HOTPLATE_HOME", "/dev/null/home"),
        ("HOTPLATE_LIMIT_RESOURCES", "many"),
    ],
)
def test_a_wrong_variable_is_named(variable, value):
    result = hotplate("list", env={variable: value}, status=None)
    assert result.exit_code and variable in result.stderr
