import json
import signal

import pytest

from tests.support.command import FOUNDING, hotplate, hotplate_json, ids, spawn, until, up, write

CASE = FOUNDING / "scale-out"
DRAIN = """
    - hosts: leaving_nodes
      connection: local
      gather_facts: false
      tasks:
        - copy:
            dest: "{{ folder }}/{{ inventory_hostname }}"
            content: "{{ group_names | to_json }}"
        - {fail: {}, when: refuse is defined}
"""


def hosts(group):
    return hotplate_json("inventory", "demo")[group]["hosts"]


def scale(*args, **options):
    return hotplate("scale", "demo", "--yes", *args, **options)


def members(group="nodes"):
    return [address.rpartition("/")[2] for address in ids() if address.rpartition("/")[0] == group]


@pytest.fixture
def seen(tmp_path):
    (tmp_path / "seen").mkdir()
    return tmp_path / "seen"


def test_the_playbook_runs_on_the_new_nodes_alone_until_it_succeeds(ansible, seen):
    up(CASE / "main.yaml")
    command = ["nodes", "4", "--playbook", CASE / "scaleup.yml"]
    failed = scale(*command, env={"JOINED": str(seen), "BREAK": "1"}, status=1)
    assert "stay new" in failed.stderr
    assert (hosts("nodes"), hosts("new_nodes")) == (["node-0", "node-1"], ["node-2", "node-3"])
    before = ids()

    done = scale(*command, "--format", "json", env={"JOINED": str(seen)})

    assert json.loads(done.stdout)["status"] == "UPDATE_COMPLETE" and ids() == before
    assert {f.name: f.read_text() for f in seen.iterdir()} == {
        "node-2": "master-0",
        "node-3": "master-0",
    }
    assert (len(hosts("nodes")), hosts("new_nodes")) == (4, [])
    assert "was not run" in scale(*command).stderr


def test_on_scale_in_the_playbook_runs_first_and_can_stop_the_delete(ansible, seen, tmp_path):
    up(CASE / "main.yaml", "-Pnode_count=3")
    drain = write(tmp_path, "drain.yml", DRAIN, None)
    command = [
        "nodes",
        "2",
        "--remove",
        "node-1",
        "--playbook",
        drain,
        "--",
        "-e",
        f"folder={seen}",
    ]
    assert "Nothing was deleted" in scale(*command, "-e", "refuse=1", status=1).stderr
    assert members() == ["0", "1", "2"] and hosts("leaving_nodes") == []
    assert {f.name: json.loads(f.read_text()) for f in seen.iterdir()} == {
        "node-1": ["leaving_nodes", "nodes"]
    }
    scale(*command)
    assert members() == ["0", "2"]


def test_only_the_hosts_that_a_playbook_has_served_are_accepted(ansible, seen, tmp_path):
    up(CASE / "main.yaml")
    limited = ["--playbook", CASE / "scaleup.yml", "--", "--limit", "node-2"]
    assert "Still new" in scale("nodes", "5", *limited, env={"JOINED": str(seen)}).stderr
    assert hosts("new_nodes") == ["node-3", "node-4"]
    drain = write(tmp_path, "drain.yml", DRAIN, None)
    scale("nodes", "4", "--remove", "0", "--playbook", drain, "--", "-e", f"folder={seen}")
    assert hosts("new_nodes") == ["node-3", "node-4"]
    from_afar = write(tmp_path, "p.yml", "- {hosts: localhost, gather_facts: false}", None)
    scale("nodes", "4", "--playbook", from_afar)
    assert hosts("new_nodes") == []


def test_an_interrupted_playbook_leaves_the_hosts_new(ansible, seen, tmp_path):
    up(CASE / "main.yaml")
    text = f"""
        - hosts: new_nodes
          connection: local
          gather_facts: false
          tasks:
            - copy: {{dest: {seen}/started, content: ""}}
            - wait_for: {{path: {seen}/released, timeout: 60}}
    """
    playbook = write(tmp_path, "slow.yml", text, None)
    with spawn("scale", "demo", "nodes", "3", "--playbook", playbook, "--yes") as process:
        until((seen / "started").exists)
        process.send_signal(signal.SIGTERM)
        process.wait()
        (seen / "released").touch()
        assert process.returncode == 1 and "was interrupted" in process.communicate()[1]
    assert hosts("new_nodes") == ["node-2"]


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize(
    "by", ["index", "hotplate_name", "hotplate_id", "ansible_host", "hotplate_address"]
)
def test_remove_takes_that_member_once(by, size):
    up(CASE / "main.yaml", "-Pnode_count=3")
    word = hotplate_json("inventory", "demo")["_meta"]["hostvars"]["node-1"].get(by, "1")
    assert "1 member will leave: nodes/1\n" in scale("nodes", size, "--remove", word).stderr
    after = ids()
    assert members() == ["0", "2", "3"][:size]
    scale("nodes", size, "--remove", word)
    assert ids() == after


def test_the_size_lasts_until_the_template_computes_another():
    up(CASE / "main.yaml")
    scale("nodes", "4")
    up(CASE / "main.yaml")
    assert len(members()) == 4
    up(CASE / "main.yaml", "-Pnode_count=3")
    assert len(members()) == 3


def test_a_nested_autoscaling_group_is_found_by_name_and_held_to_its_bounds(tmp_path):
    inner = """
        resources:
          pool:
            type: OS::Heat::AutoScalingGroup
            properties:
              min_size: 1
              max_size: 4
              resource: {type: %s, properties: {name: worker}}
        outputs: {size: {value: {get_attr: [pool, current_size]}}}
    """
    write(tmp_path, "inner.yaml", inner % (CASE / "host.yaml"))
    outer = (
        "resources: {app: {type: inner.yaml}}\noutputs: {size: {value: {get_attr: [app, size]}}}"
    )
    up(write(tmp_path, "main.yaml", outer))
    [first] = members("app/pool")
    assert hotplate_json("scale", "demo", "pool", "3", "--yes")["outputs"] == {"size": 3}
    assert (len(hosts("pool")), len(hosts("new_pool"))) == (1, 2)
    assert "from 1 to 4" in scale("app/pool", "5", status=1).stderr
    assert "matches 3 members" in scale("pool", "2", "--remove", "worker", status=2).stderr
    going, staying = (name for name in members("app/pool") if name != first)
    for _ in range(2):
        scale("pool", "2", "--remove", going)
        assert {*members("app/pool")} == {first, staying}


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        ("nodes 1 --remove node-7", 1, "no member of nodes matches 'node-7'"),
        ("nodes 1 --remove master-0", 1, "no member of nodes matches"),
        ("nodes 1 --remove 2", 1, "no member of nodes matches"),
        ("nodez 3", 1, "Its groups: masters, nodes."),
        ("nodes/0 3", 2, "not a ResourceGroup"),
        ("nodes many", 2, "COUNT"),
        ("nodes 999999999", 1, "limit"),
        ("nodes 3 --playbook absent.yml", 2, "absent.yml"),
        ("nodes 3 -- --check", 2, "need --playbook"),
    ],
)
def test_a_wrong_call_changes_nothing(arguments, status, says):
    up(CASE / "main.yaml")
    assert says in scale(*arguments.split(), status=status).stderr
    assert len(hotplate_json("history", "demo")) == 1
