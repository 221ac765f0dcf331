"""Policy files, and what check makes of them."""

import json

import pytest

from hotplate.check import Ruleset, check, check_model, present, render
from hotplate.check.policies import PolicyFile
from hotplate.check.walk import model_of
from hotplate.language.diagnostics import TemplateError
from hotplate.language.program import Program
from hotplate.limits import Limits
from tests.check.test_rules import group, of, resources, server
from tests.support.checking import program_of
from tests.support.command import ROOT, hotplate, hotplate_json, write
from tests.support.policies import SMALL_FLAVORS, policy

LATE = "{get_attr: [port, name]}"
PORT = {"port": of("Neutron::Port", "network: private")}


def ruleset(text):
    return Ruleset((), [PolicyFile("policy.yaml", text)])


def findings(text, *args, **kwargs):
    return check(program_of(*args, **kwargs), ruleset=ruleset(text))


def sized(flavor, more=""):
    return of("Nova::Server", f"image: cirros, flavor: {flavor}", more)


def verdict(assertion, properties, type="OS::Nova::Server"):
    program = program_of(resources(PORT, web=server(properties)))
    found, undecided = check_model(model_of(program, False), (), ruleset(policy(assertion, type)))
    if not found:
        return "open" if undecided else "passes"
    return "error" if "cannot be evaluated" in found[0].message else "fails"


@pytest.mark.parametrize(
    ("assertion", "properties", "expected"),
    [
        ("$.address = 'web' and $.type = 'OS::Nova::Server'", "", "passes"),
        ("$.properties.user_data_format = 'RAW'", "", "fails"),  # defaults are filled in
        ("false", "", "fails"),
        # What is not set is null.
        ("$.properties.key_name != null", "", "fails"),
        ("$.properties.containsKey('key_name')", "", "fails"),
        ("$.properties.get('tags', []).len() = 0", "", "passes"),
        ("$.properties.metadata.owner != null", "", "fails"),
        ("$.properties.metadata = {a => b}", "metadata: {a: b}", "passes"),
        ("$.properties.tags = [a, b]", "tags: [a, b]", "passes"),
        # An unknown value matters only if it is read.
        ("$.properties.flavor = 'm1.tiny'", f"name: {LATE}", "passes"),
        ("$.properties.flavor != 'm1.tiny' and $.properties.name = a", f"name: {LATE}", "fails"),
        ("$.properties.metadata.a = b", f"metadata: {{a: c, d: {LATE}}}", "fails"),
        ("$.properties.networks.all($.port != null)", "networks: [{network: x}]", "fails"),
        ("$.properties.networks.all($.containsKey(port))", "networks: [{port: @port}]", "passes"),
        ("$.properties.tags.len() > 1", "tags: [@port]", "fails"),
        ("$.properties.name = a", f"name: {LATE}", "open"),
        ("$.properties.name != a", f"name: {LATE}", "open"),
        ("not ($.properties.name in [a])", f"name: {LATE}", "open"),
        ("isString($.properties.name)", f"name: {LATE}", "open"),
        ("$.properties.containsKey(name)", f"name: {LATE}", "open"),
        ("$.properties.get(name, a) = a", f"name: {LATE}", "open"),
        ("a in $.properties.tags", "tags: [@port]", "open"),
        ("$.properties.tags != [a]", "tags: [@port]", "open"),
        ("[a] != $.properties.tags", "tags: [@port]", "open"),
        ("$.properties.tags.toSet().len() = 2", "tags: [a, @port]", "open"),
        ("not (a in str($.properties.tags))", "tags: [@port]", "open"),
        ("not (zz in str($.properties.metadata))", "metadata: {b: @port}", "open"),
        ("$.properties.metadata.values().all($ != a)", "metadata: {b: @port}", "open"),
        ("$.properties.metadata != {b => a}", "metadata: {b: @port}", "open"),
        ("($.properties.metadata + {c => d}).b != a", "metadata: {b: @port}", "open"),
        # A mistake in an assertion never passes.
        ("$.properties.flavour != 'm1.large'", "", "error"),
        ("$.props = null", "", "error"),
        ("$.properties.networks.all($.netwrk != public)", "networks: [{network: x}]", "error"),
        ("$.properties.flavor", "", "error"),
        ("$.properties.flavor.lenght() > 1", "", "error"),
    ],
)
def test_an_assertion_passes_fails_or_stays_open(assertion, properties, expected):
    assert verdict(assertion, properties) == expected


def test_a_pattern_may_ask_for_a_property_that_only_some_of_its_types_have():
    assert verdict("$.properties.flavor in [null, 'm1.tiny']", "", "*") == "passes"
    assert verdict("$.properties.flavour = null", "", "*") == "error"


def test_every_member_of_a_large_group_is_judged_and_reported_at_the_line():
    inner = """
        parameters: {name: {type: string}}
        resources:
          server:
            type: OS::Nova::Server
            properties:
              image: cirros
              flavor: m1.tiny
              name: {get_param: name}
    """
    main = resources(pool=group(150, of("inner.yaml", "name: 'vm-%index%'")))
    [found] = findings(policy("not $.properties.name.startsWith('vm-13')"), main, inner=inner)
    assert found.message == "pool/13/server, pool/130/server, pool/131/server and 8 more: Not so."
    assert (found.code, found.span.file, found.span.line) == ("own", "inner.yaml", 10)
    assert [each.file for each in found.chain] == ["main.yaml"]


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        (sized("m1.large"), ["error"]),
        (sized("m1.large", "condition: {get_param: later}"), ["warning"]),
        (sized("m1.large", "condition: false"), []),
        (sized("m1.large", "external_id: abc"), []),
        (group(0, sized("m1.large")), []),
        (
            of("Heat::AutoScalingGroup", f"min_size: 1, max_size: 2, resource: {sized('x')}"),
            ["error"],
        ),
        (sized("m1.large").replace("OS::Nova::Server", "Our::Server"), ["error"]),
    ],
)
def test_which_resources_are_judged(definition, expected):
    main = "parameters: {later: {type: boolean}}\n" + resources(web=definition)
    env = "resource_registry: {Our::Server: OS::Nova::Server}" if "Our" in definition else None
    assert [each.severity for each in findings(SMALL_FLAVORS, main, env)] == expected


def test_neither_a_comment_nor_ignore_silences_a_policy():
    program = program_of("# hotplate: ignore-file[own]\n" + resources(web=sized("x")))
    text = policy("false", severity="warning")
    found = check(program, ignore=["own"], ruleset=ruleset(text))
    assert [each.text for each in found] == [
        "own is a policy, which no comment can silence",
        "web: Not so.",
    ]


@pytest.mark.parametrize(
    "assertion",
    [
        "$.properties.admin_pass.len() > 20",
        "$.properties.admin_pass.nothing()",
        "$.properties.nothing()",
        "int($.properties.admin_pass.toUpper()) = 1",
        "$.properties[$.properties.admin_pass.toUpper()] = 1",
        "$.properties.admin_pass.startsWith(t) and int($.properties.admin_pass.toUpper()) = 1",
    ],
)
def test_no_finding_quotes_a_secret(assertion):
    program = program_of(resources(web=server("admin_pass: tangerine-42")))
    found = check(program, ruleset=ruleset(policy(assertion)))
    assert len(found) == 1
    assert "tangerine" not in render(present(found, program.bundle), "json").lower()


def test_an_assertion_runs_under_the_limits_of_yaql():
    bundle = program_of(resources(pool=group(5, server()))).bundle
    text = policy("range(1000).toList().len() > 0", severity="warning")
    [found] = check(Program(bundle, Limits(yaql_items=100)), ruleset=ruleset(text))
    assert found.severity == "error"
    assert found.message.endswith("it handles too many items: the limit yaql_items is 100")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("# to come\n", 1, "holds no policy"),
        ("policies: []", 1, "must be a list"),
        ("- small", 1, "must be a map"),
        (SMALL_FLAVORS.replace("assert", "asert"), 3, "has no key 'asert'"),
        (SMALL_FLAVORS.replace("  type: OS::Nova::Server\n", ""), 1, "needs the key 'type'"),
        (SMALL_FLAVORS.replace("Server", "Sever"), 2, "there is no type"),
        (SMALL_FLAVORS.replace("Nova::Server", "Novva::*"), 2, "there is no type"),
        (SMALL_FLAVORS.replace("OS::Nova::Server", "server"), 2, "there is no type"),
        (SMALL_FLAVORS.replace("OS::Nova::Server", "[a, b]"), 2, "must be text"),
        (SMALL_FLAVORS.replace(" in ", " == "), 3, "not valid yaql"),
        (SMALL_FLAVORS + "  severity: fatal\n", 5, "no severity"),
        (SMALL_FLAVORS + "  code: next\n", 5, "'code' twice"),
        (SMALL_FLAVORS.replace("OS::Nova::Server", "*"), 2, "Quote a type"),
    ],
)
def test_a_mistake_in_a_policy_file_is_an_error_at_its_line(text, line, words):
    with pytest.raises(TemplateError) as refusal:
        findings(text, resources(PORT))
    [found] = refusal.value.diagnostics
    assert (found.span.file, found.span.line) == ("policy.yaml", line)
    assert words in found.message + found.help


def test_the_command(tmp_path):
    rules = tmp_path / "policy.yaml"
    rules.write_bytes(SMALL_FLAVORS.replace("\n", "\r\n").encode("utf-16"))
    main = write(tmp_path, "main.yaml", resources(PORT, big=sized("m1.large"), late=sized(LATE)))
    result = hotplate("check", main, "--policy", rules, "--format", "sarif", status=1)
    [found] = json.loads(result.stdout)["runs"][0]["results"]
    assert found["ruleId"] == "small-flavors"
    assert "once the values are known: 1 assertion." in result.stderr
    assert "cannot read" in hotplate("check", main, "--policy", tmp_path / "no", status=2).stderr


def test_render_gives_the_whole_tree_without_its_secrets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = "{list_join: [' ', [login, {get_param: word}]]}"
    main = "parameters: {word: {type: string, hidden: true}, later: {type: boolean}}\n" + resources(
        PORT,
        pool=group(5, server(f"name: 'vm-%index%', tags: [@port], user_data: {script}")),
        never=of("Heat::None", "", "condition: false"),
        maybe=of("Heat::None", "", "condition: {get_param: later}"),
    )
    write(tmp_path, "main.yaml", main)
    tree = hotplate_json("render", "main.yaml", "-P", "word=tangerine-42")
    found = {each["address"]: each for each in tree["resources"]}
    assert found.keys() == {"port", "pool", "maybe", *(f"pool/{n}" for n in range(5))}
    member = found["pool/3"]
    assert (member["type"], member["file"], member["line"]) == ("OS::Nova::Server", "main.yaml", 5)
    expected = {"name": "vm-3", "tags": [{"unknown": "string"}], "user_data": "login ******"}
    assert expected.items() <= member["properties"].items()
    assert found["maybe"]["certain"] is False
    assert "tangerine" not in json.dumps(tree)


def test_render_refuses_a_template_with_an_error(tmp_path):
    main = write(tmp_path, "main.yaml", resources(web=server("flavr: x")))
    assert hotplate_json("render", main, status=1)["diagnostics"][0]["code"] == "unknown-property"


def test_the_settings_name_rules_with_paths_that_are_relative_to_their_file(tmp_path):
    (tmp_path / "stacks").mkdir()
    (tmp_path / "policy.yaml").write_text(SMALL_FLAVORS)
    settings = tmp_path / "hotplate.toml"
    settings.write_text('[check]\npolicies = ["policy.yaml"]\nselect = ["security"]\n')
    text = resources(big=sized("m1.large"), net=of("Neutron::Net", "shared: true"))
    main = write(tmp_path / "stacks", "main.yaml", text)
    found = hotplate_json("check", main, status=1)["diagnostics"]
    assert [each["code"] for each in found] == ["small-flavors", "shared-with-all"]
    settings.write_text('[check]\nselect = ["securty"]\n')
    said = hotplate("check", main, status=2).stderr
    assert "hotplate.toml:2: there is no rule set 'securty'" in said


def test_the_policies_in_the_manual_work():
    text = (ROOT / "docs/policy.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    main = resources(pool=group(21, sized("m1.large")), bucket="{type: AWS::S3::Bucket}")
    found = {each.code for each in findings(text, main)}
    assert found == {"small-flavors", "has-owner", "modest-groups", "no-aws-types"}
