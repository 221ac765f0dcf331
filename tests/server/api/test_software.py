import httpx

from tests.support import guests
from tests.support.api_templates import one
from tests.support.command import until

DEPLOYMENT = """
heat_template_version: wallaby
resources:
  config:
    type: OS::Heat::SoftwareConfig
    properties: {config: echo, outputs: [{name: answer}]}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties: {config: {get_resource: config}, server: some-server}
outputs:
  answer: {value: {get_attr: [deployment, answer]}}
"""


def waiting_deployment(api):
    url = api.create(DEPLOYMENT, reach="CREATE_IN_PROGRESS")
    [deployment] = until(lambda: api.get("/software_deployments")["software_deployments"])
    return url, deployment


def test_configs_and_deployments_without_a_stack(api):
    body = {"name": "c", "group": "script", "config": "echo", "inputs": [{"name": "a"}]}
    config = api.call("POST", "/software_configs", body, expect=200).json()["software_config"]
    body = {"config_id": config["id"], "server_id": "s"}
    made = api.call("POST", "/software_deployments", body, expect=200).json()["software_deployment"]
    deployment = f"/software_deployments/{made['id']}"
    assert api.get("/software_deployments/metadata/s") == {"metadata": [config]}
    api.call("PUT", deployment, {"status": "COMPLETE"}, expect=200)
    assert api.get(deployment)["software_deployment"]["status"] == "COMPLETE"
    api.call("DELETE", f"/software_configs/{config['id']}", expect=400)
    api.call("DELETE", deployment, expect=204)
    api.call("DELETE", f"/software_configs/{config['id']}", expect=204)
    assert api.get("/software_configs") == {"software_configs": []}


def test_a_server_that_polls_swift_hears_of_a_deployment_without_a_stack(api):
    template = one("OS::Heat::DeployedServer", software_config_transport="POLL_TEMP_URL")
    server = api.resources(url := api.create(template))["it"]["physical_resource_id"]
    agent = api.get(f"{url}/resources/it/metadata")["metadata"]["os-collect-config"]

    def polled():
        return guests.call("GET", agent["request"]["metadata_url"]).json()["deployments"]

    config = api.call("POST", "/software_configs", {"config": "echo"}).json()["software_config"]
    body = {"config_id": config["id"], "server_id": server}
    made = api.call("POST", "/software_deployments", body, expect=200).json()["software_deployment"]
    assert polled() == [config]
    api.call("DELETE", f"/software_deployments/{made['id']}", expect=204)
    assert polled() == []


def test_a_guest_signals_at_the_url_that_it_was_given(api):
    url, _ = waiting_deployment(api)
    [config] = api.get("/software_deployments/metadata/some-server")["metadata"]
    inputs = {each["name"]: each["value"] for each in config["inputs"]}
    assert inputs["deploy_signal_id"].startswith(api.url.partition("/v1")[0])
    httpx.post(
        inputs["deploy_signal_id"], json={"answer": "42"}, trust_env=False
    ).raise_for_status()
    api.wait(url, "CREATE_COMPLETE")
    assert api.outputs(url) == {"answer": "42"}


def test_setting_the_status_of_a_stacks_deployment_signals_it(api):
    url, deployment = waiting_deployment(api)
    path = f"/software_deployments/{deployment['id']}"
    api.call("DELETE", path, expect=400)
    api.call("PUT", path, {"status": "FAILED"}, expect=200)
    api.wait(url, "CREATE_FAILED")
    written = api.resources(url)["config"]["physical_resource_id"]
    assert api.get(f"/software_configs/{written}")["software_config"]["config"] == "echo"


def test_a_deployment_group_keeps_its_stack_under_its_new_name(api):
    given = {"config": "none", "servers": {}}
    url = api.create(one("OS::Heat::SoftwareDeployments", **given))
    before = api.nested(url, "it")
    api.update(url, template=one("OS::Heat::SoftwareDeploymentGroup", **given))
    assert api.resources(url)["it"]["resource_type"] == "OS::Heat::SoftwareDeploymentGroup"
    assert api.nested(url, "it") == before
