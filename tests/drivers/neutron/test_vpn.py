"""What the contract case of a VPN leaves out."""

import json

import pytest

from tests.contract.harness import CASES, template_of, updated
from tests.support.command import hotplate, write
from tests.support.compute import failure

VPN = CASES["neutron-vpn"]["resources"]


def test_a_policy_in_use_is_changed_by_replacing_it(world):
    world.deploy(json.dumps(template_of(VPN)))
    before, changed = world.ids(), json.dumps(template_of(updated(VPN, {"ike": {"pfs": "group2"}})))
    assert "in use" in failure(world.up(changed))
    world.deploy(changed, replace=["ike"])
    assert {name for name, id in world.ids().items() if id != before[name]} == {"ike", "connection"}


@pytest.mark.parametrize(
    ("case", "attributes"),
    [("neutron-vpn", {"connection": ["psk", "show"]}), ("manila-shares", {"directory": ["show"]})],
)
def test_a_key_that_the_cloud_gives_back_is_shown_only_when_asked_for(tmp_path, case, attributes):
    text = json.dumps(template_of(CASES[case]["resources"], attributes))
    file = write(tmp_path, "main.yaml", text, version=None)
    shown = hotplate("up", "demo", "-t", file, "--sandbox", "--yes").output
    assert "not-so-secret" not in shown + hotplate("show", "demo").output
    assert "not-so-secret" in hotplate("outputs", "demo").output
