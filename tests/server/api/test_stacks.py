import json

import pytest

from tests.support.api_templates import EMPTY, TREE, TREE_FILES, VALUE, one
from tests.support.command import until
from tests.support.serving import Api, links, serving


def test_the_root_offers_its_versions_without_a_token(service):
    reply = Api(service.config.url, token=None).call("GET", f"{service.config.url}/", expect=300)
    assert links(reply.json()["versions"][0]) == {"self": f"{service.config.url}/v1/"}


def test_a_stack_from_create_to_delete(on_each_database):
    api = on_each_database
    url = api.create(VALUE, parameters={"password": "hunter2"}, timeout_mins=7)
    stack = api.get(url)["stack"]
    assert url == f"{api.url}/stacks/demo/{stack['id']}"
    assert (stack["description"], stack["timeout_mins"], stack["parent"]) == ("One value.", 7, None)
    assert stack["parameters"]["password"] == "******"
    assert stack["parameters"]["OS::project_id"] == api.project
    assert api.get(f"{url}/outputs/text")["output"] == {
        "output_key": "text",
        "description": "What it holds.",
        "output_value": "first",
    }
    assert "outputs" not in api.get(url, resolve_outputs="false")["stack"]

    assert api.update(url, template=VALUE, parameters={"text": "second"})["timeout_mins"] == 7
    assert api.outputs(url)["text"] == "second"

    assert api.delete(url)["deletion_time"] is not None
    api.call("GET", "/stacks/demo", expect=404)
    api.call("GET", f"/stacks/{stack['id']}", expect=302)
    api.call("DELETE", url, expect=404)


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
def test_a_name_an_id_or_an_arn_redirects(api, method):
    url = api.create(EMPTY)
    id = url.rpartition("/")[2]
    for key in ("demo", id, f"arn%3Aopenstack%3Aheat%3A%3A{api.project}%3Astacks%2Fdemo%2F{id}"):
        assert api.call(method, f"/stacks/{key}", expect=302).headers["location"] == url
    reply = api.call("GET", "/stacks/demo/events", expect=302, limit=1)
    assert reply.headers["location"] == f"{url}/events?limit=1"


def test_errors_have_heats_shape(api):
    url = api.create(EMPTY)
    body = api.call("POST", "/stacks", {"stack_name": "demo", "template": EMPTY}, expect=409).json()
    assert (body["code"], body["title"], body["error"]["type"]) == (409, "Conflict", "StackExists")
    assert api.refusal("GET", url.replace("/demo/", "/other/"), expect=404) == {
        "type": "EntityNotFound",
        "message": "The Stack (other) could not be found.",
        "traceback": None,
    }
    assert api.call("PUT", "/validate", expect=405).headers["allow"] == "POST"
    api.call("OPTIONS", "/validate", expect=204)


def test_a_finding_names_its_place_and_nothing_is_made(api):
    template = VALUE.replace("{value: {get_param: text}}", "{valeu: 1}")
    error = api.refusal("POST", "/stacks", {"stack_name": "demo", "template": template})
    assert error["message"].startswith("<template>:9:54 (resources.value.properties.valeu): ")
    assert error["diagnostics"][0]["code"] == "unknown-property"
    assert api.get("/stacks")["stacks"] == []


def test_a_patch_keeps_what_it_does_not_name(api):
    environment = {"parameters": {"text": "a"}, "resource_registry": {"OS::Heat::None": "v.yaml"}}
    given = {"environment": environment, "parameters": {"other": "b"}, "tags": "kept"}
    url = api.create(VALUE, files={"v.yaml": EMPTY}, **given)
    assert api.update(url, "PATCH", parameters={"text": "c"})["tags"] == ["kept"]
    assert api.outputs(url) == {"text": "c", "other": "b"}
    api.update(url, "PATCH", clear_parameters=["other"])
    assert api.outputs(url) == {"text": "c", "other": "plain"}
    assert "nested" in links(api.resources(url)["after"])
    api.update(url, "PATCH", template=EMPTY)  # its parameters are dropped with it
    assert api.update(url, template=VALUE)["tags"] == []
    assert api.outputs(url) == {"text": "first", "other": "plain"}


def test_hidden_values_are_not_given_back(api):
    files = {"env.yaml": "parameters: {password: hunter2}", "note.txt": "hello"}
    url = api.create(VALUE, files=files, environment_files=["env.yaml"])
    assert api.get(f"{url}/environment")["parameters"] == {"password": "******"}
    assert api.get(f"{url}/files") == {"note.txt": "hello"}
    assert api.get(f"{url}/template")["description"] == "One value."


def test_a_failed_update_rolls_back_if_asked(api):
    url = api.create(one("OS::Heat::TestResource"))
    failing = one("OS::Heat::TestResource", fail=True)
    api.update(url, template=failing, disable_rollback=False, reach="ROLLBACK_COMPLETE")
    assert api.get(f"{url}/template") == one("OS::Heat::TestResource")


def test_a_create_that_is_rolled_back_has_no_outputs(api):
    failing = one("OS::Heat::TestResource", fail=True) | {"outputs": {"text": {"value": "given"}}}
    url = api.create(failing, disable_rollback=False, reach="ROLLBACK_COMPLETE")
    assert api.get(url)["stack"]["outputs"] == api.get(f"{url}/outputs")["outputs"] == []
    api.call("GET", f"{url}/outputs/text", expect=404)


def test_actions(api):
    url = api.create(VALUE)
    assert api.refusal("POST", f"{url}/actions", {"cancel_update": None})["type"] == "NotSupported"
    assert "Invalid action" in api.refusal("POST", f"{url}/actions", {"fly": None})["message"]
    api.act(url, "suspend", "SUSPEND_COMPLETE")
    assert api.refusal("PUT", url, {"template": VALUE})["type"] == "NotSupported"
    api.act(url, "resume", "RESUME_COMPLETE")
    api.act(url, "check", "CHECK_COMPLETE")
    endless = one("OS::Heat::TestResource", action_wait_secs={"create": -1})
    api.update(url, template=endless, reach="UPDATE_IN_PROGRESS")
    api.act(url, "cancel_update", "ROLLBACK_COMPLETE")
    assert api.outputs(url)["text"] == "first"


def test_a_cancel_without_rollback_fails_at_once_and_starts_nothing(api):
    template = one("OS::Heat::TestResource", action_wait_secs={"create": 6})
    template["resources"]["later"] = {"type": "OS::Heat::None", "depends_on": "it"}
    url = api.create(template, disable_rollback=False, reach="CREATE_IN_PROGRESS")
    until(lambda: api.resources(url, status="IN_PROGRESS"))
    api.call("POST", f"{url}/actions", {"cancel_without_rollback": None}, expect=200)
    assert api.get(url)["stack"]["stack_status"] == "CREATE_FAILED"
    until(lambda: api.resources(url)["it"]["resource_status"] == "CREATE_COMPLETE")
    until(lambda: api.call("POST", f"{url}/actions", {"check": None}).is_success)
    assert api.resources(url)["later"]["physical_resource_id"] == ""


def test_a_hook_is_cleared_by_a_signal(api):
    hooks = {"resource_registry": {"resources": {"value": {"hooks": "pre-create"}}}}
    url = api.create(VALUE, environment=hooks, reach="CREATE_IN_PROGRESS")
    until(lambda: "paused until" in json.dumps(api.get(f"{url}/events")))
    signal = f"{url}/resources/value/signal"
    wrong = api.refusal("POST", signal, {"unset_hook": "pre-update"})
    assert wrong["type"] == "InvalidBreakPointHook"
    busy = api.refusal("PATCH", f"{url}/resources/value", {"mark_unhealthy": True}, expect=409)
    assert busy["type"] == "ActionInProgress"
    api.call("POST", signal, {"unset_hook": "pre-create"}, expect=200)
    api.wait(url, "CREATE_COMPLETE")


def test_a_snapshot_is_restored_and_deleted(api):
    url = api.create(VALUE)
    taken = api.call("POST", f"{url}/snapshots", {"name": "then"}, expect=200).json()
    api.wait(url, "SNAPSHOT_COMPLETE")
    api.update(url, "PATCH", parameters={"text": "later"})
    snapshot = f"{url}/snapshots/{taken['id']}"
    assert api.get(snapshot)["snapshot"]["status"] == "COMPLETE"
    api.call("POST", f"{snapshot}/restore", expect=202)
    api.wait(url, "RESTORE_COMPLETE")
    assert api.outputs(url)["text"] == "first"
    api.call("DELETE", snapshot, expect=204)
    until(lambda: api.get(f"{url}/snapshots") == {"snapshots": []})


def test_an_abandoned_stack_is_adopted_with_its_objects_and_secrets(api):
    template = TREE.replace("resources:\n", "resources:\n  net: {type: OS::Neutron::Net}\n", 1)
    url = api.create(template, files=TREE_FILES, parameters={"size": 3})
    outputs, net = api.outputs(url), api.resources(url)["net"]["physical_resource_id"]
    export = api.get(f"{url}/export")
    assert api.call("DELETE", f"{url}/abandon", expect=200).json() == export
    api.wait(url, "DELETE_COMPLETE")
    url = api.create(None, "heir", adopt_stack_data=json.dumps(export), reach="ADOPT_COMPLETE")
    assert api.outputs(url) == outputs
    assert api.get(f"{url}/resources/net")["resource"]["attributes"]["id"] == net


def test_a_restarted_server_finishes_what_it_accepted(tmp_path):
    hooks = {"resource_registry": {"resources": {"after": {"hooks": "pre-create"}}}}
    with serving(tmp_path) as service:
        api = Api(service.config.url)
        url = api.create(VALUE, environment=hooks, reach="CREATE_IN_PROGRESS")
        until(lambda: "paused until" in json.dumps(api.get(f"{url}/events")))
    with serving(tmp_path, port=service.config.port):
        api, clear = Api(service.config.url), {"unset_hook": "pre-create"}
        until(lambda: api.call("POST", f"{url}/resources/after/signal", clear).is_success)
        api.wait(url, "CREATE_COMPLETE")


def test_a_failure_gives_heats_path_to_the_resource(api):
    member = {"type": "OS::Heat::TestResource", "properties": {"fail": True}}
    url = api.create(one("OS::Heat::ResourceGroup", resource_def=member), reach="CREATE_FAILED")
    assert api.get(url)["stack"]["stack_status_reason"] == (
        "Resource CREATE failed: ValueError: resources.it.resources.0: Test Resource failed 0"
    )


def test_the_kind_of_a_failure_stands_before_the_path_as_in_heat(api):
    template = one("OS::Heat::WaitCondition", handle={"get_resource": "handle"}, timeout=1)
    template["resources"]["handle"] = {"type": "OS::Heat::WaitConditionHandle"}
    url = api.create(template, reach="CREATE_FAILED")
    assert api.get(url)["stack"]["stack_status_reason"].startswith(
        "Resource CREATE failed: WaitConditionTimeout: resources.it: 0 of 1 received"
    )


def test_a_parameter_without_a_value_is_refused_in_heats_words_first(api):
    template = {"heat_template_version": "wallaby", "parameters": {"key": {"type": "string"}}}
    refusal = api.refusal("POST", "/stacks", {"stack_name": "demo", "template": template})
    assert refusal["type"] == "UserParameterMissing"
    assert refusal["message"].startswith("The Parameter (key) was not provided.\n")


def test_a_reference_to_no_parameter_is_refused_in_heats_words_first(api):
    template = one("OS::Heat::Value", value={"get_param": "key"})
    refusal = api.refusal("POST", "/stacks", {"stack_name": "demo", "template": template})
    assert refusal["message"].startswith(
        "Property error: : resources.it.properties.value: : The Parameter (key) was not provided.\n"
    )


@pytest.mark.parametrize(
    ("text", "is_unknown"),
    [
        ("heat_template_version: zed", True),
        ("heat_template_version: [1]", True),
        ("AWSTemplateFormatVersion: '1999-01-01'", True),
        ("heat_template_version: wallaby\nAWSTemplateFormatVersion: '2010-09-09'", False),
        ("heat_template_version: wallaby\nresorces: {}", False),
        ("- not a map", False),
    ],
)
def test_only_an_unknown_version_is_called_invalid(api, text, is_unknown):
    refusal = api.refusal("POST", "/stacks", {"stack_name": "demo", "template": text})
    assert refusal["message"].startswith("The template version is invalid\n") == is_unknown
