"""The server on the lab's Keystone, with the clients that people use. The catalog is left alone."""

import json
import os
import subprocess
import uuid
from itertools import takewhile
from pathlib import Path

import openstack
import pytest
import sqlalchemy as sa
import yaml
from keystoneauth1.identity import v3
from keystoneauth1.session import Session

from hotplate.store.credentials import load_grant
from hotplate.store.tables import trusts
from tests.support.api_templates import EMPTY, VALUE, one
from tests.support.clouds import lab_cloud
from tests.support.command import until
from tests.support.serving import Api, as_user, give_back_trusts, serving_the_lab

WAIT = """
heat_template_version: wallaby
resources:
  handle: {type: OS::Heat::WaitConditionHandle, properties: {signal_transport: HEAT_SIGNAL}}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 300}}
outputs:
  data: {value: {get_attr: [wait, data]}}
"""


@pytest.fixture(scope="module")
def clouds(lab):
    return yaml.safe_load(Path(lab["OS_CLIENT_CONFIG_FILE"]).read_text())["clouds"]


@pytest.fixture(scope="module")
def service(lab, tmp_path_factory):
    with serving_the_lab(lab, tmp_path_factory.mktemp("keystone")) as running:
        yield running


@pytest.fixture
def demo(service, lab):
    return as_user(service, lab_cloud(lab).session)


@pytest.fixture
def name():
    return f"served-{uuid.uuid4().hex[:8]}"


def test_a_project_sees_its_own_stacks_and_an_administrator_all(service, lab, demo, name):
    url = demo.create(EMPTY, name)
    Api(service.config.url, demo.project, "made-up").call("GET", url, expect=401)
    other = as_user(service, lab_cloud(lab, "alt").session)
    other.call("GET", url, expect=403)
    other.call("GET", url.replace(demo.project, other.project), expect=404)
    admin = as_user(service, lab_cloud(lab, "admin").session)
    assert [each["project"] for each in admin.get("/stacks", name=name)["stacks"]] == [demo.project]
    admin.delete(url)


def test_a_stack_outlives_its_callers_token(service, lab, clouds, demo, name):
    session = Session(v3.Password(**clouds["demo"]["auth"]))
    hooks = {"resource_registry": {"resources": {"it": {"hooks": "pre-create"}}}}
    template = one("OS::Nova::ServerGroup", policies=["affinity"])
    url = as_user(service, session).create(template, name, environment=hooks, reach=None)
    token = session.get_token()
    session.delete(f"{lab['LAB_AUTH_URL']}/auth/tokens", headers={"X-Subject-Token": token})
    clear = {"unset_hook": "pre-create"}
    until(lambda: demo.call("POST", f"{url}/resources/it/signal", clear).is_success)
    demo.wait(url, "CREATE_COMPLETE")
    login = service.credentials.transport(service.store.find(name)).session.auth.auth_ref
    assert (login.trust_scoped, login.user_id) == (True, lab_cloud(lab).user_id)

    give_back_trusts(service)
    trust = f"{lab['LAB_AUTH_URL']}/OS-TRUST/trusts/{login.trust_id}"
    assert lab_cloud(lab).session.get(trust).ok  # a stack still needs it
    demo.delete(url)
    give_back_trusts(service)
    assert lab_cloud(lab).session.get(trust, raise_exc=False).status_code == 404
    with service.store.database.reading() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(trusts)) == 0


def test_a_credential_with_access_rules_may_do_what_they_allow(service, lab, demo, name):
    own = lab_cloud(lab)
    credentials = f"{lab['LAB_AUTH_URL']}/users/{own.user_id}/application_credentials"
    allowed = ("POST", "/v1/*/stacks"), ("GET", "/v1/{project}/stacks/**")
    rules = [{"service": "orchestration", "method": verb, "path": path} for verb, path in allowed]
    rules.append({"service": "compute", "method": "DELETE", "path": "/**"})
    asked = {"application_credential": {"name": name, "access_rules": rules}}
    made = own.session.post(credentials, json=asked).json()["application_credential"]
    demo.delete(demo.create(EMPTY, name))  # so that its user has a trust
    try:
        login = v3.ApplicationCredential(
            lab["LAB_AUTH_URL"],
            application_credential_id=made["id"],
            application_credential_secret=made["secret"],
        )
        limited = as_user(service, Session(login))
        url = limited.create(one("OS::Nova::ServerGroup", policies=["affinity"]), name)
        limited.call("GET", "/stacks", expect=401)
        limited.call("DELETE", url, expect=401)
        assert load_grant(service.store, service.store.find(name).id)["trust"] is None
        demo.delete(url)
    finally:
        own.session.delete(f"{credentials}/{made['id']}")


def test_a_guest_signals_as_a_user_of_the_stack_domain(service, lab, demo, name):
    url = demo.create(WAIT, name, reach=None)
    until(lambda: demo.resources(url, name="wait", status="IN_PROGRESS"))
    given = json.loads(demo.get(f"{url}/resources/handle")["resource"]["attributes"]["signal"])
    login = {key: given[key] for key in ("auth_url", "user_id", "password", "project_id")}
    guest = as_user(service, Session(v3.Password(**login)))
    guest.call("GET", "/stacks", expect=403)
    guest.call("POST", given["alarm_url"].replace("/handle/", "/wait/"), {}, expect=403)
    guest.call("POST", given["alarm_url"], {"status": "SUCCESS", "data": "up"}, expect=200)
    demo.wait(url, "CREATE_COMPLETE")
    assert json.loads(demo.outputs(url)["data"]) == {"1": "up"}
    demo.delete(url)
    admin = lab_cloud(lab, "admin").session
    for path in (f"users/{given['user_id']}", f"projects/{given['project_id']}"):
        assert admin.get(f"{lab['LAB_AUTH_URL']}/{path}", raise_exc=False).status_code == 404


def test_the_openstack_command(lab, demo, name, tmp_path):
    # Its Heat plug-in ignores an endpoint override, and this login takes no catalog.
    login = {"endpoint": demo.url, "token": demo.http.headers["X-Auth-Token"]}
    pointed = {"demo": {"auth_type": "admin_token", "auth": login}}
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": pointed}))
    (tmp_path / "good.yaml").write_text(VALUE)
    (tmp_path / "inner.yaml").write_text(json.dumps(one("OS::Heat::TestResource", fail=True)))
    env = os.environ | lab | {"OS_CLIENT_CONFIG_FILE": str(tmp_path / "clouds.yaml")}
    env["PYTHONUNBUFFERED"] = "1"
    options = {"env": env, "cwd": tmp_path, "text": True, "stdout": subprocess.PIPE}

    def stack(arguments):
        command = ["openstack", "stack", *arguments.split()]
        return subprocess.run(command, check=True, **options).stdout

    assert "CREATE_COMPLETE" in stack(f"create --wait --poll 1 -t good.yaml {name}")
    url = demo.call("GET", f"/stacks/{name}").headers["location"]
    dry_run = json.loads(stack(f"update --dry-run --existing --parameter text=b -f json {name}"))
    assert [each["resource_name"] for each in dry_run["updated"]] == ["value"]
    files = {"inner.yaml": (tmp_path / "inner.yaml").read_text()}
    following = ["openstack", "stack", "event", "list", "--follow", "--nested-depth", "2", name]
    with subprocess.Popen(following, **options) as follower:
        try:
            assert "Stack CREATE started" in follower.stdout.readline()
            demo.update(url, template=one("inner.yaml", "outer"), files=files, reach=None)
            lines = takewhile(lambda line: "UPDATE_FAILED" not in line, follower.stdout)
            assert any("[outer.it]: CREATE_FAILED" in line for line in lines)
        finally:
            follower.kill()
    demo.wait(url, "UPDATE_FAILED")
    assert stack(f"failures list {name}").startswith(f"{name}.outer.it:")
    stack(f"delete --yes {name}")
    demo.wait(url, "DELETE_COMPLETE")


@pytest.mark.filterwarnings("ignore")  # the SDK warns of its own deprecations
def test_openstacksdk(lab, demo, name, tmp_path):
    (tmp_path / "main.yaml").write_text(VALUE)
    session = lab_cloud(lab).session
    cloud = openstack.connection.Connection(
        session=session, orchestration_endpoint_override=demo.url
    )
    heat, file = cloud.orchestration, str(tmp_path / "main.yaml")

    # Ansible's openstack.cloud.stack makes these calls.
    assert (
        cloud.create_stack(name, template_file=file, wait=True, text="a").status
        == "CREATE_COMPLETE"
    )
    cloud.update_stack(name, template_file=file, text="b", tags="sdk")
    stack = heat.wait_for_status(heat.find_stack(name), "UPDATE_COMPLETE", interval=0.1, wait=60)
    assert {each["output_key"]: each["output_value"] for each in stack.outputs}["text"] == "b"
    assert [each.id for each in heat.stacks(tags=["sdk"])] == [stack.id]
    assert {each.name for each in heat.resources(stack)} == {"value", "after"}
    assert heat.get_stack_template(stack).description == "One value."
    assert "text" in heat.validate_template(VALUE).parameters
    assert any(each.resource_name == "value" for each in heat.stack_events(stack))
    heat.delete_stack(stack)
    heat.wait_for_delete(stack, interval=0.1, wait=60)
    assert cloud.get_stack(name) is None
