"""What the commands mask, and what they must leave to be seen."""

import json

import pytest

from hotplate.masking import MASK
from tests.secrets.oracle import leaks
from tests.support.command import hotplate, hotplate_json, ids, spawn, until, up, write

SERVER = "image: cirros, flavor: m1.tiny, networks: [{network: private}]"


def test_an_edit_to_a_script_that_holds_a_secret_is_shown(tmp_path):
    text = f"""
    parameters: {{release: {{type: string, default: "1"}}}}
    resources:
      handle: {{type: OS::Heat::WaitConditionHandle}}
      server:
        type: OS::Nova::Server
        properties: {{{SERVER}, user_data_format: RAW, user_data: {{str_replace: {{
          template: "#!/bin/sh\\ninstall REL\\nNOTIFY\\n",
          params: {{REL: {{get_param: release}}, NOTIFY: {{get_attr: [handle, curl_cli]}}}}}}}}}}
    """
    up(write(tmp_path, "main.yaml", text))
    planned = hotplate("plan", "demo", "--existing", "-Prelease=2", "--full").stdout
    assert "install 1" in planned and "install 2" in planned
    assert MASK in planned and "X-Auth-Token" not in planned


def test_an_id_that_is_made_from_a_secret_is_masked(tmp_path):
    text = """
    parameters: {name: {type: string, hidden: true}}
    resources:
      key: {type: OS::Nova::KeyPair, properties: {name: {get_param: name}}}
      plain: {type: OS::Nova::KeyPair, properties: {name: public}}
    """
    up(write(tmp_path, "main.yaml", text), "-Pname=HIDDENNAME9")
    assert ids() == {"key": MASK, "plain": "public"}
    events = json.dumps(hotplate_json("events", "demo"))
    assert "key" in events and "HIDDENNAME9" not in events


def test_a_secret_output_is_printed_only_when_it_is_asked_for(tmp_path):
    text = """
    resources:
      key: {type: OS::Nova::KeyPair, properties: {name: k, save_private_key: true}}
    outputs:
      key: {value: {get_attr: [key, private_key]}}
    """
    made = hotplate("up", "demo", "-t", write(tmp_path, "main.yaml", text), "--sandbox", "-y")
    for printed in (made.output, hotplate("show", "demo").output):
        assert f"key: {MASK}" in printed and "PRIVATE KEY" not in printed
    assert "PRIVATE KEY" in hotplate("outputs", "demo").stdout
    shown = hotplate_json("show", "demo")
    assert "PRIVATE KEY" in shown["outputs"]["key"] and shown["secret_outputs"] == ["key"]


def test_a_server_that_was_given_a_secret_has_outputs_that_are_not_secret(tmp_path):
    text = f"""
    parameters: {{password: {{type: string, hidden: true}}}}
    resources:
      server:
        type: OS::Nova::Server
        properties: {{{SERVER}, name: web, admin_pass: {{get_param: password}},
          metadata: {{password: {{get_param: password}}}}}}
    outputs:
      address: {{value: {{get_attr: [server, first_address]}}}}
      name: {{value: {{get_attr: [server, name]}}}}
      metadata: {{value: {{get_attr: [server, show, metadata]}}}}
    """
    made = up(write(tmp_path, "main.yaml", text), "-Ppassword=hunter2")
    assert made["secret_outputs"] == ["metadata"]
    shown = hotplate("show", "demo").stdout
    assert f"address: {made['outputs']['address']}" in shown and "name: web" in shown


def test_the_output_of_a_failed_deployment_is_masked_before_it_is_clipped(tmp_path):
    text = f"""
    resources:
      key: {{type: OS::Nova::KeyPair, properties: {{name: k, save_private_key: true}}}}
      server:
        type: OS::Nova::Server
        properties: {{{SERVER}, user_data_format: SOFTWARE_CONFIG}}
      config: {{type: OS::Heat::SoftwareConfig, properties: {{config: "false"}}}}
    outputs:
      key: {{value: {{get_attr: [key, private_key]}}}}
    """
    key = up(write(tmp_path, "main.yaml", text))["outputs"]["key"]
    deployment = """  install:
        type: OS::Heat::SoftwareDeployment
        properties: {config: {get_resource: config}, server: {get_resource: server}}
    outputs:"""
    main = write(tmp_path, "main.yaml", text.replace("outputs:", deployment))
    said = {"deploy_status_code": 1, "deploy_stderr": f"+ echo '{key}'\nno such disk"}
    with spawn("up", "demo", "-t", main, "--yes") as process:
        try:
            until(lambda: hotplate_json("show", "demo").get("waiting"))
            hotplate("signal", "demo", "install", "--data", json.dumps(said))
            printed = "".join(process.communicate(timeout=60))
        finally:
            process.kill()
    events = hotplate("events", "demo").stdout
    assert "no such disk" in events and MASK in events
    assert leaks([("the key", key)], [("up", printed), ("events", events)]) == []


def test_a_file_that_feeds_a_secret_property_is_masked_in_the_plan(tmp_path):
    (tmp_path / "payload.txt").write_text("FILEPAYLOAD77")
    text = """
    resources:
      secret: {type: OS::Barbican::Secret, properties: {payload: {get_file: payload.txt}}}
      user: {type: OS::Keystone::User, properties: {name: u, password: {get_file: payload.txt}}}
    """
    main = write(tmp_path, "main.yaml", text)
    planned = hotplate_json("plan", "demo", "-t", main, "--sandbox")
    secret, user = (each["properties"] for each in planned["changes"])
    assert (secret["payload"]["new"], user["password"]["new"]) == (MASK, MASK)
    assert user["name"]["new"] == "u"


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / ".private").mkdir()
    for file in (tmp_path / "far.txt", folder / ".private/near.txt", folder / "own.txt"):
        file.write_text(f"MARKER_{file.stem}")
    (folder / "link.txt").symlink_to(tmp_path / "far.txt")
    return folder


@pytest.mark.parametrize("file", ["../far.txt", ".private/near.txt", "link.txt", "own.txt"])
def test_only_a_file_of_the_project_is_quoted(project, file):
    text = "resources: {a: {type: OS::Cinder::Volume, properties: {size: {get_file: FILE}}}}"
    write(project, "main.yaml", text.replace("FILE", file))
    found = hotplate("check", project, "--format", "github", status=1).output
    assert "::error" in found
    assert ("MARKER_" in found) == (file == "own.txt")


def test_the_plan_lists_the_files_from_outside(project):
    text = """
    resources:
      a:
        type: OS::Heat::Value
        properties:
          value: [{get_file: ../far.txt}, {get_file: .private/near.txt}, {get_file: own.txt}]
    """
    planned = hotplate("plan", "demo", "-t", write(project, "main.yaml", text), "--sandbox").stdout
    listed = planned.partition("These files")[2]
    assert "far.txt" in listed and "near.txt" in listed and "own.txt" not in listed


def test_fix_leaves_a_template_from_outside_alone(project):
    retired = "resources: {port: {type: OS::Neutron::Port, properties: {network_id: private}}}"
    far, own = write(project.parent, "far.yaml", retired), write(project, "own.yaml", retired)
    before = far.read_text()
    main = write(project, "main.yaml", "resources: {a: {type: ../far.yaml}, b: {type: own.yaml}}")
    assert "far.yaml" in hotplate("check", main, "--fix").output
    assert far.read_text() == before
    assert own.read_text() == before.replace("network_id", "network")
