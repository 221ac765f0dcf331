"""The API and the console know which stacks read each other."""

from hotplate.app import Workspace
from tests.support.command import hotplate
from tests.support.console import Visitor
from tests.support.serving import Api, serving


def test_the_api_neither_deletes_a_stack_that_is_read_nor_takes_its_output(shop):
    hotplate("up", "--stage", "dev", "--yes")
    with serving(Workspace.from_environment().home) as service:
        api = Api(service.config.url, "sandbox")
        urls = {
            each["stack_name"]: f"/stacks/{each['stack_name']}/{each['id']}"
            for each in api.get("/stacks")["stacks"]
        }
        network, empty = urls["dev-network"], {"heat_template_version": "2021-04-16"}
        for call in (("DELETE", network), ("PUT", network, {"template": empty})):
            assert "dev-app reads its output" in api.refusal(*call, expect=409)["message"]
        assert api.get(network)["stack"]["stack_status"] == "CREATE_COMPLETE"
        api.update(urls["dev-app"], "PATCH", parameters={"size": 2})
        api.refusal("DELETE", network, expect=409)
        api.delete(urls["dev-app"])
        api.delete(network)


def test_the_console_lists_a_stage_with_its_links(shop):
    hotplate("up", "--stage", "dev", "--yes")
    with Workspace.from_environment() as workspace:
        visitor = Visitor(workspace)
        app, network = visitor.get("/api/stacks", headers=visitor.session).json()
    assert network["stage"] == {
        "name": "dev",
        "project": network["id"],
        "key": "network",
        "reads": [],
    }
    assert app["stage"]["project"] == network["id"]
    assert app["stage"]["reads"] == [
        {"parameter": "network", "stack": "dev-network", "output": "network_id"},
        {"parameter": "subnet", "stack": "dev-network", "output": "subnet_id"},
    ]
