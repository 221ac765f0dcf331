"""Walks the route table as callers who must get nothing, and with input that must not hurt."""

import itertools
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from hotplate.server.api.routing import Role
from hotplate.server.app import ROUTES
from hotplate.server.identity import Caller, UnauthorizedError
from hotplate.store.tables import metadata
from tests.support.api_templates import EMPTY, VALUE, one
from tests.support.command import until
from tests.support.serving import Api, serving

MARK = "only-the-owner-may-see-this"
VICTIM = f"""
heat_template_version: wallaby
description: {MARK}
resources:
  value: {{type: OS::Heat::Value, properties: {{value: {MARK}}}, metadata: {{a: {MARK}}}}}
  mine: {{type: OS::Heat::WaitConditionHandle, properties: {{signal_transport: HEAT_SIGNAL}}}}
  token: {{type: OS::Heat::WaitConditionHandle}}
  inner: {{type: inner.yaml}}
outputs:
  value: {{value: {MARK}}}
  user: {{value: {{get_attr: [mine, signal]}}}}
  token: {{value: {{get_attr: [token, token]}}}}
"""
EVERY_ROUTE = pytest.mark.parametrize("route", ROUTES, ids=lambda r: f"{r.method} {r.path}")
# What each route would accept from its owner.
BODIES = {
    "act": {"suspend": None},
    "mark_resource": {"mark_unhealthy": True},
    "update_deployment": {"status": "COMPLETE"},
}


class Tokens:
    """Stands for Keystone. A token spells out its user, project and roles."""

    def __init__(self, sandbox):
        self._sandbox = sandbox

    def __getattr__(self, name):
        return getattr(self._sandbox, name)

    def authenticate(self, token, project_id):
        if token.count("|") != 2:
            raise UnauthorizedError("no such token")
        user, project, roles = token.split("|")
        return Caller(user, user, project, frozenset(roles.split(",")))


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("secured"), authority=Tokens) as service:
        owner = Api(service.config.url, "victim", "owner|victim|member,reader")
        url = owner.create(VICTIM, "target", files={"inner.yaml": VALUE})
        snapshot = owner.call("POST", f"{url}/snapshots", {}).json()
        owner.wait(url, "SNAPSHOT_COMPLETE")
        config = owner.call("POST", "/software_configs", {"name": MARK}).json()["software_config"]
        body = {"config_id": config["id"], "server_id": "server", "action": MARK}
        deployment = owner.call("POST", "/software_deployments", body).json()
        names = {
            "stack_name": "target",
            "stack_id": url.rpartition("/")[2],
            "arn:path": f"openstack:heat::victim:stacks/target/{url.rpartition('/')[2]}",
            "resource_name": "value",
            "event_id": owner.get(f"{url}/resources/value/events")["events"][0]["id"],
            "output_key": "value",
            "snapshot_id": snapshot["id"],
            "config_id": config["id"],
            "deployment_id": deployment["software_deployment"]["id"],
            "server_id": "server",
            "type_name": "OS::Heat::None",
            "template_version": "heat_template_version.wallaby",
        }
        inner = dict(zip(names, owner.nested(url, "inner").split("/")[-2:], strict=False))
        outputs = owner.outputs(url)
        outputs["user"] = json.loads(outputs["user"])["user_id"]
        yield SimpleNamespace(
            service=service, owner=owner, url=url, names=names, inner=inner, **outputs
        )


def path_of(route, names):
    path = route.path
    for name, value in names.items():
        path = path.replace(f"{{{name}}}", value)
    assert "{" not in path, "the scene needs a value for this route"
    return path


def ask(scene, route, project, token, names=None):
    body = BODIES.get(route.handler.__name__) or {
        "stack_name": "intruder",
        "template": EMPTY,
        "config_id": scene.names["config_id"],
        "server_id": "server",
    }
    api = Api(scene.service.config.url, project, token)
    return api.call(route.method, path_of(route, scene.names | (names or {})), body)


@contextmanager
def untouched(scene):
    """Nothing of the victim's changes."""

    def records():
        found, stack_id = [], scene.names["stack_id"]
        with scene.service.store.database.reading() as connection:
            for table in metadata.sorted_tables:
                mine = {"project_id": "victim", "stack_id": stack_id}
                columns = [each for each in table.c if each.name != "called_at"]
                for name in sorted(mine.keys() & table.c.keys()):
                    query = sa.select(*columns).where(table.c[name] == mine[name])
                    found.append(connection.execute(query).all())
        return found

    before = records()
    yield
    assert records() == before


@EVERY_ROUTE
def test_the_scene_is_there_to_be_found(scene, route):
    if route.method == "GET" and route.role is not Role.ADMIN:
        assert ask(scene, route, "victim", "owner|victim|member,reader").status_code in (200, 302)


@EVERY_ROUTE
def test_no_token_and_a_guests_secret_open_nothing(scene, route):
    with untouched(scene):
        for token in (None, "made-up", scene.token):
            reply = ask(scene, route, "victim", token)
            assert reply.status_code == 401
            assert reply.headers["www-authenticate"].startswith("Keystone")


@EVERY_ROUTE
def test_another_project_gets_nothing(scene, route):
    token = "stranger|other|member,reader"
    with untouched(scene):
        assert ask(scene, route, "victim", token).status_code == 403
        for names in ({}, scene.inner):
            reply = ask(scene, route, "other", token, names)
            assert MARK not in reply.text
            assert not reply.is_redirect
            if any(f"{{{name}" in route.path for name in ("stack_", "config_id", "deployment_id")):
                assert reply.status_code == 404


@EVERY_ROUTE
def test_a_stack_domain_user_gets_nothing_of_another_resource(scene, route):
    with untouched(scene):
        for project in ("victim", "guests"):
            reply = ask(scene, route, project, f"{scene.user}|guests|heat_stack_user")
            finds_its_stack = project == "guests" and route.handler.__name__ == "look_up"
            assert reply.status_code == (302 if finds_its_stack else 403)


def test_a_stack_domain_user_reaches_its_own_resource(scene):
    guest = Api(scene.service.config.url, "guests", f"{scene.user}|guests|heat_stack_user")
    own = f"/stacks/target/{scene.names['stack_id']}/resources/mine"
    guest.call("POST", f"{own}/signal", {"unset_hook": "pre-create"}, expect=403)
    guest.call("POST", f"{own}/signal", {"status": "SUCCESS", "data": "here"}, expect=200)
    until(lambda: "here" in json.dumps(guest.get(f"{own}/metadata")))
    until(lambda: scene.service.store.stack(scene.names["stack_id"]).lease_owner is None)


@EVERY_ROUTE
def test_a_reader_changes_nothing(scene, route):
    with untouched(scene):
        reply = ask(scene, route, "victim", "auditor|victim|reader")
    if route.role in (Role.MEMBER, Role.ADMIN):
        assert reply.status_code == 403


def test_a_member_may_not_use_an_administrators_type(scene):
    body = {"stack_name": "flavor", "template": one("OS::Nova::Flavor", ram=1, vcpus=1)}
    assert "OS::Nova::Flavor" in scene.owner.refusal("POST", "/stacks", body, expect=403)["message"]
    assert "OS::Nova::Flavor" not in scene.owner.get("/resource_types")["resource_types"]


# Malformed input.

JUNK = [1e308, -1, True, "", "\0", "\ud800", "x" * 300, [], [None], [[]], {}, {"\0": {"": None}}]
_STACK_FIELDS = """
    stack_name template template_url files files_container environment environment_files parameters
    clear_parameters tags timeout_mins disable_rollback converge adopt_stack_data
"""
_DEPLOYMENT_FIELDS = "config_id server_id input_values output_values action status status_reason"
# Previews and validation read the same fields with the same code, and store nothing.
FIELDS = {
    "preview_create": _STACK_FIELDS,
    "preview_update": _STACK_FIELDS,
    "create_stack": "stack_name tags timeout_mins",
    "validate": "parameters environment",
    "take_snapshot": "name",
    "signal_resource": "unset_hook",
    "mark_resource": "mark_unhealthy resource_status_reason",
    "create_config": "name group config inputs outputs options",
    "create_deployment": _DEPLOYMENT_FIELDS,
    "update_deployment": _DEPLOYMENT_FIELDS,
}
QUERIES = """
    limit marker sort_dir sort_keys nested_depth show_nested status name id tags not_tags_any type
    resource_name resource_status with_detail server_id support_status
"""
BROKEN = [b"", b"{", b"null", b"[]", b"7", b"\xff\xfe", b'{"a": NaN}', b"[" * 100_000, b"9" * 5000]


@pytest.fixture
def own_names(api, scene):
    url = api.create(VALUE, "target")
    config = api.call("POST", "/software_configs", {}).json()["software_config"]
    body = {"config_id": config["id"], "server_id": "server"}
    deployment = api.call("POST", "/software_deployments", body).json()["software_deployment"]
    ids = {"stack_id": url.rpartition("/")[2], "deployment_id": deployment["id"]}
    return scene.names | ids | {"config_id": config["id"]}


@EVERY_ROUTE
def test_malformed_input_is_never_a_fault(api, own_names, route):
    def survives(path, body=None, **query):
        reply = api.call(route.method, path, body, **query)
        assert reply.status_code < 500, (path, body and body[:200], query)

    path = path_of(route, own_names)
    for text in ("%00", "%ff", "%ed%a0%80", "x" * 36, "-" * 5000):
        for name in (name for name in own_names if f"{{{name}}}" in route.path):
            survives(path_of(route, own_names | {name: text}))
    if route.method == "GET" and "look_up" not in route.handler.__name__:
        for name in (
            QUERIES.split() if route.handler.__name__.startswith("list_") else ["with_attr"]
        ):
            for value in ("\0", "(" * 150, "9" * 19):
                survives(path, **{name: value})
    elif route.method != "DELETE" and "look_up" not in route.handler.__name__:
        for body in BROKEN:
            survives(path, body)
        names = (f"new{number}" for number in itertools.count())
        sound = {**own_names, "template": VALUE}
        for field in FIELDS.get(route.handler.__name__, "").split():
            for junk in JUNK:
                body = BODIES.get(route.handler.__name__, {**sound, "stack_name": next(names)})
                survives(path, json.dumps({**body, field: junk}).encode())


def test_an_oversized_body_is_refused(tmp_path):
    with serving(tmp_path) as service:
        service.engine.limits = service.engine.limits._replace(total_bytes=1000)
        api = Api(service.config.url)
        assert (
            api.refusal("POST", "/stacks", b" " * 1001, expect=413)["type"]
            == "RequestLimitExceeded"
        )
        chunked = api.http.post(f"{api.url}/stacks", content=iter([b" " * 600, b" " * 600]))
        assert chunked.status_code == 413


# Files and URLs.


@contextmanager
def website(pages):
    """A page is a text, or a URL to redirect to. Gives the host, and the paths that were asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            page = pages[self.path]
            self.send_response(302 if "://" in page[:8] else 200)
            self.send_header("Location", page.partition("\n")[0])
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def ways_to_name(url):
    yield {"template_url": url}
    yield {"template": one(url)}
    yield {"template": one("OS::Heat::Value", value={"get_file": url})}
    yield {"template": one("AWS::CloudFormation::Stack", TemplateURL=url)}
    yield {"template": one("A::B"), "environment": {"resource_registry": {"A::B": url}}}


def test_only_listed_hosts_are_fetched_from_and_no_file_is_read(tmp_path):
    local = tmp_path / "local.yaml"
    local.write_text(VALUE)
    with website({"/t.yaml": VALUE}) as (unlisted, asked):
        pages = {"/t.yaml": VALUE, "/away.yaml": f"http://{unlisted}/t.yaml"}
        with (
            website(pages) as (listed, _),
            serving(tmp_path, template_hosts=(listed,)) as service,
        ):
            api = Api(service.config.url)
            for body in ways_to_name(f"http://{listed}/t.yaml"):
                api.call("POST", "/validate", body, expect=200)
            for url in (
                str(local),
                local.as_uri(),
                f"http://{unlisted}/t.yaml",
                f"http://{listed}@{unlisted}/t.yaml",
                f"http://{listed}/away.yaml",
            ):
                for body in ways_to_name(url):
                    api.call("POST", "/stacks", {"stack_name": "demo", **body}, expect=400)
        assert asked == []
