"""`moved`, `adopt`, `protect`, `ignore_changes` and `allow_data_loss`, as the engine takes them."""

import json

import pytest

from hotplate.app import lifecycle
from hotplate.app.approval import approved
from hotplate.app.review import Review, has_changes
from hotplate.app.scale import prepare_resize
from hotplate.cli.plan_view import plan_lines
from hotplate.errors import (
    ConflictError,
    DataLossError,
    NotFoundError,
    ProtectedError,
    UsageError,
)
from tests.support.faults import FragileWorld, breaks
from tests.support.trees import VERSION, define, ref

DISK = define("OS::Cinder::Volume", size=1)


@pytest.fixture
def world(tmp_path):
    world = FragileWorld(tmp_path)
    yield world
    world.close()


def template(parameters=(), **resources):
    declared = {name: {"type": "string"} for name in parameters}
    return json.dumps({**VERSION, "parameters": declared, "resources": resources})


def server(script="one", **more):
    properties = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    return define("OS::Nova::Server", **properties | more, user_data=script, user_data_format="RAW")


def group(member, count=2):
    definition = {"type": member["type"], "properties": member["properties"]}
    return define("OS::Heat::ResourceGroup", count=count, resource_def=definition)


def text(prepared):
    return "\n".join(plan_lines(prepared, Review()))


def make_volume(world):
    return world.ask("post", "block-storage", "/volumes", {"volume": {"size": 1}})["volume"]["id"]


# moved

NESTED = {"files": {"db.yaml": template(data=DISK)}, "declare": {"moved": {"data": "db/data"}}}


def test_a_move_is_shown_made_once_and_reversed_by_a_rollback(world):
    world.deploy(template(data=DISK))
    id, new = world.ids()["data"], template(db=define("db.yaml"))
    prepared = world.prepare(new, **NESTED)
    assert "data moves to db/data" in text(prepared) and has_changes(prepared)
    assert world.ids() == {"data": id}
    for _ in range(2):
        world.deploy(new, **NESTED)
        assert world.ids()["db/data"] == id
        assert not has_changes(world.prepare(new, **NESTED))
    assert world.rollback().succeeded
    assert world.ids() == {"data": id}
    world.deploy(new, **NESTED)
    assert (world.ids()["db/data"], world.sandbox.losses()) == (id, [])


def test_an_applied_move_leaves_a_new_resource_at_the_old_address_alone(world):
    world.deploy(template(data=DISK))
    world.deploy(template(db=define("db.yaml")), **NESTED)
    moved = world.ids()["db/data"]
    world.deploy(template(db=define("db.yaml"), data=DISK), **NESTED)
    newer = world.ids()["data"]
    assert world.ids()["db/data"] == moved != newer
    world.deploy(template(data=DISK), **NESTED)
    world.deploy(template(db=define("db.yaml"), data=DISK), **NESTED)
    assert world.ids()["data"] == newer


def test_a_pattern_moves_every_member_that_stays(world):
    main = template(web=group(define("member.yaml"), 3))
    world.deploy(main, files={"member.yaml": template(vm=server())})
    before = world.ids()
    world.deploy(
        template(web=group(define("member.yaml"), 2)),
        files={"member.yaml": template(server=server())},
        declare={"moved": {"web/*/vm": "web/*/server"}},
    )
    after = world.ids()
    assert [after[f"web/{n}/server"] for n in "01"] == [before[f"web/{n}/vm"] for n in "01"]
    assert [id for kind, id, _ in world.sandbox.losses() if kind == "server"] == [
        before["web/2/vm"]
    ]


@pytest.mark.parametrize("moved", [{"a": "b", "b": "c"}, {"b": "c", "a": "b"}])
@pytest.mark.parametrize(("old", "new"), [("a", "c"), ("b", "c"), ("ab", "bc")])
def test_a_chain_of_moves_works_in_any_order_and_from_any_link(world, moved, old, new):
    world.deploy(template(**dict.fromkeys(old, DISK)))
    ids = [world.ids()[name] for name in old]
    for _ in range(2):
        world.deploy(template(**dict.fromkeys(new, DISK)), declare={"moved": moved})
        assert [world.ids()[name] for name in new] == ids


def test_a_move_to_an_address_that_is_not_defined_is_refused(world):
    world.deploy(template(vm=server()))
    declare = {"moved": {"vm": "sever"}, "places": {"moved.vm": "hotplate.toml:7"}}
    with pytest.raises(ConflictError, match=r"hotplate\.toml:7: moved: vm would be deleted"):
        world.up(template(server=server()), declare=declare)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        ({"moved": {"web/*": "db"}}, "the same number of"),
        ({"moved": {"a": "b", "b": "a"}}, "where it began"),
        ({"moved": {"a": ""}}, "not a pattern"),
        ({"protect": ["db*"]}, "a whole name"),
        ({"adopt": {"a": " "}}, "cannot be the id"),
    ],
)
def test_a_malformed_declaration_is_refused(world, declare, message):
    with pytest.raises(UsageError, match=message):
        world.prepare(template(a=DISK), declare=declare)


def test_after_a_crash_a_run_without_the_file_still_moves_and_protects(world):
    world.deploy(template(data=DISK))
    id, declare = world.ids()["data"], {"moved": {"data": "disk"}, "protect": ["disk"]}
    for _ in breaks(world, "crash after", lambda: world.up(template(disk=DISK), declare=declare)):
        if world.stack().revision == 2:
            world.deploy()
            assert world.ids() == {"disk": id} and world.stack().protection.includes("disk")


# adopt


def attached(world):
    """The template of a server with a volume, and the ids of such objects that no stack has."""
    link = define("OS::Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("data"))
    resources = {"vm": server(), "data": DISK, "link": link}
    kept = {name: each | {"deletion_policy": "Retain"} for name, each in resources.items()}
    world.deploy(template(**kept), name="maker")
    ids = world.ids("maker")
    world.down("maker")
    return template(**resources), ids


def test_many_objects_are_adopted_with_no_write_to_the_cloud(world, monkeypatch):
    main, ids = attached(world)
    assert ids["link"] == ids["data"]
    methods, handle = set(), world.sandbox.handle
    monkeypatch.setattr(world.sandbox, "handle", lambda r: methods.add(r.method) or handle(r))
    declare = {"adopt": ids, "ignore_changes": {"vm": ["user_data"]}}
    assert "Plan: 3 to adopt." in text(world.prepare(main, declare=declare))
    world.deploy(main, declare=declare)
    assert not has_changes(world.prepare(main, declare=declare, repairs=True))
    assert (world.ids(), methods) == (ids, {"GET"})
    assert world.down().succeeded and world.sandbox.objects() == []


def test_an_adoption_is_harmless_whatever_becomes_of_the_object(world):
    declare = {"adopt": {"data": (id := make_volume(world))}}
    world.deploy(template(data=DISK), declare=declare)
    world.deploy(template(data=DISK), declare=declare, replace=["data"])
    assert world.ids()["data"] != id
    assert world.plan(template(data=DISK), declare=declare) == {}
    world.deploy(template(), declare=declare)
    world.deploy(template(data=DISK), declare=declare)
    assert [each.id for each in world.sandbox.objects()] == [world.ids()["data"]]


def test_an_adoption_that_was_rolled_back_is_made_again(world):
    world.deploy(template())
    declare = {"adopt": {"data": (id := make_volume(world))}}
    world.deploy(template(data=DISK), declare=declare)
    world.rollback()
    world.deploy(template(data=DISK), declare=declare)
    assert world.ids() == {"data": id}


def test_the_plan_refuses_an_adoption_that_cannot_be_made(world):
    main, id = template(a=DISK, b=DISK), make_volume(world)
    world.deploy(template(theirs=DISK), name="other")
    for adopt, error, message in [
        ({"a": "nothing"}, NotFoundError, "adopt: there is no OS::Cinder::Volume"),
        ({"c": id}, NotFoundError, "defines no cloud object c"),
        ({"a": id, "b": id}, ConflictError, "cannot be both a and b"),
        ({"a": world.ids("other")["theirs"]}, ConflictError, "already theirs of stack other"),
    ]:
        with pytest.raises(error, match=message):
            world.prepare(main, declare={"adopt": adopt})


# protect


def test_protection_comes_with_the_update_and_only_unprotect_lifts_it(world):
    main, declare = template(data=DISK), {"protect": ["data", "dta"]}
    world.deploy(main)
    shown = text(world.prepare(main, declare=declare))
    assert "data will be protected" in shown and "dta fits no resource. Did you mean data?" in shown
    assert not world.stack().protection
    with pytest.raises(ProtectedError, match="data is protected"):
        world.up(template(), declare=declare)
    world.deploy(main, declare=declare)
    assert not has_changes(world.prepare(main, declare=declare))
    world.deploy(main, declare={})
    with pytest.raises(ProtectedError):
        world.up(template(), declare={})
    lifecycle.set_protection(world.store, world.stack(), ["data"], protects=False)
    assert has_changes(world.prepare(main, declare=declare))
    world.deploy(template(), declare={})


def test_a_failed_create_can_roll_back_what_it_was_to_protect(world):
    main = template(data=DISK, last=define("OS::Heat::TestResource", ["data"], fail=True))
    outcome = world.up(main, declare={"protect": ["*"]}, roll_back_on_failure=True)
    assert (outcome.stack.state, world.sandbox.objects()) == ("ROLLBACK_COMPLETE", [])


# ignore_changes


def scripts(world):
    rows = world.rows().items()
    return {at: r.contents.properties["user_data"] for at, r in rows if not r.nests}


def test_an_ignored_property_is_set_only_when_its_resource_is_made(world):
    declare = {"ignore_changes": {"web/*": ["user_data"]}}
    rolling = {"update_policy": {"rolling_update": {"min_in_service": 2}}}
    world.deploy(template(web=group(server("one")) | rolling))
    new = template(web=group(server("two")) | rolling)
    prepared = world.prepare(new, declare=declare)
    assert not prepared.plan.changes and "user_data of web/* will be ignored" in text(prepared)
    world.apply(prepared)
    assert world.sandbox.losses() == []
    world.apply(prepare_resize(world.engine, world.stack(), world.transport, "web", 3)[1])
    assert scripts(world) == {"web/0": "one", "web/1": "one", "web/2": "two"}
    world.deploy(replace=["web/1"])
    assert scripts(world) == {"web/0": "one", "web/1": "two", "web/2": "two"}
    assert world.plan(new, declare={}) == {"web": "update", "web/0": "replace"}


def test_an_ignored_property_is_no_drift_and_outlasts_another_change(world):
    def main(name, is_up):
        return template(lan=define("OS::Neutron::Net", name=name, admin_state_up=is_up))

    world.deploy(main("one", True), declare={"ignore_changes": {"lan": ["name"]}})
    path = f"/networks/{world.ids()['lan']}"
    world.ask("put", "network", path, {"network": {"name": "by hand"}})
    assert lifecycle.drift(world.engine, world.stack(), world.transport) == []
    world.deploy(main("two", False), repairs=True)
    network = world.ask("get", "network", path)["network"]
    assert (network["name"], network["admin_state_up"]) == ("by hand", False)
    assert world.act("CHECK").succeeded


@pytest.mark.parametrize(
    ("kind", "fixed", "ignored", "other"),
    [
        ("Cinder::Volume", {"size": 1}, {"description": "x"}, {"name": "x"}),
        ("Swift::Container", {}, {"X-Container-Meta": {"a": "x"}}, {"X-Container-Read": ".r:*"}),
        ("Swift::Container", {}, {"X-Container-Read": ".r:*"}, {"X-Container-Meta": {"a": "x"}}),
        ("Aodh::EventAlarm", {"event_type": "x"}, {"description": "x"}, {"severity": "critical"}),
        ("Cinder::VolumeType", {"name": "fast"}, {"metadata": {"a": "x"}}, {"description": "x"}),
    ],
)
def test_so_it_does_where_an_update_sends_more_than_has_changed(world, kind, fixed, ignored, other):
    """The state is wound back behind an update, so that the cloud has a value that it lacks."""
    world.deploy(template(r=define(f"OS::{kind}", **fixed, **ignored)))
    with world.engine.editing(world.stack().id, world.transport) as context:
        row = context.state.at(["r"])
        row.contents.properties = {
            n: v for n, v in row.contents.properties.items() if n not in ignored
        }
        context.journal.write(row)
    declare = {"ignore_changes": {"r": list(ignored)}}
    world.deploy(template(r=define(f"OS::{kind}", **fixed, **other)), declare=declare)
    with world.engine.editing(world.stack().id, world.transport) as context:
        row = context.state.at(["r"])
        row.contents.properties |= ignored
        context.journal.write(row)
    world.deploy(template(r=define(f"OS::{kind}", **fixed, **other, **ignored)), declare={})
    assert lifecycle.drift(world.engine, world.stack(), world.transport) == []


def test_a_kept_value_stays_secret_when_the_template_no_longer_says_so(world):
    hidden = json.loads(template(["word"], vm=server({"get_param": "word"})))
    hidden["parameters"]["word"]["hidden"] = True
    declare = {"ignore_changes": {"vm": ["user_data"]}}
    world.deploy(json.dumps(hidden), {"word": "very-s3cret"}, declare=declare)
    world.deploy(template(vm=server("public", name="renamed")), declare=declare)
    assert scripts(world) == {"vm": "very-s3cret"}
    assert "s3cret" not in text(world.prepare(template(vm=server("public")), declare={}))


def test_a_misspelt_property_draws_a_warning(world):
    prepared = world.prepare(
        template(vm=server()), declare={"ignore_changes": {"vm": ["userdata"]}}
    )
    assert "nothing at vm has a property userdata" in text(prepared)


# allow_data_loss


@pytest.mark.parametrize("store", [DISK, define("OS::Swift::Container", name="files")])
def test_a_loss_is_allowed_for_one_object_and_no_successor(world, store):
    world.deploy(template(scratch=store, data=DISK))
    declare = {"allow_data_loss": {"scratch": world.ids()["scratch"]}}

    with pytest.raises(DataLossError, match=r"^data would be deleted[^\n]*$"):
        approved(world.prepare(template(), declare=declare))
    prepared = approved(world.prepare(template(data=DISK), declare=declare))
    assert "`allow_data_loss` allows" in text(prepared)
    world.engine.apply(prepared, world.transport)
    world.deploy(template(scratch=store, data=DISK), declare=declare)
    with pytest.raises(DataLossError, match="scratch"):
        approved(world.prepare(template(data=DISK), declare=declare))
