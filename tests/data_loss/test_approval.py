"""What --yes covers, and what needs more."""

import shlex

import pytest
from click.testing import CliRunner

from hotplate import CheckError, DataLossError, Hotplate, cli
from tests.data_loss.commands import ANY_LOSS, DISKS, SERVER, changes, run, state, update
from tests.support.command import hotplate, hotplate_json, ids, up

KINDS = f"""
    resources:
      volume: {{type: OS::Cinder::Volume, properties: {{size: 1}}}}
      aws: {{type: AWS::EC2::Volume, properties: {{Size: 1, AvailabilityZone: nova}}}}
      container: {{type: OS::Swift::Container}}
      order: {{type: OS::Barbican::Order, properties: {{type: key, algorithm: aes, bit_length: 8}}}}
      server: {{type: OS::Nova::Server, properties: {{{SERVER}}}}}
      password: {{type: OS::Heat::RandomString}}
      generated: {{type: OS::Nova::KeyPair, properties: {{name: a}}}}
      given: {{type: OS::Nova::KeyPair, properties: {{name: b, public_key: ssh-rsa AAAA}}}}
      zone: {{type: OS::Designate::Zone, properties: {{name: a.test., email: a@b.test}}}}
      saved: {{type: OS::Cinder::Volume, deletion_policy: Snapshot, properties: {{size: 1}}}}
      network: {{type: OS::Neutron::Net}}
"""


def test_each_change_says_what_kind_of_loss_it_is(template):
    up(template(KINDS))
    found = changes("-t", template("resources: {}"))
    assert {address: each["loss"] for address, each in found.items()} == {
        **dict.fromkeys(["volume", "aws", "container", "order"], "stored"),
        **dict.fromkeys(["server", "password", "generated"], "local"),
        **dict.fromkeys(["given", "zone", "saved", "network"]),
    }
    assert all(each["loses_data"] == bool(each["loss"]) for each in found.values())


@pytest.mark.parametrize("count", [3, 20])
def test_the_refusal_changes_nothing_and_prints_options_that_work(template, cloud, count):
    up(template(DISKS), f"-Pcount={count}")
    before, history = cloud.ids("volume"), hotplate_json("history", "demo")
    refusal = update(count=1, status=1)
    assert (cloud.ids("volume"), hotplate_json("history", "demo")) == (before, history)
    update(*shlex.split(refusal.rpartition("add: ")[2]), count=1)
    assert cloud.ids("volume") == {ids()["disks/0"]}


@pytest.mark.parametrize(
    ("pattern", "status"),
    [
        ("*", 0),
        ("disks", 0),
        ("disks/*", 0),
        ("*/1", 0),
        ("disks/1/", 0),
        ("disks/0", 1),
        ("disk", 1),
        ("disks/1/x", 1),
        ("snapshot:*", 1),
        ("", 2),
        ("/", 2),
    ],
)
def test_a_pattern_covers_its_address_and_all_below(template, pattern, status):
    up(template(DISKS), "-Pcount=2")
    update("--allow-data-loss", pattern, count=1, status=status)


@pytest.mark.parametrize(("typed", "left"), [("demo", 1), ("y", 2), ("", 2)])
def test_at_the_prompt_stored_data_needs_the_stacks_name(template, cloud, monkeypatch, typed, left):
    up(template(DISKS), "-Pcount=2")
    monkeypatch.setattr("hotplate.cli.approval.is_terminal", lambda _: True)
    command = ["up", "demo", "--existing", "-Pcount=1"]
    result = CliRunner().invoke(cli.hotplate, command, input=f"{typed}\n")
    assert (result.exit_code, len(cloud.ids("volume"))) == (left - 1, left)


def test_yes_covers_what_was_asked_for(template, cloud):
    up(template(DISKS), "-Pcount=3")
    run("scale", "disks", 2)
    assert len(cloud.ids("volume")) == 2
    run("down")
    assert cloud.ids("volume") == set()


def test_scale_does_not_cover_what_else_it_would_destroy(template, cloud):
    sized = """
      log:
        type: OS::Cinder::Volume
        properties:
          size: 1
          availability_zone: {list_join: ["", {get_attr: [disks, size]}]}
    """
    up(template(DISKS + sized), "-Pcount=2")
    before = cloud.ids("volume")
    assert "--allow-data-loss log\n" in run("scale", "disks", 1, status=1)
    assert cloud.ids("volume") == before


FORGETFUL = f"""
    parameters:
      script: {{type: string, default: a}}
      extra: {{type: boolean, default: false}}
      note: {{type: string, default: a}}
    resources:
      server:
        type: OS::Nova::Server
        properties: {{{SERVER}, user_data: {{get_param: script}}, name: {{get_param: note}}}}
      network: {{type: OS::Neutron::Net, condition: {{get_param: extra}}}}
      inner: {{type: inner.yaml}}
"""
INNER = """
    parameters: {length: {type: number, default: 8}}
    resources:
      password: {type: OS::Heat::RandomString, properties: {length: {get_param: length}}}
"""


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ("parameters: {script: b}", "server"),
        ("parameters: {extra: true}", "network"),
        ("parameter_defaults: {length: 9}", "inner/password"),
    ],
)
def test_what_a_forgotten_parameter_destroys_needs_allowing(template, tmp_path, given, address):
    template(INNER, "inner.yaml")
    (environment := tmp_path / "env.yaml").write_text(given)
    up(main := template(FORGETFUL), "-e", environment)
    before = ids()
    assert f"add: --allow-data-loss {address}\n" in run("up", "-t", main, status=1)
    assert ids() == before
    run("up", "-t", main, "--allow-data-loss", address)


def test_a_harmless_fallback_does_not_taint_another_change(template):
    template(INNER, "inner.yaml")
    up(main := template(FORGETFUL), "-Pnote=b")
    before = ids()["server"]
    run("up", "-t", main, "-Pscript=b")
    assert ids()["server"] != before


DOOMED = f"""
    parameters: {{size: {{type: number, default: 2}}, script: {{type: string, default: a}}}}
    resources:
      server: {{type: OS::Nova::Server, properties: {{{SERVER}, user_data: {{get_param: script}}}}}}
      data:
        type: OS::Cinder::Volume
        depends_on: server
        properties: {{size: {{get_param: size}}}}
"""


@pytest.mark.parametrize("cause", ["size", "restriction"])
def test_a_plan_that_is_sure_to_fail_does_not_start(template, tmp_path, cause):
    up(template(DOOMED))
    before, environment = ids(), tmp_path / "env.yaml"
    environment.write_text("resource_registry: {resources: {data: {restricted_actions: update}}}")
    doom = ["-Psize=1"] if cause == "size" else ["-Psize=3", "-e", environment]
    hotplate("plan", "demo", "--existing", "-Pscript=b", *doom, status=1)
    assert "data will fail" in update(*doom, ANY_LOSS, script="b", status=1)
    assert (ids(), state()) == (before, "CREATE_COMPLETE")


def test_the_library_asks_for_the_same(template, tmp_path):
    with Hotplate.sandbox() as library:
        library.up("demo", main := template(DISKS), parameters={"count": 2})
        [_, change] = library.plan("demo", main, parameters={"count": 1})
        assert (change.address, change.loss) == ("disks/1", "stored")
        with pytest.raises(DataLossError, match="disks/1"):
            library.up("demo", main, parameters={"count": 1})
        stack = library.up("demo", main, parameters={"count": 1}, allow_data_loss=["disks/*"])
        assert "disks/1" not in stack.resources
        library.up("other", main := template(DOOMED))
        with pytest.raises(CheckError, match="cannot shrink"):
            library.up("other", main, parameters={"size": 1})


LAST_BACKUP = f"""
    resources:
      server:
        type: OS::Nova::Server
        properties: {{{SERVER}, user_data_format: SOFTWARE_CONFIG}}
      backup:
        type: OS::Heat::SoftwareDeployment
        properties: {{server: {{get_resource: server}}, actions: [%s], signal_transport: NO_SIGNAL}}
"""


@pytest.mark.parametrize(("action", "status"), [("DELETE", 1), ("CREATE", 0)])
def test_without_the_key_down_skips_no_deployment(template, cloud, monkeypatch, action, status):
    up(template(LAST_BACKUP % action))
    monkeypatch.setenv("HOTPLATE_KEY_FILE", "no such file")
    run("down", ANY_LOSS, status=status)
    assert len(cloud.ids("server")) == status
    run("down", "--allow-data-loss", "backup")
    assert cloud.ids("server") == set()


def test_without_the_key_an_object_with_a_secret_id_is_shown_as_retained(
    template, cloud, monkeypatch
):
    text = """
    parameters: {name: {type: string, hidden: true}}
    resources:
      key: {type: OS::Nova::KeyPair, properties: {name: {get_param: name}}}
    """
    up(template(text), "-Pname=hidden-name")
    monkeypatch.setenv("HOTPLATE_KEY_FILE", "no such file")
    run("down", status=1)
    assert "it stays in the cloud" in run("down", "--allow-data-loss", "key")
    assert len(cloud.ids("key_pair")) == 1
