"""No type deploys without a contract test."""

from hotplate.catalog import resource_type, type_names
from hotplate.plan.stack_state import is_deployable
from tests.contract.harness import CASES
from tests.contract.test_cases import live_through
from tests.contract.test_glance_image import CASE as IMAGE

RETIRED = [name for name in type_names() if resource_type(name).retired]


def test_each_type_that_deploys_is_in_a_case():
    cases = [*CASES.values(), IMAGE]
    covered = {each["type"] for case in cases for each in case["resources"].values()}
    assert set(filter(is_deployable, type_names())) - covered - set(RETIRED) == set()


def test_the_retired_types(cloud, tmp_path):
    types = {name.replace(":", ""): name for name in RETIRED}
    case = {
        "resources": {name: {"type": kind, "properties": {"a": 1}} for name, kind in types.items()},
        "expect": {name: {"show": None} for name in types},
        "updates": [{"set": {name: {"a": 2} for name in types}}],
    }
    live_through(case, cloud, "crash", tmp_path)
