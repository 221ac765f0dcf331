"""docs/types.md is made from the catalog and from what the drivers answer."""

from pathlib import Path

from hotplate.catalog import resource_type, type_names
from hotplate.drivers import driver_for
from hotplate.drivers.base import Driver
from hotplate.plan.stack_state import is_deployable
from tests.rehearsal.corpus import accepted, deployable
from tests.support.checking import expect_snapshot

PAGE = Path(__file__).resolve().parents[2] / "docs/types.md"

INTRODUCTION = """\
# Resource types

<!-- Made by tests/drivers/test_types_page.py: run `make snapshots`. -->

`check` knows all {all} types of Heat 27, and `up` takes {deployable} of them. \
`hotplate types TYPE` shows a type's properties and attributes, and \
[departures.md](departures.md) says where one behaves differently.

| Support | Meaning |
|---|---|
| deploys | It is created, updated and deleted. |
| retired | Its service is gone. As in Heat it creates nothing, and `check` warns of that. |
| checked | It has no driver. `up` refuses it by name before anything is made. |

A refused property also stops `up` before anything is made. \
Properties that Heat itself does not implement are left out here.
"""

# Refusals that one property, set alone, does not bring out.
COMBINATIONS = {
    "AWS::EC2::Instance": [
        {"NetworkInterfaces": ["port"], "SecurityGroups": ["web"]},
        {"BlockDeviceMappings": [{"DeviceName": "vdb"}]},
    ],
    "OS::Barbican::Order": [{"type": "certificate"}],
    "OS::Cinder::VolumeType": [{"is_public": True, "projects": ["demo"]}],
    "OS::Nova::Flavor": [{"is_public": True, "tenants": ["demo"]}],
    "OS::Nova::Server": [
        {"personality": {"/etc/motd": ""}, "user_data_update_policy": "REBUILD"},
        {"personality": {"/etc/motd": ""}, "block_device_mapping_v2": [{"volume_type": "fast"}]},
        {"networks": [{"port": "port", "port_extra_properties": {"mac_address": "a"}}]},
    ],
    "OS::Nova::ServerGroup": [{"policies": ["affinity", "anti-affinity"]}],
}
# The types that hold a scope have no driver to ask.
SCOPES = {
    "AWS::AutoScaling::AutoScalingGroup": ["`InstanceId`: give a LaunchConfigurationName"],
    "OS::Heat::Stack": ["`context`: another region, or another cloud's credentials"],
}
SAMPLES = {"boolean": True, "list": ["a"], "map": {"a": "b"}, "string": "a"}


def refusals_of(kind):
    driver = driver_for(kind.name)
    if driver is None or type(driver).refusals is Driver.refusals:
        return SCOPES.get(kind.name, [])
    samples = {name: SAMPLES.get(each.kind, 1) for name, each in kind.properties.items()}
    required = {name: samples[name] for name, each in kind.properties.items() if each.required}
    singles = [required | {name: value} for name, value in samples.items()]
    combinations = COMBINATIONS.get(kind.name, [])
    assert all(map(driver.refusals, combinations)), f"{kind.name} has lost a refusal"
    found = {each for given in singles + combinations for each in driver.refusals(given).items()}
    inherited = "refusals" not in vars(type(driver))
    assert found or inherited, f"{kind.name} can refuse something: add it to COMBINATIONS"
    return [f"`{name}`: {reason}" for name, reason in sorted(found)]


def support_of(kind):
    return "retired" if kind.retired else "deploys" if is_deployable(kind.name) else "checked"


def test_the_page_is_current():
    names = sorted(type_names())
    lines = [INTRODUCTION.format(all=len(names), deployable=sum(map(is_deployable, names)))]
    lines += ["| Type | Support | Refused |", "|---|---|---|"]
    for name in names:
        kind = resource_type(name)
        lines.append(f"| `{name}` | {support_of(kind)} | {'<br>'.join(refusals_of(kind))} |")
    expect_snapshot(PAGE, "\n".join(lines) + "\n")


def test_nine_in_ten_public_templates_use_only_deployable_types(corpus):
    cases = accepted(corpus)
    assert len(deployable(cases)) >= 0.9 * len(cases) > 0
