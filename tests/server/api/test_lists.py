from tests.support.api_templates import EMPTY, TREE, TREE_FILES, VALUE, one
from tests.support.serving import links


def test_stacks_are_filtered_sorted_and_paged(on_each_database):
    api = on_each_database

    def names(**query):
        return "".join(each["stack_name"] for each in api.get("/stacks", **query)["stacks"])

    api.create(EMPTY, "b", tags="x,y")
    api.create(EMPTY, "a", tags=["X", "y%"])
    api.create(one("OS::Heat::TestResource", fail=True), "c", reach="CREATE_FAILED")
    api.create(EMPTY, "h", tags="hidden,x")
    api.delete(api.create(EMPTY, "d"))

    assert names() == "cab"
    assert names(show_hidden=True, show_deleted=True) == "dhcab"
    assert names(sort_keys="stack_name") == "abc"
    assert names(sort_keys=["stack_status", "creation_time"], sort_dir="desc") == "cab"
    assert names(status="FAILED") == names(stack_status="CREATE_FAILED") == names(name="c") == "c"
    assert names(status="UPDATE_FAILED") == ""
    assert (names(tags="x,y"), names(tags="x,X"), names(tags_any="x,X")) == ("b", "", "ab")
    assert (names(not_tags="x,y"), names(not_tags_any="x,y%")) == ("ca", "c")

    for order, expected in (({}, "cab"), ({"sort_keys": "updated_time"}, None)):
        first = api.get("/stacks", limit=2, with_count=True, **order)
        second = api.get(links(first)["next"])
        paged = "".join(each["stack_name"] for each in first["stacks"] + second["stacks"])
        assert (first["count"], "links" in second) == (3, False)
        assert paged == (expected or names(**order))
    assert [each["stack_name"] for each in api.get("/stacks/detail")["stacks"]] == [*"cab"]


def test_a_nested_stack_is_read_like_any_other(on_each_database):
    api = on_each_database
    root = api.create(TREE, files=TREE_FILES)
    group = api.nested(root, "group")
    member = api.nested(group, "1")
    name, id = member.split("/")[-2:]

    shown = api.get(member)["stack"]
    assert shown["parent"] == group.rpartition("/")[2]
    assert shown["stack_status_reason"] == "Stack CREATE completed successfully"
    assert (shown["parameters"]["text"], shown["parameters"]["other"]) == ("member 1", "******")
    assert api.outputs(member)["text"] == "member 1"
    assert api.get(f"{member}/template")["description"] == "One value."
    assert api.get(f"{group}/template")["resources"].keys() == {"0", "1"}
    for key in (name, id):
        assert api.call("GET", f"/stacks/{key}", expect=302).headers["location"] == member

    by_arn = f"/stacks/arn:openstack:heat::{api.project}:stacks/{name}/{id}/resources/value"
    assert api.call("GET", by_arn).headers["location"] == f"{member}/resources/value"

    listed = api.get("/stacks", show_nested=True, owner_id=shown["parent"])["stacks"]
    assert {links(each)["self"] for each in listed} == {member, api.nested(group, "0")}
    assert "Ask it of the stack demo" in api.refusal("DELETE", member)["message"]


def test_resources_are_listed_to_a_depth(on_each_database):
    api = on_each_database
    url = api.create(TREE, files=TREE_FILES)
    sizes = [len(api.get(f"{url}/resources", nested_depth=n)["resources"]) for n in (0, 1, 2, 99)]
    assert sizes == [2, 4, 8, 8]
    value = api.resources(url, nested_depth=2, type="TestResource", status="COMPLETE")["value"]
    assert (value["parent_resource"], value["required_by"]) == ("1", ["after"])
    assert api.get(links(value)["self"])["resource"]["attributes"] == {"output": "member 1"}
    detailed = api.resources(url, with_detail=True)
    assert detailed["secret"]["attributes"] == {"value": api.outputs(url)["secret"]}
    assert len(detailed["group"]["attributes"]["refs"]) == 2
    api.call("GET", f"{url}/resources", expect=400, colour="red")


def test_a_resource_marked_by_its_id_is_replaced(api):
    url = api.create(VALUE)
    before = api.resources(url)["value"]["physical_resource_id"]
    api.call("PATCH", f"{url}/resources/{before}", {"mark_unhealthy": True}, expect=200)
    assert api.resources(url)["value"]["resource_status"] == "CHECK_FAILED"
    api.update(url, "PATCH")
    assert api.resources(url)["value"]["physical_resource_id"] != before


def test_events_are_followed_by_marker(on_each_database):
    api = on_each_database
    url = api.create(TREE, files=TREE_FILES)

    def events(stack=url, **query):
        return api.get(f"{stack}/events", **query)["events"]

    own = events(sort_dir="asc")
    assert [each["resource_name"] for each in own] == [
        "demo",
        "secret",
        "secret",
        "group",
        "group",
        "demo",
    ]
    assert own[-1]["physical_resource_id"] == url.rpartition("/")[2]
    assert events() == own[::-1]
    assert events(sort_dir="asc", marker=own[1]["id"], limit=2) == own[2:4]
    assert events(sort_dir="asc", resource_name="secret", resource_status="COMPLETE") == [own[2]]
    assert api.get(links(own[1])["self"])["event"]["resource_type"] == "OS::Heat::RandomString"
    assert [len(events(nested_depth=n)) for n in (1, 2)] == [10, 18]

    deep = events(nested_depth=2, resource_name="value")[0]
    member = links(deep)["stack"]
    assert links(deep)["root_stack"] == url
    assert events(member)[0]["resource_name"] == member.split("/")[-2]
    assert len(events(member)) == 6
    api.call("GET", f"{url}/resources/nothing/events", expect=404)

    api.delete(url)
    assert events(limit=1, nested_depth=2)[0]["resource_status"] == "DELETE_COMPLETE"
