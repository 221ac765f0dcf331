"""Takes each case through its whole life. harness.py describes the cases."""

import json
import os
from contextlib import nullcontext

import pytest

from tests.contract.harness import CASES, Wire, call, template_of, trimmed, updated, with_ids
from tests.contract.stacks import Stack
from tests.support.clouds import lab_cloud


def needing_the_lab(name):
    groups = [group for group in ("extras", "addons") if CASES[name].get(group)]
    return pytest.param(name, marks=[getattr(pytest.mark, f"lab_{group}") for group in groups])


@pytest.mark.parametrize("fault", [None, "lost reply", "crash"])
@pytest.mark.parametrize("name", CASES)
def test_on_the_sandbox(name, fault, sandbox, tmp_path):
    live_through(CASES[name], sandbox, fault, tmp_path)
    assert sandbox.objects() == []


@pytest.mark.parametrize("name", [needing_the_lab(name) for name in CASES])
def test_on_the_lab(name, lab, tmp_path):
    case = CASES[name]
    cloud = lab_cloud(lab, case.get("account", "demo"))
    # Crashes in updates are slow on the lab, so they are left to `make soak`.
    calm = not os.environ.get("HOTPLATE_TEST_CRASH_UPDATES")
    live_through(case, cloud, "crash", tmp_path, calm_updates=calm)


def live_through(case, cloud, fault, folder, calm_updates=False):
    wire = Wire(cloud)
    wire.fault = fault
    # The wire breaks only calls that are answered, so none can land late.
    wire.settle_seconds = min(wire.settle_seconds, 0.05)
    live_on(wire, case, cloud, folder, calm_updates)
    assert wire.survivors() == []


def live_on(wire, case, cloud, folder, calm_updates=False, land_late_calls=lambda: False):
    """The case's whole life through the wire. Tampering goes straight to the cloud."""

    def up(template, **options):
        stack.up(template, files=files, **options)
        if land_late_calls():
            stack.up(template, files=files)  # which deletes the twins

    fault = wire.fault
    files = {
        name: json.dumps(template_of({}) | sections)
        for name, sections in case.get("files", {}).items()
    }
    with Stack(wire, folder) as stack, stack.releasing() if case.get("waits") else nullcontext():
        resources, expected = case["resources"], case.get("expect", {})
        up(template_of(resources, expected))
        check(stack, expected)
        wire.fault = None if calm_updates else fault
        if tamper(stack, cloud, case.get("tamper", [])):
            up(template_of(resources, expected), repair=True)
            check(stack, expected)
        for step in case.get("updates", ()):
            before, resources = stack.ids(), updated(resources, step.get("set", {}))
            up(template_of(resources, step.get("expect")))
            if "signal" in step:
                stack.signal(step["signal"])
            replaced = [name for name, id in stack.ids().items() if id != before.get(name, id)]
            assert sorted(replaced) == sorted(step.get("replaced", ()))
            check(stack, step.get("expect", {}))
        wire.fault = fault


def check(stack, expected):
    expected = with_ids(expected, stack.ids())
    assert trimmed(stack.outputs(), expected) == expected
    assert stack.drift() == {}


def tamper(stack, cloud, changes):
    drift = {}
    for change in with_ids(changes, stack.ids()):
        drift |= change.pop("drift")
        call(cloud, change.pop("call"), **change)
    if changes:
        assert stack.drift(until=drift) == drift
    return drift
