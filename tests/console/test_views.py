"""The JSON behind each view."""

import json
from types import SimpleNamespace

import pytest

from hotplate.app import Request, deploy, new_stack
from hotplate.engine.preparing.identity import identity_of
from tests.support.world import bundle_of

SECRETS = """\
heat_template_version: wallaby
parameters:
  password: {type: string, hidden: true, default: first-secret}
  size: {type: number, default: 1}
resources:
  generated: {type: OS::Heat::RandomString}
  joined:
    type: OS::Heat::Value
    properties:
      value: {list_join: [":", [user, {get_param: password}]]}
  inner:
    type: inner.yaml
    properties: {key: written-secret}
outputs:
  plain: {value: {get_param: size}}
  given: {value: {get_param: password}}
  derived: {value: {get_attr: [joined, value]}}
  generated: {value: {get_resource: generated}}
  nested: {value: {get_attr: [inner, key]}}
"""
INNER = """\
heat_template_version: wallaby
parameters:
  key: {type: string, hidden: true}
resources:
  copy: {type: OS::Heat::Value, properties: {value: {get_param: key}}}
outputs:
  key: {value: {get_param: key}}
"""
FAILING = """\
heat_template_version: wallaby
resources:
  group:
    type: OS::Heat::ResourceGroup
    properties: {count: 1, resource_def: {type: member.yaml}}
"""
MEMBER = """\
heat_template_version: wallaby
resources:
  fine: {type: OS::Heat::TestResource}
  broken:
    type: OS::Heat::TestResource
    depends_on: fine
    properties: {fail: true}
"""
NETWORK = """\
heat_template_version: wallaby
resources:
  net: {type: OS::Neutron::Net, properties: {name: before}}
"""


def test_no_view_shows_a_secret(world, view):
    world.deploy(SECRETS, files={"inner.yaml": INNER})
    changed = SECRETS.replace("first-secret", "second-secret")
    outputs = world.deploy(changed, {"password": "third-secret"}, files={"inner.yaml": INNER})
    shown = {each["name"]: each["value"] for each in view("outputs")}
    assert shown == dict.fromkeys(["given", "derived", "generated", "nested"], "******") | {
        "plain": "1"
    }
    everything = json.dumps(
        [
            *(view(name) for name in ("summary", "picture", "timeline", "history", "events")),
            *(view("resource", at=address) for address in world.rows()),
            *(view("difference", old=old, new=new) for old, new in [(0, 1), (1, 2), (2, 1)]),
        ]
    )
    assert "-secret" not in everything and outputs["generated"] not in everything
    assert view("resource", at="joined")["row"]["properties"] == {"value": "user:******"}


def test_a_value_that_is_hidden_later_is_hidden_in_the_earlier_revision_too(world, view):
    world.deploy(SECRETS.replace("hidden: true, ", ""), files={"inner.yaml": INNER})
    world.deploy(SECRETS, {"password": "other"}, files={"inner.yaml": INNER})
    difference = view("difference", old=1, new=2)
    assert difference["parameters"] == [{"name": "password", "old": "******", "new": "******"}]
    assert difference["files"] and "first-secret" not in json.dumps(difference)


def test_history_has_the_differences_between_revisions(world, view):
    world.deploy(SECRETS, files={"inner.yaml": INNER})
    world.deploy(SECRETS.replace("user", "admin"), {"size": 2}, files={"inner.yaml": INNER})
    assert [(each["state"], each["previous"], each["revision"]) for each in view("history")] == [
        ("UPDATE_COMPLETE", 1, 2),
        ("CREATE_COMPLETE", 0, 1),
    ]
    difference = view("difference", old=1, new=2)
    assert difference["parameters"] == [{"name": "size", "old": "1", "new": "2"}]
    [file] = difference["files"]
    assert [line for line in file["lines"] if line[0] in "+-"] == [
        '-      value: {list_join: [":", [user, {get_param: password}]]}',
        '+      value: {list_join: [":", [admin, {get_param: password}]]}',
    ]


@pytest.mark.parametrize(
    ("old", "new"), [([0], [False]), ({"a": 1}, {"a": True}), ([1], [1.0]), ([1], ["1"])]
)
def test_history_tells_values_of_different_types_apart(world, view, old, new):
    template = "{heat_template_version: wallaby, parameters: {given: {type: json}}}"
    for value in (old, new):
        world.deploy(template, {"given": value})
    [found] = view("difference", old=1, new=2)["parameters"]
    assert found["old"] != found["new"]


@pytest.mark.parametrize("rolls_back", [False, True])
def test_a_failure_leads_to_its_cause_and_line(world, view, rolls_back):
    world.up(FAILING, files={"member.yaml": MEMBER}, roll_back_on_failure=rolls_back)
    [failure] = view("summary")["failures"]
    assert failure["address"] == "group/0/broken"
    found = view("resource", at=failure["address"], operation=failure["operation"])
    assert found["failure"]["message"] == "ValueError: Test Resource failed broken"
    source = found["source"]
    assert (source["file"], source["line"]) == ("member.yaml", 4)
    assert source["lines"][source["line"] - source["first"]] == "  broken:"
    assert (found["row"] is None) == rolls_back


def test_a_failed_group_names_the_cause_inside_it_until_that_is_mended(world, view):
    world.up(FAILING, files={"member.yaml": MEMBER})
    assert view("resource", at="group")["failure"]["address"] == "group/0/broken"
    assert "failure" not in view("resource", at="group/0/fine")
    stamp = view("summary")["stamp"]
    world.deploy(FAILING, files={"member.yaml": MEMBER.replace("true", "false")})
    assert "failure" not in view("resource", at="group")
    assert view("summary")["failures"] == [] and view("summary")["stamp"] != stamp


def test_events_come_in_pages_and_can_be_searched(world, view):
    member = MEMBER.replace("true", "false")
    world.deploy(FAILING.replace("count: 1", "count: 30"), files={"member.yaml": member})
    first = view("events")
    second = view("events", before=first["events"][-1]["id"])
    assert (first["more"], second["more"]) == (True, False)
    seen = [each["id"] for each in first["events"] + second["events"]]
    assert seen == [each.id for each in reversed(world.events())]
    found = view("events", search="/7/FINE complete")["events"]
    assert [(each["address"], each["state"]) for each in found] == [
        ("group/7/fine", "CREATE_COMPLETE")
    ]
    assert view("events", search="%")["events"] == []


def test_an_operation_that_nobody_works_on_is_said_to_be_so(world, view):
    prepared = world.prepare(NETWORK)
    with world.store.database.writing() as connection:
        world.engine.submit(connection, prepared)
    assert view("summary")["abandoned"]
    world.engine.converge(prepared.stack.id, world.transport)
    assert not view("summary")["abandoned"]


def test_without_the_key_only_what_is_encrypted_is_refused(world, request):
    world.up(FAILING, files={"member.yaml": MEMBER})
    (world.home / "key").unlink()
    view = request.getfixturevalue("view")
    assert view("picture")["inside"][0]["condition"] == "failed"
    assert view("resource", at="group/0/broken")["failure"]["message"]
    assert "encryption key" in view("difference", status=503, old=0, new=1)["message"]


@pytest.mark.parametrize(
    ("name", "query", "status"),
    [
        ("resource", {"at": "nothing"}, 404),
        ("resource", {"at": "a\0b"}, 400),
        ("timeline", {"operation": 7}, 404),
        ("timeline", {"operation": "²"}, 400),
        ("events", {"before": "9" * 30}, 400),
        ("difference", {"new": 9}, 404),
        ("nothing", {}, 404),
    ],
)
def test_a_wrong_question_gets_a_message(world, view, name, query, status):
    world.deploy(NETWORK)
    assert view(name, status, **query)["message"]


class TestOnPostgreSQL:
    @pytest.fixture
    def database_url(self, postgres_url):
        return postgres_url

    def test_every_query_works(self, world, view):
        world.up(FAILING, files={"member.yaml": MEMBER})
        assert view("summary")["tally"] == {"complete": 1, "failed": 3}
        assert view("timeline")["count"] == 4
        assert view("resource", at="group/0")["source"]["line"] == 4
        assert len(view("events", search="_fail", before=99999999999)["events"]) == 4
        assert [each["address"] for each in view("summary")["failures"]] == ["group/0/broken"]

    def test_stacks_of_one_name_in_several_projects_stay_apart(self, world, visitor):
        for project in ("red", "blue"):
            stack = new_stack("demo", world.transport.identity._replace(project_id=project))
            template = {
                "heat_template_version": "wallaby",
                "resources": {f"Ü-{project}": {"type": "OS::Heat::None"}},
                "outputs": {"owner": {"value": {"get_param": "OS::project_id"}}},
            }
            cloud = SimpleNamespace(identity=identity_of(stack))
            request = Request(bundle_of(json.dumps(template)))
            prepared = deploy.prepare_up(world.engine, stack, cloud, request)
            assert world.engine.apply(prepared, cloud).succeeded

        def get(path, **query):
            return visitor.get(f"/api/stacks{path}", params=query, headers=visitor.session).json()

        listed = {each["project"]: f"/{each['id']}" for each in get("")}
        assert listed.keys() == {"red", "blue"}
        for project, path in listed.items():
            assert get(f"{path}/summary")["tally"] == {"complete": 1}
            assert get(f"{path}/outputs")[0]["value"] == project
            found = [*get(f"{path}/events", search="ü")["events"], *get(f"{path}/timeline")["bars"]]
            assert [each["address"] for each in found] == [f"Ü-{project}"] * 3
