"""Policies hold on every path that makes or changes a resource."""

import pytest

from hotplate import CheckError, Hotplate, OperationError
from hotplate.app import Request, Workspace, deploy, new_stack
from hotplate.check.policies import PolicyFile, Ruleset
from hotplate.cloud import transport
from hotplate.server.config import load_config
from hotplate.state.records import Settings
from tests.check.test_rules import group, of, resources
from tests.support.command import hotplate, hotplate_json, ids, until, up, write
from tests.support.policies import SMALL_FLAVORS, policy
from tests.support.serving import Api, serving
from tests.support.world import World, bound, bundle_of

HEAD = "heat_template_version: wallaby\n"
PARAMETERS = "parameters: {flavor: {type: string, default: m1.tiny}}\n"
GIVEN = "{get_param: flavor}"
APPROVAL = "Larger flavors need the platform team's approval."


def server(flavor):
    return of("Nova::Server", f"image: cirros, flavor: {flavor}, networks: [{{network: private}}]")


def choice(name):
    """A resource whose attribute `name` only the cloud can tell."""
    return of("Neutron::Net", f"name: {name}")


LATE_SERVER = server("{get_attr: [choice, show, name]}")
EARLY = PARAMETERS + resources(web=server(GIVEN))
LATE = PARAMETERS + resources(choice=choice(GIVEN), web=LATE_SERVER)
# Its first member is small, and its second is not.
MEMBER = """
parameters: {index: {type: number}, flavors: {type: json, default: [m1.tiny, m1.medium]}}
""" + resources(choice=choice("{get_param: [flavors, {get_param: index}]}"), web=LATE_SERVER)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"early": EARLY, "late": LATE, "member": MEMBER}.items():
        write(tmp_path, f"{name}.yaml", text)
    (tmp_path / "policy.yaml").write_text(SMALL_FLAVORS)
    return tmp_path


def flavors():
    """Those of the servers in the sandbox."""
    with Workspace.from_environment() as workspace:
        reply = workspace.sandbox.handle(transport.Request("compute", "GET", "/servers/detail"))
    names = (each["flavor"] for each in reply.body["servers"])
    return sorted(each.get("original_name") or each["id"] for each in names)


def refusal(*args):
    result = hotplate(*args, status=1)
    assert "small-flavors" in result.stderr
    assert APPROVAL in result.stderr
    return result.stderr


UP = ("up", "demo", "--sandbox", "--yes")
POLICY = ("--policy", "policy.yaml")
LARGE = ("-P", "flavor=m1.medium")


def test_a_flavor_that_only_the_deployment_tells_is_stopped_before_its_server_is_made(folder):
    hotplate("check", "late.yaml", *LARGE, *POLICY, "--strict")
    hotplate("plan", "demo", "--sandbox", "-t", "late.yaml", *LARGE, *POLICY)
    assert "late.yaml:5" in refusal(*UP, "-t", "late.yaml", *LARGE, *POLICY)
    assert ids()["choice"]
    assert flavors() == []
    up("late.yaml", *POLICY)
    assert flavors() == ["m1.tiny"]


@pytest.mark.parametrize("template", ["early.yaml", "late.yaml"])
def test_the_stack_keeps_its_policies_for_existing(folder, template):
    up(template, *POLICY)
    (folder / "policy.yaml").unlink()
    refusal(*UP, "--existing", *LARGE)
    assert flavors() == ["m1.tiny"]


def test_an_update_that_leaves_a_policy_out_says_so(folder):
    up("early.yaml", *POLICY)
    assert "dropped-policy" in hotplate(*UP, "-t", "early.yaml", *LARGE).stderr
    assert flavors() == ["m1.medium"]


def test_the_settings_of_the_project_apply(folder):
    (folder / "hotplate.toml").write_text(
        '[check]\npolicies = ["policy.yaml"]\nselect = ["security"]'
    )
    refusal(*UP, "-t", "early.yaml", *LARGE)
    assert hotplate_json("list") == []
    assert "small-flavors" in hotplate("check", "early.yaml", *LARGE, status=1).stdout
    write(folder, "shared.yaml", resources(net=of("Neutron::Net", "shared: true")))
    assert "shared-with-all" in hotplate(*UP, "-t", "shared.yaml", status=1).stderr


def test_a_stage_has_policies_of_its_own(folder):
    (folder / "hotplate.toml").write_text(
        '[stacks.app]\ntemplate = "early.yaml"\nparameters.flavor = "m1.medium"\n'
        '[stages.dev]\nsandbox = true\n[stages.prod]\nsandbox = true\npolicies = ["policy.yaml"]'
    )
    assert "small-flavors" in hotplate("check", ".", status=1).stdout
    refusal("up", "--stage", "prod", "--yes")
    refusal("up", "--stage", "dev", "--yes", *POLICY)
    with Hotplate.sandbox() as library, pytest.raises(CheckError, match="Larger flavors"):
        library.up_stage("prod")
    hotplate("up", "--stage", "dev", "--yes")
    assert flavors() == ["m1.medium"]


def test_a_saved_plan_carries_its_policies(folder):
    hotplate("plan", "demo", "--sandbox", "-t", "late.yaml", *LARGE, *POLICY, "--out", "saved")
    (folder / "policy.yaml").unlink()
    refusal("up", "--plan", "saved")
    assert flavors() == []


def pool(folder, count):
    text = resources(pool=group(count, of("member.yaml", "index: '%index%'")))
    return write(folder, "pool.yaml", text)


def test_scale_holds_new_members_to_the_policies(folder):
    up(pool(folder, 1), *POLICY)
    assert "pool/1/web" in refusal("scale", "demo", "pool", 2, "--yes")
    assert flavors() == ["m1.tiny"]


def test_scale_cannot_pass_a_policy_on_the_size_of_a_group(folder):
    (folder / "policy.yaml").write_text(policy("$.properties.count < 2", "OS::Heat::ResourceGroup"))
    up(pool(folder, 1), *POLICY)
    assert "pool: Not so." in hotplate("scale", "demo", "pool", 2, "--yes", status=1).stderr
    assert flavors() == ["m1.tiny"]


def test_a_new_policy_judges_nested_stacks_that_do_not_change(folder):
    up(pool(folder, 2))
    assert "pool/1/web" in refusal("plan", "demo", "--existing", *POLICY)


def test_a_rollback_is_judged_unless_it_is_automatic(folder):
    up("early.yaml", *LARGE)
    failing = of("Heat::TestResource", "fail: true", "depends_on: web")
    write(folder, "failing.yaml", PARAMETERS + resources(web=server(GIVEN), last=failing))
    assert up("failing.yaml", *POLICY, "--rollback", status=1)["status"] == "ROLLBACK_COMPLETE"
    assert flavors() == ["m1.medium"]
    up("early.yaml", *POLICY)
    refusal("rollback", "demo", 1, "--yes")
    assert flavors() == ["m1.tiny"]


def test_a_late_warning_is_an_event(folder):
    (folder / "policy.yaml").write_text(SMALL_FLAVORS + "  severity: warning\n")
    up("late.yaml", *LARGE, *POLICY)
    assert APPROVAL in hotplate("events", "demo").stdout
    assert flavors() == ["m1.medium"]


def test_a_failure_quotes_no_generated_secret(folder):
    (folder / "policy.yaml").write_text(policy("int($.properties.value.toLower()) = 1", "*Value"))
    word = of("Heat::RandomString", "character_classes: [{class: uppercase}]")
    text = resources(word=word, use=of("Heat::Value", "value: {get_attr: [word, value]}"))
    write(folder, "secret.yaml", text + "outputs: {word: {value: {get_attr: [word, value]}}}")
    said = hotplate(*UP, "-t", "secret.yaml", *POLICY, status=1).stderr
    assert "cannot be evaluated" in said
    assert hotplate_json("outputs", "demo")["word"].lower() not in said.lower()


def test_another_process_that_resumes_the_operation_applies_them(tmp_path):
    first = World(tmp_path)
    ruleset = Ruleset((), [PolicyFile("policy.yaml", SMALL_FLAVORS)])
    request = Request(bundle_of(HEAD + LATE, {"flavor": "m1.medium"}))
    request = deploy.with_rules(request, Settings(), (), ruleset)
    stack = new_stack("demo", first.transport.identity)
    prepared = deploy.prepare_up(first.engine, stack, first.transport, request)
    with first.store.database.writing() as connection:
        first.engine.submit(connection, bound(prepared))
    first.close()
    second = World(tmp_path)
    assert APPROVAL in second.engine.converge(stack.id, second.transport).stack.reason
    assert second.ask("get", "compute", "/servers")["servers"] == []
    second.close()


def test_the_library(folder):
    inputs = {"parameters": {"flavor": "m1.medium"}, "policies": ["policy.yaml"]}
    with Hotplate.sandbox() as library:
        assert [each.code for each in library.check("early.yaml", **inputs)] == ["small-flavors"]
        with pytest.raises(CheckError, match="Larger flavors"):
            library.plan("demo", "early.yaml", **inputs)
        with pytest.raises(OperationError, match="Larger flavors") as failure:
            library.up("demo", "late.yaml", **inputs)
        assert failure.value.stack.resources["web"].id is None


def test_the_operators_policies_bind_every_caller_and_scaling_policies(folder):
    scaling = "adjustment_type: change_in_capacity, scaling_adjustment: 1"
    text = resources(
        pool=of(
            "Heat::AutoScalingGroup", f"min_size: 0, max_size: 2, resource: {server('m1.medium')}"
        ),
        grow=of("Heat::ScalingPolicy", f"auto_scaling_group_id: @pool, {scaling}"),
    )
    (folder / "server.toml").write_text('policies = ["policy.yaml"]\nselect = ["security"]')
    config = load_config(folder / "server.toml")
    with serving(folder, select=config.select, policies=config.policies) as service:
        api = Api(service.config.url)
        large = {"template": HEAD + EARLY, "parameters": {"flavor": "m1.medium"}}
        for path in ("/stacks", "/stacks/preview", "/validate"):
            said = api.refusal("POST", path, {"stack_name": "big", **large})["message"]
            assert APPROVAL in said
            assert str(folder) not in said
        shared = HEAD + resources(net=of("Neutron::Net", "shared: true"))
        said = api.refusal("POST", "/stacks", {"stack_name": "open", "template": shared})["message"]
        assert "shared-with-all" in said
        url = api.create(HEAD + LATE, "late")
        failed = api.update(url, "PATCH", parameters=large["parameters"], reach="UPDATE_FAILED")
        assert APPROVAL in failed["stack_status_reason"]
        url = api.create(HEAD + text)
        api.call("POST", f"{url}/resources/grow/signal", {}, expect=200)
        until(lambda: APPROVAL in str(api.get(f"{url}/events")))
        api.delete(url)
