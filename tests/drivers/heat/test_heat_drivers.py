"""The drivers at their contract, under a host whose clock only counts."""

import asyncio
import email
import itertools
import re
import uuid

import pytest

from hotplate.address import Address
from hotplate.catalog import check_properties, resource_type
from hotplate.drivers import driver_for
from hotplate.drivers.base import Effect, Resource, ResourceError, StackIdentity
from hotplate.drivers.heat.configs import software_config


class Host:
    def __init__(self):
        self.slept = []
        self.made = {}

    async def sleep(self, seconds):
        self.slept.append(seconds)
        if len(self.slept) > 100:
            raise TimeoutError

    def peer(self, reference):
        return next((each for each in self.made.values() if each.id == reference), None)

    def create(self, type_name, given, name="it"):
        kind = resource_type(f"OS::Heat::{type_name}")
        checked = check_properties(kind, given)
        assert not checked.problems
        stack, token = StackIdentity("id", "demo", "project"), str(uuid.uuid4())
        resource = self.made[name] = Resource(
            self, kind, Address((name,)), stack, token, f"demo-{name}-x", checked.properties
        )
        for step in ("prepare", "create", "complete"):
            call(resource, step)
        return resource


def call(resource, step, *arguments):
    return asyncio.run(getattr(driver_for(resource.type.name), step)(resource, *arguments))


def attribute(resource, name):
    return call(resource, "read", {name}).get(name)


@pytest.fixture
def host():
    return Host()


def test_nested_parts_keep_their_text_and_names_stay_in_their_header(host):
    part = {"config": "Grüße\n", "filename": "a\nX-Evil: 1", "subtype": "b\nX-Evil: 1"}
    inner = host.create("MultipartMime", {"parts": [part]}, "inner")
    outer = host.create("MultipartMime", {"parts": [{"config": inner.id, "type": "multipart"}]})
    (parsed,) = email.message_from_string(attribute(outer, "config")).get_payload()
    assert parsed.get_payload(decode=True).decode() == "Grüße\n"
    assert parsed.get_filename() == part["filename"]
    assert "X-Evil" not in parsed


def test_equal_parts_give_equal_text(host):
    one, other = (host.create("MultipartMime", {"parts": [{"config": "a"}]}) for _ in range(2))
    assert attribute(one, "config") == attribute(other, "config")


def test_a_part_must_be_text(host):
    data = host.create("StructuredConfig", {"config": {}}, "data")
    with pytest.raises(ResourceError, match=r"parts\[0\].config"):
        host.create("MultipartMime", {"parts": [{"config": data.id}]})


def test_a_value_is_no_config_and_is_not_converted(host):
    value = host.create("Value", {"type": "number", "value": "5"})
    assert (value.id, attribute(value, "value")) == ("demo-it-x", "5")
    assert software_config(value) is None


def test_none_takes_anything_and_gives_null(host):
    nothing = host.create("None", {"anything": 1})
    assert uuid.UUID(nothing.id)
    assert attribute(nothing, "anything") is None


def test_a_random_string_meets_its_minimums_and_is_its_own_reference(host):
    given = {
        "length": 40,
        "character_classes": [{"class": "octdigits", "min": 2}],
        "character_sequences": [{"sequence": "!", "min": 37}],
    }
    resource = host.create("RandomString", given)
    value = attribute(resource, "value")
    assert re.fullmatch("[0-7!]{40}", value)
    assert value.count("!") in (37, 38)
    assert resource.reference == value
    assert value not in repr((resource.id, resource.driver_data))
    call(resource, "prepare")
    assert attribute(resource, "value") == value


def test_a_random_string_can_be_any_that_meets_its_minimums(host):
    sequences = [{"sequence": "aab"}, {"sequence": "!"}]
    given = {"length": 3, "character_classes": [], "character_sequences": sequences}
    every = {"".join(each) for each in itertools.product("ab!", repeat=3)}
    allowed = {each for each in every if "!" in each and each != "!!!"}
    # The rarest has a chance of 1 in 18, so to miss one has a chance below 1 in 10**23.
    made = {host.create("RandomString", given).reference for _ in range(1000)}
    assert made == allowed


def test_random_strings_differ(host):
    values = {attribute(host.create("RandomString", {}), "value") for _ in range(5)}
    assert len(values) == 5
    assert all(re.fullmatch("[A-Za-z0-9]{32}", value) for value in values)


def test_a_delay_pauses_only_for_its_actions(host):
    given = {"min_wait": 10, "max_jitter": 2, "jitter_multiplier": 3, "actions": ["DELETE"]}
    delay = host.create("Delay", given)
    assert (host.slept, delay.reference) == ([], "it")
    call(delay, "delete")
    (seconds,) = host.slept
    assert 10 <= seconds <= 16


def test_a_test_resource_waits_for_each_action(host):
    given = {"wait_secs": 1, "action_wait_secs": {"update": 2, "delete": 0}, "attr_wait_secs": 3}
    resource = host.create("TestResource", given)
    previous, resource.properties = resource.properties, {**resource.properties, "value": "new"}
    call(resource, "update", previous, {"value"})
    assert attribute(resource, "output") == "new"
    call(resource, "delete")
    assert host.slept == [1, 2, 3]


def test_a_negative_wait_never_ends(host):
    with pytest.raises(TimeoutError):
        host.create("TestResource", {"wait_secs": -1})


def test_a_failing_test_resource_gets_no_id_and_no_new_output(host):
    with pytest.raises(ResourceError, match="Test Resource failed it"):
        host.create("TestResource", {"fail": True})
    assert host.made["it"].id is None
    resource = host.create("TestResource", {"value": "old"})
    previous = resource.properties
    resource.properties = {**previous, "value": "new", "fail": True}
    with pytest.raises(ResourceError):
        call(resource, "update", previous, {"value", "fail"})
    assert attribute(resource, "output") == "old"


@pytest.mark.parametrize(
    ("name", "update_replace", "effect"),
    [
        ("value", False, Effect.UPDATE),
        ("value", True, Effect.REPLACE),
        ("wait_secs", True, Effect.UPDATE),
        ("update_replace_value", False, Effect.REPLACE),
    ],
)
def test_what_replaces_a_test_resource(name, update_replace, effect):
    kind, new = resource_type("OS::Heat::TestResource"), {"update_replace": update_replace}
    assert driver_for(kind.name).effect(kind, name, {}, new) is effect
