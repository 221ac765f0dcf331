"""The commands that read a stack which stays in the lab's Heat, with only a reader's rights."""

import json
import os
import uuid
from pathlib import Path

import pytest
import yaml

from tests.support.command import hotplate, hotplate_json, write
from tests.support.heat import LabHeat
from tests.support.strict_heat import strict_heat

MAIN = """
parameters:
  word: {type: string, hidden: true}
  script: {type: string, default: one}
resources:
  password: {type: OS::Heat::RandomString}
  web:
    type: OS::Heat::ResourceGroup
    properties:
      count: 1
      resource_def:
        type: node.yaml
        properties:
          text: {list_join: [' ', [{get_param: word}, {get_attr: [password, value]}, {get_param: script}]]}
"""  # noqa: E501
NODE = """
parameters:
  text: {type: string}
resources:
  port: {type: OS::Neutron::Port, properties: {network: private, name: front}}
  server:
    type: OS::Nova::Server
    properties:
      {image: cirros, flavor: m1.tiny, user_data: {get_param: text}, networks: [port: {get_resource: port}]}
"""  # noqa: E501


@pytest.fixture
def reader(lab, tmp_path, monkeypatch):
    """Names a cloud whose login has only the role `reader`."""
    heat = LabHeat(lab)
    path = f"/users/{heat.transport.user_id}/application_credentials"
    wanted = {"name": f"reader-{uuid.uuid4().hex[:8]}", "roles": [{"name": "reader"}]}
    made = heat.call("POST", path, {"application_credential": wanted}, "identity")
    login = made["application_credential"]
    auth = {f"application_credential_{key}": login[key] for key in ("id", "secret")}
    auth["auth_url"] = heat.transport.identity.auth_url
    cloud = {"auth_type": "v3applicationcredential", "auth": auth}
    (tmp_path / "clouds").write_text(yaml.safe_dump({"clouds": {"reader": cloud}}))
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds"))
    yield "reader"
    heat.call("DELETE", f"{path}/{login['id']}", service="identity")


@pytest.fixture
def stack(lab, tmp_path):
    heat, name = LabHeat(lab), f"in-heat-{uuid.uuid4().hex[:8]}"
    write(tmp_path, "node.yaml", NODE)
    path = heat.start(name, write(tmp_path, "main.yaml", MAIN), {"word": "swordfish"})
    try:
        heat.outputs(path)
        yield name, heat.ids(path)
    finally:
        heat.delete(path)


def test_a_reader_plans_and_inspects_and_nothing_is_written(lab, stack, reader, tmp_path):
    name, ids = stack
    with strict_heat(lab) as proxy:
        it = name, "--in-heat", "--os-cloud", reader, "--heat-url", proxy.url
        assert {each["address"]: each["id"] for each in hotplate_json("resources", *it)} == ids
        assert "server" in hotplate("graph", *it).stdout
        assert ids["web/0/server"] in json.dumps(hotplate_json("inventory", *it))
        same = "-t", tmp_path / "main.yaml", "-Pword=swordfish", "--detailed-exitcode"
        hotplate("plan", *it, *same)
        said = hotplate("plan", *it, *same, "-Pscript=two", "--format=markdown", status=3).output
        assert "replace web/0/server" in said and "may replace" not in said
        assert "parameter script" in said and "swordfish" not in said
        rename = {"port": {"name": "back"}}
        LabHeat(lab).call("PUT", f"/ports/{ids['web/0/port']}", rename, "network")
        [drift] = hotplate_json("drift", *it, status=1)["drift"]
        assert drift["properties"] == {"name": {"expected": "front", "actual": "back"}}
    assert proxy.writes == []
    assert not Path(os.environ["HOTPLATE_HOME"]).exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan web --in-heat --existing --sandbox", "the sandbox has no Heat"),
        ("plan web --in-heat --existing --replace server", "--replace is not for"),
        ("inventory web --in-heat --accept", "--accept is not for"),
        ("resources web --os-cloud mine", "--os-cloud needs --in-heat"),
        ("drift web --heat-url http://heat.invalid", "--heat-url needs --in-heat"),
    ],
)
def test_options_that_do_not_go_together(words, message):
    assert message in hotplate(*words.split(), status=2).stderr
