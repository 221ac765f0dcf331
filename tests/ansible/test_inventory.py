import json
import subprocess

import pytest

from tests.support.command import EXAMPLE, FOUNDING, hotplate, hotplate_json, ids, up, write

SCALE_OUT = FOUNDING / "scale-out/main.yaml"
SERVER = (
    "type: OS::Nova::Server, "
    "properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}], %s}"
)


def groups(*options):
    inventory = json.loads(hotplate("inventory", "demo", *options).stdout)
    return {name: group["hosts"] for name, group in inventory.items() if group.get("hosts")}


def test_a_host_has_its_floating_address_and_its_ids():
    urls = up(EXAMPLE, "-Pcount=11")["outputs"]["urls"]
    inventory = hotplate_json("inventory", "demo")
    assert inventory["web"]["hosts"] == [f"demo-web-{index}" for index in range(11)]
    host = inventory["_meta"]["hostvars"]["demo-web-10"]
    assert f"http://{host['ansible_host']}" == urls[10]
    assert host["hotplate_id"] == ids()["web/10/server"]
    assert host["hotplate_port_ids"] == [ids()["web/10/port"]]
    assert host["hotplate_fixed_ips"][0].startswith("10.20.0.")


def test_the_lab_gives_the_same_addresses(lab, monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", lab["OS_CLIENT_CONFIG_FILE"])
    template = EXAMPLE.parents[2] / "benchmarks/workloads/cloud.yaml"
    try:
        report = hotplate_json(
            "up", "demo", "-t", template, "-Pcount=2", "--os-cloud", "demo", "-y"
        )
        hosts = hotplate_json("inventory", "demo")["_meta"]["hostvars"]
        assert [host["ansible_host"] for host in hosts.values()] == report["outputs"]["addresses"]
        hotplate(
            "scale",
            "demo",
            "nodes",
            "1",
            "--remove",
            hosts["node-0"]["hotplate_fixed_ips"][0],
            "-y",
        )
        assert groups() == {"nodes": ["node-1"]}
    finally:
        hotplate("down", "demo", "--yes")


def test_members_added_by_an_update_are_new_until_accepted():
    up(SCALE_OUT)
    up(SCALE_OUT, "-Pnode_count=3")
    hotplate("up", "demo", "--existing", "--replace", "nodes/0", "--replace", "nodes/2", "--yes")
    assert groups() == {
        "masters": ["master-0"],
        "nodes": ["node-0", "node-1"],
        "new_nodes": ["node-2"],
    }
    assert groups("--accept") == groups()
    assert groups()["nodes"] == ["node-0", "node-1", "node-2"]
    up(SCALE_OUT, "-Pnode_count=0")
    up(SCALE_OUT, "-Pnode_count=1")
    assert groups() == {"masters": ["master-0"], "new_nodes": ["node-0"]}


def test_the_first_members_are_not_new_though_their_create_took_two_runs(tmp_path):
    member = """
        parameters: {fail: {type: boolean}}
        resources:
          step: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
          server: {%s}
    """
    write(tmp_path, "member.yaml", member % (SERVER % ""))
    text = """
        parameters: {fail: {type: boolean, default: false}}
        resources:
          nodes:
            type: OS::Heat::ResourceGroup
            update_policy: {batch_create: {max_batch_size: 1}}
            properties:
              count: 2
              resource_def: {type: member.yaml, properties: {fail: {get_param: fail}}}
    """
    up(template := write(tmp_path, "main.yaml", text), "-Pfail=true", status=1)
    up(template)
    assert {name: len(hosts) for name, hosts in groups().items()} == {"nodes": 2}


def test_repeated_names_are_made_unique_and_a_lone_server_is_ungrouped(tmp_path):
    text = f"""
        resources:
          bastion: {{{SERVER % "name: gate"}}}
          web:
            type: OS::Heat::ResourceGroup
            properties: {{count: 2, resource_def: {{{SERVER % "name: app"}}}}}
    """
    up(write(tmp_path, "main.yaml", text))
    assert groups() == {"web": ["app-web-0", "app-web-1"], "ungrouped": ["gate"]}


@pytest.mark.parametrize("format", ["script", "ini", "yaml"])
def test_ansible_reads_every_value_as_it_is(format, ansible, tmp_path):
    name = "a b[1:3]{{ 6 * 7 }}"
    metadata = {
        "sum": "{{ 6 * 7 }}",
        "block": "{% if true %}x{% endif %}{# y #}{% endraw %}",
        "quotes": 'it\'s "so" \\ #; é\nmore',
        "number": "007",
        "word": "True",
    }
    server = SERVER % f"name: {json.dumps(name)}, metadata: {json.dumps(metadata)}"
    group = f"type: OS::Heat::ResourceGroup, properties: {{resource_def: {{{server}}}}}"
    up(write(tmp_path, "main.yaml", f"resources: {{my nodes: {{{group}}}}}"))
    source = ansible / "hotplate-inventory"
    if format != "script":
        source = tmp_path / f"hosts.{format}"
        source.write_text(hotplate("inventory", "demo", "--format", format).stdout)
    playbook = f"""
        - hosts: my_nodes
          connection: local
          gather_facts: false
          tasks:
            - copy:
                dest: {tmp_path}/seen.json
                content: "{{{{ [hotplate_name, hotplate_metadata, groups.my_nodes] | to_json }}}}"
    """
    command = [ansible / "ansible-playbook", "-i", source, write(tmp_path, "p.yml", playbook, None)]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen == [name, metadata, ["a_b_1_3____6___7___"]]


def test_the_script_takes_its_stack_from_the_environment(ansible, monkeypatch):
    up(SCALE_OUT)
    up(SCALE_OUT, name="other")
    command = [ansible / "hotplate-inventory", "--host", "node-1"]
    refusal = subprocess.run(command, capture_output=True, text=True)
    assert refusal.returncode == 2 and "HOTPLATE_STACK" in refusal.stderr
    monkeypatch.setenv("HOTPLATE_STACK", "other")
    assert (
        json.loads(subprocess.check_output(command))["hotplate_id"]
        == ids("other")["nodes/1/server"]
    )
