"""The JSON behind each view."""

import asyncio
import json

import pytest

from tests.support.world import World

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
TIMED = """\
heat_template_version: wallaby
resources:
  slow: {type: OS::Heat::TestResource, properties: {wait_secs: 0.5}}
  quick: {type: OS::Heat::TestResource}
  aside: {type: OS::Heat::TestResource, depends_on: quick}
  nested: {type: inner.yaml, depends_on: [quick, slow]}
"""
TIMED_INNER = """\
heat_template_version: wallaby
resources:
  brief: {type: OS::Heat::TestResource}
  first: {type: OS::Heat::TestResource, properties: {wait_secs: 0.2}}
  second: {type: OS::Heat::TestResource, depends_on: first}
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


def test_the_critical_path_follows_what_was_waited_for(world, view):
    patient = World(world.home, sleep=asyncio.sleep)
    patient.deploy(TIMED, files={"inner.yaml": TIMED_INNER})
    patient.close()
    timeline = view("timeline")
    critical = [bar["address"] for bar in timeline["bars"] if bar["critical"]]
    assert critical == ["slow", "nested", "nested/first", "nested/second"]
    assert timeline["count"] == 7
    assert all(0 <= bar["start"] <= bar["end"] <= timeline["length"] for bar in timeline["bars"])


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


def test_drift_is_read_from_the_cloud(world, view):
    world.deploy(NETWORK)
    assert view("drift") == []
    cloud, path = world.engine.cloud(world.transport), f"/networks/{world.ids()['net']}"
    asyncio.run(cloud.put("network", path, {"network": {"name": "after"}}))
    [drift] = view("drift")
    assert drift["differences"] == [{"name": "name", "old": "before", "new": "after"}]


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
