"""Each feature of the language server. In most lines, text outside ASCII precedes the cursor."""

import subprocess
import sys

import pytest

NODE = """\
heat_template_version: wallaby
description: One node. ![x](http://example.invalid/x.png)
parameters:
  network: {type: string, description: Where it lives.}
  size: {type: string, default: small, constraints: [{allowed_values: [small, large]}]}
resources:
  port: {type: OS::Neutron::Port, properties: {name: {get_param: size}, network: {get_param: network}}}
outputs:
  é😀: {value: 1}
  addresses: {value: {get_attr: [port, fixed_ips]}}
  facts: {value: {zone: a, rack: 3}}
"""  # noqa: E501
MAIN = """\
heat_template_version: wallaby
description: "é😀 and a line separator \u2028 in it"
parameters:
  title: {type: string, default: web}
  settings: {type: json, default: {colour: red}}
conditions:
  wanted: true
resources:
  net: {type: OS::Neutron::Net, properties: {name: {get_param: title}}}
  node: {type: My::Node, properties: {network: {get_resource: net}}}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def: {type: lib/node.yaml, properties: {network: {get_resource: net}}}
"""
ENVIRONMENT = "resource_registry:\n  My::Node: lib/node.yaml\n"
FILES = {"main.yaml": MAIN, "lib/node.yaml": NODE, "env.yaml": ENVIRONMENT, "boot.sh": "true\n"}


@pytest.fixture(autouse=True)
def _files(request):
    if "editor" in request.fixturenames:
        request.getfixturevalue("editor").save(FILES)


def value(text):
    return f"{MAIN}outputs:\n  é😀: {{value: {text}"


def resource(text):
    return f"{MAIN}  é😀: {text}"


def codes(findings):
    return [each["code"] for each in findings]


def test_findings_come_and_go_as_one_types(editor):
    editor.type("main.yaml", MAIN)
    assert editor.findings("main.yaml") == []
    editor.type("main.yaml", resource("{type: OS::Neutron::Net, properties: {nmae: x}}\n"))
    [found] = editor.findings("main.yaml")
    assert (found["code"], found["severity"]) == ("unknown-property", 1)
    assert editor.split("main.yaml", found["range"])[1] == "nmae"
    editor.type("main.yaml", MAIN)
    assert editor.findings("main.yaml") == []


def test_an_unsaved_nested_template_is_checked_within_its_root(editor):
    editor.type("lib/node.yaml", NODE.replace("  size:", "  extra: {type: string}\n  size:"))
    assert codes(editor.wait_for("main.yaml", 2)) == ["missing-property"] * 2
    editor.close("lib/node.yaml")
    editor.wait_for("main.yaml", 0)


def test_a_finding_in_a_nested_template_names_the_way_there(editor):
    editor.type("lib/node.yaml", NODE.replace("get_param: network", "get_param: netwrok"))
    [found] = editor.findings("lib/node.yaml")
    assert editor.name(found["relatedInformation"][0]["location"]["uri"]) == "main.yaml"


def test_an_environment_is_checked_with_its_root(editor):
    editor.type("env.yaml", ENVIRONMENT + "parameters: {title: é😀, titel: x}\n")
    [found] = editor.findings("env.yaml")
    assert editor.split("env.yaml", found["range"])[1] == "titel"


def test_settings_name_the_environments_among_several(editor):
    editor.save({"other.yaml": "parameters: {}\n"})
    editor.type("main.yaml", MAIN)
    assert codes(editor.findings("main.yaml")) == ["unknown-type"]
    stacks = '[[check.stacks]]\ntemplate = "main.yaml"\nenvironments = ["env.yaml"]\n'
    editor.save({"hotplate.toml": stacks})
    editor.wait_for("main.yaml", 0)
    editor.save({"hotplate.toml": "[check]\nignroe = []\n"})
    assert "ignroe" in editor.wait_for("main.yaml", 1)[0]["message"]


@pytest.mark.parametrize(
    "half",
    ["{type: OS::Neutron::Net, properties: {name: [a,", '{type: "OS::Neu', "\n    a: b\n    ty"],
)
def test_a_half_written_file_keeps_its_other_findings(editor, half):
    editor.type("main.yaml", resource(f"{half}\n  later: {{type: OS::Nope}}\n"))
    found = editor.findings("main.yaml")
    assert codes(found).count("syntax") == 1
    assert "OS::Nope" in [editor.split("main.yaml", each["range"])[1] for each in found]


def test_other_yaml_is_left_alone(editor):
    text = "- name: uses heat_template_version\n  tasks: [‸"
    assert editor.at_cursor("completion", "play.yaml", text) == []
    assert editor.findings("play.yaml") == []


def test_a_text_in_no_file_is_checked(editor):
    editor.type("untitled:1", "heat_template_version: wallaby\nresources: {a: {type: Nope}}\n")
    assert codes(editor.findings("untitled:1")) == ["unknown-type"]


def actions(editor, text):
    position = editor.type("main.yaml", text)
    found = editor.ask(
        "textDocument/codeAction",
        textDocument={"uri": editor.uri("main.yaml")},
        range={"start": position, "end": position},
        context={"diagnostics": []},
    )
    return {each["title"]: each["edit"]["changes"][editor.uri("main.yaml")] for each in found}


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("{type: OS::Neutron::Port, properties: {‸network_id: a}}", "network:"),
        ("{type: OS::Neutron::Net, properties: {‸nmae: a}}", "{name: a}"),
        ("{type: ‸OS::Neutron::Nte}", "OS::Neutron::Net}"),
        ("{type: OS::Neutron::Net, properties: {name: {get_param: '‸titel'}}}", "'title'"),
    ],
)
def test_a_quick_fix_mends_its_finding(editor, wrong, right):
    [edit] = next(iter(actions(editor, resource(wrong + "\n")).values()))
    fixed = editor.edited("main.yaml", edit)
    assert right in fixed.splitlines()[-1]
    editor.type("main.yaml", fixed)
    assert editor.findings("main.yaml") == []


def test_a_warning_can_be_silenced_and_an_error_of_heats_cannot(editor):
    offered = actions(editor, resource("{type: OS::Neutron::Port, properties: {‸network_id: a}}\n"))
    assert "Make every certain fix" in offered
    [[edit]] = [edits for title, edits in offered.items() if title.startswith("Ignore")]
    editor.type("main.yaml", editor.edited("main.yaml", edit))
    assert editor.findings("main.yaml") == []
    assert actions(editor, resource("{type: ‸Nothing}\n")) == {}


SERVER = "\n    type: OS::Nova::Server\n    properties:\n"
GROUP = "{type: OS::Heat::ResourceGroup, properties: {resource_def: "
SCALING = (
    "{type: OS::Heat::AutoScalingGroup, properties: {min_size: 1, max_size: 2, "
    "resource: {type: My::Node, properties: {network: a}}}}\noutputs:\n  é😀: {value: "
)
COMPLETIONS = {
    "types": (resource("{type: OS::Nova::Se‸"), {"OS::Nova::Server", "My::Node"}, {"main.yaml"}),
    "first property": (resource(SERVER + "      ‸\n"), {"flavor", "image"}, {"get_param"}),
    "next property": (
        resource(SERVER + "      flavor: a\n      im‸\n  next: {type: OS::Heat::None}\n"),
        {"image"},
        {"flavor"},
    ),
    "no retired name": (
        resource("{type: OS::Neutron::Port, properties: {‸"),
        {"network"},
        {"network_id"},
    ),
    "in a list": (resource(SERVER + "      networks:\n        - ‸"), {"port"}, {"flavor"}),
    "values": (resource(SERVER + "      user_data_format: ‸\n"), {"RAW"}, {"flavor"}),
    "functions": (resource(SERVER + "      name: {get_‸}\n"), {"get_attr"}, {"Fn::Join"}),
    "nested": (resource("{type: My::Node, properties: {‸}}"), {"network", "size"}, {"title"}),
    "nested values": (resource("{type: My::Node, properties: {size: ‸}}"), {"large"}, set()),
    "member type": (resource(GROUP + "{type: ‸"), {"My::Node", "OS::Heat::Value"}, set()),
    "member": (resource(GROUP + "{type: My::Node, properties: {‸"), {"size"}, {"count"}),
    "depends_on": (resource("{type: OS::Heat::None, depends_on: [n‸"), {"net"}, {"é😀"}),
    "keys": (resource("\n    type: OS::Heat::None\n    ‸"), {"depends_on"}, {"type"}),
    "switched off": (
        resource("{condition: false, type: OS::Neutron::Net, properties: {‸"),
        {"name"},
        set(),
    ),
    "parameters": (value("{get_param: ‸"), {"title", "OS::stack_name"}, {"net"}),
    "parameter's keys": (value("{get_param: [settings, ‸"), {"colour"}, {"title"}),
    "resources": (value("{get_resource: ‸}}\n"), {"net", "group"}, {"title"}),
    "conditions": (value("{if: [‸"), {"wanted"}, {"title"}),
    "attributes": (value("{get_attr: [net, ‸"), {"subnets"}, {"addresses"}),
    "outputs": (value("{get_attr: [node, '‸']}}"), {"addresses", "é😀"}, {"subnets"}),
    "output's keys": (value("{get_attr: [node, facts, ‸"), {"zone", "rack"}, set()),
    "deep keys": (value("{get_attr: [node, addresses, 0, ‸"), {"ip_address"}, set()),
    "group": (value("{get_attr: [group, ‸"), {"refs", "addresses"}, set()),
    "group's members": (value("{get_attr: [group, attributes, ‸"), {"addresses"}, {"refs"}),
    "one member": (value("{get_attr: [group, resource.0.‸"), {"resource.0.facts"}, set()),
    "inner resource": (value("{get_attr: [node, resource.‸"), {"resource.port"}, set()),
    "autoscaling": (resource(SCALING + "{get_attr: [é😀, outputs_list, ‸"), {"facts"}, {"refs"}),
    "block style": (
        f"{MAIN}outputs:\n  x:\n    value:\n      get_attr:\n        - node\n        - a‸\n",
        {"addresses"},
        set(),
    ),
    "CloudFormation in JSON": (
        '{"AWSTemplateFormatVersion": "2010-09-09", "Description": "é😀", "Resources":'
        ' {"a": {"Type": "OS::Neutron::Net", "Properties": {"‸": 1}}}}',
        {"name"},
        set(),
    ),
}


@pytest.mark.parametrize("case", COMPLETIONS)
def test_completion(editor, case):
    text, wanted, unwanted = COMPLETIONS[case]
    labels = {each["label"] for each in editor.at_cursor("completion", "main.yaml", text)}
    assert wanted <= labels and not unwanted & labels


@pytest.mark.parametrize("fixture", ["editor", "utf8_editor"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_completion_replaces_the_whole_word(request, fixture, line_end):
    editor = request.getfixturevalue(fixture)
    text = resource("{type: OS::Neutron::Net, properties: {sh‸rd}}\n").replace("\n", line_end)
    offered = {each["label"]: each for each in editor.at_cursor("completion", "main.yaml", text)}
    edited = editor.edited("main.yaml", offered["shared"]["textEdit"])
    assert edited == text.replace("sh‸rd", "shared: ")


def test_completion_in_an_environment(editor):
    def labels(text):
        offered = editor.at_cursor("completion", "env.yaml", ENVIRONMENT + text)
        return {each["label"] for each in offered}

    assert labels("parameters: {title: é😀, ‸") == {"settings"}
    assert {"title", "size"} <= labels("parameter_defaults:\n  ‸")


HOVERS = {
    resource("{type: OS::Neutron::Port, properties: {net‸work: a}}"): [
        "the name or id of a network",
        "A change replaces the resource.",
    ],
    resource("{type: OS::Neutron::Net, properties: {na‸me: a}}"): ["updates the resource in place"],
    resource("{type: OS::Nova::Server, properties: {im‸age: a}}"): ["rebuilds the resource"],
    resource("{type: OS::Nova::Server, properties: {im‸age: a, image_update_policy: REPLACE}}"): [
        "replaces the resource"
    ],
    resource("{type: My::Node, properties: {net‸work: a}}"): ["Where it lives.", "replaces port."],
    resource("{type: My::No‸de}"): ["the template lib/node.yaml", r"One node. !\[x\]"],
    value("{get_param: ti‸tle}}"): ["**title**: a string", "A change updates net in place."],
    value("{get_attr: [group, addr‸esses]}}"): ["a list of lists"],
    value("{get_attr: [node, fa‸cts"): ["a map with the keys zone, rack"],
    value("{get_res‸ource: net}}"): ["the id of a network"],
    value("{str_s‸plit: [a, {get_attr: [net, name]}]}}"): ["a list of strings"],
}


@pytest.mark.parametrize("text", HOVERS, ids=lambda text: HOVERS[text][0])
def test_hover(editor, text):
    answer = editor.at_cursor("hover", "main.yaml", text)
    for words in HOVERS[text]:
        assert words in answer["contents"]["value"]
    before, word, _ = editor.split("main.yaml", answer["range"])
    assert len(before) < text.index("‸") < len(before + word)


def test_hover_does_not_show_a_hidden_default(editor):
    text = value("{get_param: ti‸tle}}").replace("default: web", "default: s3cret, hidden: true")
    assert "s3cret" not in editor.at_cursor("hover", "main.yaml", text)["contents"]["value"]


@pytest.mark.parametrize(
    ("name", "text", "file", "word"),
    [
        ("main.yaml", value("{get_param: ti‸tle}}"), "main.yaml", "title"),
        ("main.yaml", value("{get_resource: ne‸t"), "main.yaml", "net"),
        ("main.yaml", value("{if: [wan‸ted, 1, 2]}}"), "main.yaml", "wanted"),
        ("main.yaml", value("{get_file: bo‸ot.sh}}"), "boot.sh", ""),
        ("main.yaml", value("{get_attr: [group, é‸😀]}}"), "lib/node.yaml", "é😀"),
        ("main.yaml", value("{get_attr: [node, resource.po‸rt]}}"), "lib/node.yaml", "port"),
        ("main.yaml", resource("{type: My::No‸de}"), "lib/node.yaml", ""),
        ("main.yaml", resource(GROUP + "{type: lib/no‸de.yaml}}}"), "lib/node.yaml", ""),
        (
            "main.yaml",
            resource("{type: My::Node, properties: {si‸ze: a}}"),
            "lib/node.yaml",
            "size",
        ),
        ("env.yaml", ENVIRONMENT.replace("node.", "no‸de."), "lib/node.yaml", ""),
        ("env.yaml", ENVIRONMENT + "parameters: {é😀: 1, ti‸tle: a}", "main.yaml", "title"),
    ],
    ids=lambda each: each.splitlines()[-1][-40:] if each else "top",
)
def test_go_to_definition(editor, name, text, file, word):
    [found] = editor.at_cursor("definition", name, text)
    assert editor.name(found["uri"]) == file
    assert editor.split(file, found["range"])[1] == word


def test_no_prefix_of_a_file_upsets_it(editor):
    text = value("{get_attr: [group, resource.0.facts, zone]}}\n")
    prefixes = [text[:length] + "‸" for length in range(0, len(text), 7)]
    for feature in ("completion", "hover"):  # `at_cursor` fails on an error
        answers = [editor.at_cursor(feature, "main.yaml", each) for each in prefixes]
        assert any(answers)


def test_nothing_is_sent_after_shutdown(utf8_editor):
    utf8_editor.type("main.yaml", "resources: [")
    assert utf8_editor.leave(after=0.5) == b""  # findings were due in that time


def test_without_its_extra_the_command_says_how_to_install_it():
    script = "import sys; sys.modules['pygls'] = None; from hotplate.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", script, "lsp"], capture_output=True, text=True)
    assert ended.returncode == 2
    assert "pip install" in ended.stderr and "[editor]" in ended.stderr
