"""The paths of access rules. test_on_keystone.py has a real credential keep to its rules."""

import pytest

from hotplate.server.access_rules import AccessRule, allows


@pytest.mark.parametrize(
    ("pattern", "path", "allowed"),
    [
        ("/v1/*/stacks", "/v1/p/stacks", True),
        ("/v1/*/stacks", "/v1/p/q/stacks", False),
        ("/v1/*/stacks", "/v1//stacks", False),
        ("/v1/*/stacks", "/v1/p/stacks/web", False),
        ("/v1/{project_id}/stacks/web", "/v1/p/stacks/web", True),
        ("/v1/**", "/v1/p/stacks/web/id", True),
        ("/v1/**/events", "/v1/p/stacks/web/outputs", False),
        ("/v1/p/stacks/a.b", "/v1/p/stacks/a-b", False),
        ("/v1/(p", "/v1/(p", True),
        ("**a" * 60 + "!b", "a" * 5000 + "b", False),
    ],
)
def test_a_rule_allows_the_paths_that_it_names(pattern, path, allowed):
    assert allows([AccessRule("GET", pattern)], "GET", path) is allowed
    assert not allows([AccessRule("PUT", pattern)], "GET", path)
