"""An object can be referred to by `external_id` alone, with none of its properties."""

import json

import pytest

from tests.contract.harness import CASES, template_of

NO_OBJECT = ("Assignment", "Association", "Attachment", "Interface", "Quota")


@pytest.mark.parametrize(
    "case",
    [
        "aodh",
        "aodh-gnocchi",
        "aodh-threshold",
        "cinder-volumes",
        "keystone",
        "manila-admin",
        "manila-shares",
        "neutron-vpn",
        "nova-admin",
        "nova-server",
        "swift-barbican",
    ],
)
def test_referring_reads_the_object_and_changes_nothing(world, case):
    resources = CASES[case]["resources"]
    world.deploy(json.dumps(template_of(resources)), name="theirs")
    ids, objects = world.ids("theirs"), world.sandbox.objects()
    external = {
        name: {"type": each["type"], "external_id": ids[name]}
        for name, each in resources.items()
        if not each["type"].endswith(NO_OBJECT)
    }
    outputs = world.deploy(json.dumps(template_of(external, {name: ["show"] for name in external})))
    assert [name for name in external if not outputs[name]["show"]] == []
    assert world.down().succeeded
    assert world.sandbox.objects() == objects
