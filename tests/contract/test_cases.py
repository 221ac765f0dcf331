"""Takes each case through its whole life. harness.py describes the cases."""

import pytest

from tests.contract.harness import CASES, Wire, call, template_of, trimmed, updated, with_ids
from tests.contract.stacks import Stack
from tests.support.clouds import lab_cloud


def needing_the_lab(name):
    return pytest.param(name, marks=pytest.mark.lab_extras if CASES[name].get("extras") else ())


@pytest.mark.parametrize("fault", [None, "lost reply", "crash"])
@pytest.mark.parametrize("name", CASES)
def test_on_the_sandbox(name, fault, sandbox, tmp_path):
    live_through(CASES[name], sandbox, fault, tmp_path)
    assert sandbox.objects() == []


@pytest.mark.parametrize("name", map(needing_the_lab, CASES))
def test_on_the_lab(name, lab, tmp_path):
    case = CASES[name]
    live_through(case, lab_cloud(lab, case.get("account", "demo")), "lost reply", tmp_path)


def live_through(case, cloud, fault, folder):
    wire = Wire(cloud)
    wire.fault = fault
    with Stack(wire, folder) as stack:
        resources, expected = case["resources"], case.get("expect", {})
        stack.up(template_of(resources, expected))
        if cloud.identity.kind != "sandbox":
            wire.fault = None  # making every later change twice would double the lab's time
        check(stack, expected)
        tamper_and_repair(stack, cloud, case)
        for step in case.get("updates", ()):
            before, resources = stack.ids(), updated(resources, step["set"])
            stack.up(template_of(resources, step.get("expect")))
            replaced = [name for name, id in stack.ids().items() if id != before[name]]
            assert sorted(replaced) == sorted(step.get("replaced", ()))
            check(stack, step.get("expect", {}))
    assert wire.survivors() == []


def check(stack, expected):
    expected = with_ids(expected, stack.ids())
    assert trimmed(stack.outputs(), expected) == expected
    assert stack.drift() == {}


def tamper_and_repair(stack, cloud, case):
    drift = {}
    for change in with_ids(case.get("tamper", []), stack.ids()):
        drift |= change.pop("drift")
        call(cloud, change.pop("call"), **change)
    if drift:
        assert stack.drift(until=drift) == drift
        stack.up(template_of(case["resources"], case.get("expect")), repair=True)
        check(stack, case.get("expect", {}))
