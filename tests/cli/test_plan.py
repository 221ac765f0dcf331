import os
from pathlib import Path

import pytest

from hotplate.cloud.transport import Request
from hotplate.sandbox import open_sandbox
from tests.support.command import EXAMPLE, hotplate, hotplate_json, ids, up, write

SERVER = """
    parameters:
      greeting: {type: string, default: hello}
      password: {type: string, hidden: true, default: first-s3cret}
      flavor: {type: string, default: m1.tiny}
    resources:
      config:
        type: OS::Heat::SoftwareConfig
        properties:
          config:
            str_replace:
              template: "#!/bin/sh\\none\\ntwo\\nthree\\necho WORD\\nfour\\n"
              params: {WORD: {get_param: greeting}}
      server:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: {get_param: flavor}
          networks: [{network: private}]
          metadata: {password: {get_param: password}}
          user_data_format: RAW
          user_data: {get_resource: config}
"""
VOLUME = "resources: {%s: {type: OS::Cinder::Volume, properties: {size: %d}}}"


@pytest.fixture
def server(tmp_path):
    template = write(tmp_path, "main.yaml", SERVER)
    up(template)
    return template


def plan(*args):
    return hotplate("plan", "demo", "--sandbox", *args).stdout


def set_quota(service, **limits):
    sandbox = open_sandbox(Path(os.environ["HOTPLATE_HOME"]))
    request = Request(service, "PUT", "/os-quota-sets/sandbox", json={"quota_set": limits})
    assert sandbox.handle(request).status == 200
    sandbox.close()


def test_a_plan_makes_nothing():
    assert "Plan: 24 to create." in plan("-t", EXAMPLE)
    assert hotplate_json("list") == hotplate_json("sandbox", "list") == []


def test_a_replacement_shows_its_chain_a_line_diff_and_the_loss(server):
    text = plan("-t", server, "-P", "greeting=bye")
    chain = "parameter greeting -> config -> replace config -> user_data -> replace server"
    assert f"why: {chain}" in text
    assert "- echo hello\n" in text and "+ echo bye\n" in text and "#!/bin/sh" not in text
    assert "1 server disk will be lost." in text and "LOST" not in text
    changes = hotplate_json("plan", "demo", "-t", server, "-P", "greeting=bye")["changes"]
    assert [(c["address"], c["action"], c["certain"], c["because"]) for c in changes] == [
        ("config", "replace", True, ["config"]),
        ("server", "replace", True, ["user_data"]),
    ]


@pytest.mark.parametrize("options", [[], ["--full"], ["--format", "json"]])
def test_secrets_are_masked(server, options):
    up(server, "-P", "password=second-s3cret")
    for given in (["-P", "password=third-s3cret"], []):
        result = hotplate("plan", "demo", "-t", server, *given, *options)
        assert "******" in result.stdout and "s3cret" not in result.output


def test_a_parameter_that_is_not_given_again_is_named(server):
    up(server, "-P", "flavor=m1.small", "-P", "greeting=hello")
    text = plan("-t", server)
    assert (
        'flavor is not given again, and falls back to its default: "m1.small" -> "m1.tiny"' in text
    )
    assert "greeting" not in text  # its value stays the same
    assert plan("--existing", "--repair") == "No changes to any resource.\n"
    assert "has not looked for drift" in plan("--existing")


def test_alike_members_are_folded_and_those_that_leave_are_named():
    up(EXAMPLE, "-P", "count=12")
    text = plan("--existing", "-P", "count=2")
    assert "10 members will leave: web/{2..11}\n" in text
    assert text.count("OS::Neutron::Port") == 1
    assert "DATA WILL BE LOST in 10 resources:\n  delete web/{2..11}/content" in text
    assert plan("--existing", "-P", "count=2", "--full").count("OS::Neutron::Port") == 10


def test_a_member_that_differs_is_not_folded_away():
    up(EXAMPLE, "-P", "count=5")
    text = plan("--existing", "-P", "flavor=m1.tiny", "--replace", "web/2/floating_ip")
    assert "~ update web/{0,1,3,4}/server" in text
    assert "! replace web/2/floating_ip" in text


def test_what_hangs_on_an_unknown_value_is_marked(tmp_path):
    up(write(tmp_path, "main.yaml", "resources: {secret: {type: OS::Heat::RandomString}}"))
    text = """
        resources:
          source: {type: OS::Heat::RandomString}
          secret: {type: OS::Heat::RandomString, properties: {salt: {get_attr: [source, value]}}}
    """
    shown = plan("-t", write(tmp_path, "main.yaml", text))
    assert "? may replace secret" in shown and "1 generated value may be lost." in shown
    assert "Plan: 1 to create, 1 possibly to replace." in shown


def test_a_rename_suggests_a_move(tmp_path):
    up(write(tmp_path, "main.yaml", VOLUME % ("data", 2)))
    assert "hotplate move demo data disk\n" in plan(
        "-t", write(tmp_path, "main.yaml", VOLUME % ("disk", 2))
    )
    write(tmp_path, "inner.yaml", VOLUME % ("data", 2))
    nested = write(tmp_path, "main.yaml", "resources: {storage: {type: inner.yaml}}")
    assert "hotplate move demo data storage/data\n" in plan("-t", nested)


def test_a_retained_resource_is_no_loss(tmp_path):
    kept = (VOLUME % ("data", 1)).replace("properties", "deletion_policy: Retain, properties")
    up(write(tmp_path, "main.yaml", kept))
    text = hotplate("down", "demo", status=2).stderr
    assert "- forget data" in text and "stays in the cloud" in text and "LOST" not in text


def test_what_the_cloud_will_refuse_is_an_error(tmp_path):
    up(write(tmp_path, "main.yaml", VOLUME % ("data", 2)))
    smaller = write(tmp_path, "main.yaml", VOLUME % ("data", 1))
    assert "data will fail" in hotplate("plan", "demo", "-t", smaller, status=1).stderr
    [found] = hotplate_json("plan", "demo", "-t", smaller, status=1)["diagnostics"]
    assert (found["code"], found["severity"]) == ("will-fail", "error")


def test_peak_use_is_compared_with_the_quota(server):
    set_quota("compute", instances=1, ram=100_000)
    replacing = plan("-t", server, "-P", "greeting=bye")
    assert "MAY GO OVER QUOTA: compute.instances needs up to 2 of 1" in replacing
    resizing = hotplate_json("plan", "demo", "-t", server, "-P", "flavor=m1.small")["quotas"]
    [ram] = resizing  # a resize takes no further instance
    assert ram["name"] == "compute.ram" and ram["used"] < ram["peak"] == ram["final"]
    other = hotplate("plan", "other", "--sandbox", "-t", EXAMPLE).stdout
    assert "OVER QUOTA: compute.instances needs 4 of 1 (1 in use now)" in other


def test_replace_renews_only_that_resource_and_what_hangs_on_it():
    up(EXAMPLE)
    before = ids()
    hotplate("up", "demo", "--existing", "--replace", "web/1/floating_ip", "--yes")
    assert [address for address, id in ids().items() if before[address] != id] == [
        "web/1/floating_ip"
    ]
    refusal = hotplate("plan", "demo", "--existing", "--replace", "web/1/flaoting_ip", status=1)
    assert "Did you mean web/1/floating_ip?" in refusal.stderr
