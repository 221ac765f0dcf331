"""ONAP reads a failed stack's reason, deletes the key pair that it names, and tries again."""

import json
import re

import pytest

from tests.support.serving import Api, serving

# As ONAP's service orchestrator applies them. The first must match the whole reason.
IS_CONFLICT = re.compile(r".*Key pair.*already exists.*")
FIRST_QUOTED = re.compile(r"'([^']+?)'")


def template(**resources):
    return {"heat_template_version": "2013-05-23", "resources": resources}


KEY = {"type": "OS::Nova::KeyPair", "properties": {"name": "vfw_key"}}
FILES = {"module.yaml": json.dumps(template(key=KEY))}
GROUP = {
    "type": "OS::Heat::ResourceGroup",
    "properties": {"count": 1, "resource_def": {"type": "module.yaml"}},
}


@pytest.mark.parametrize(
    "resource", [KEY, {"type": "module.yaml"}, GROUP], ids=["plain", "nested", "in a group"]
)
def test_the_first_quoted_text_of_the_reason_is_the_key_pair(tmp_path, resource):
    with serving(tmp_path) as service:
        api, wanted = Api(service.config.url), template(it=resource)
        leftover = api.create(template(key=KEY), "leftover")
        url = api.create(wanted, files=FILES, disable_rollback=True, reach="CREATE_FAILED")
        reason = api.get(url)["stack"]["stack_status_reason"]
        assert IS_CONFLICT.fullmatch(reason)
        assert FIRST_QUOTED.search(reason)[1] == "vfw_key"
        api.delete(leftover)
        api.delete(url)
        api.create(wanted, files=FILES)
