"""`hotplate check` and `hotplate explain`, on files as people save them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.checking import DATA, HEAD
from tests.support.command import hotplate, hotplate_json
from tests.support.world import World

CASES = DATA / "cases"
RETIRED = HEAD + (
    "description: é\n"
    "resources:\n"
    "  port:  # the front\n"
    "    type: OS::Neutron::Port\n"
    "    properties: {name: é, 'network_id': private, fixed_ips: [{subnet_id: s}]}\n"
)
SAVED_AS = {
    "UTF-8": str.encode,
    "a byte order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "document markers": lambda text: f"%YAML 1.1\n---\n{text}...\n".encode(),
    "a quoted version": lambda text: text.replace("2021-04-16", "'2021-04-16'").encode(),
    "JSON": lambda text: json.dumps(yaml.safe_load(text), default=str, indent="\t").encode(),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**files):
    for name, text in files.items():
        path = Path(name.replace("__", "/").replace("_", "."))
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def reported(*args, status=0):
    found = hotplate_json("check", *args, status=status)["diagnostics"]
    return [(each["file"], each["code"]) for each in found]


def test_warnings_fail_only_under_strict_and_results_go_to_standard_output():
    write(main_yaml=RETIRED)
    result = hotplate("check", "main.yaml")
    assert result.stdout.startswith("warning[retired-property]")
    assert "2 warnings" in result.stderr
    hotplate("check", "main.yaml", "--strict", status=1)
    hotplate("check", "main.yaml", "--strict", "--ignore", "retired-property")


@pytest.mark.parametrize(
    "args", [["absent.yaml"], ["."], [], ["main.yaml", "--ignore", "retired"]], ids=str
)
def test_a_wrong_call(args):
    hotplate("check", *args, status=2)


def test_every_format_gives_the_place_and_the_way_there():
    write(main_yaml=HEAD + "resources:\n  app: {type: 'a,b/child.yaml'}\n")
    write(**{"a,b__child_yaml": HEAD + "resources:\n  it: {type: OS::100%}\n"})

    def report(format):
        return hotplate("check", "main.yaml", "--format", format, status=1).stdout

    (found,) = json.loads(report("json"))["diagnostics"]
    assert (found["file"], found["line"], found["column"]) == ("a,b/child.yaml", 3, 14)
    assert [(each["file"], each["line"]) for each in found["chain"]] == [("main.yaml", 3)]
    assert report("text").splitlines()[1:5] == [
        " --> a,b/child.yaml:3:14",
        "3 |   it: {type: OS::100%}",
        "  |              ^^^^^^^^",
        "  = reached through main.yaml:3",
    ]
    assert report("github").startswith(
        "::error file=a%2Cb/child.yaml,line=3,endLine=3,col=14,endColumn=22,title=unknown-type"
        "::there is no type OS::100%25%0A"
    )
    (run,) = json.loads(report("sarif"))["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "unknown-type"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2Cb/child.yaml"},
        "region": {"startLine": 3, "startColumn": 14, "endLine": 3, "endColumn": 22},
    }


def test_a_template_cannot_steer_the_terminal():
    write(main_yaml=HEAD + 'resources: {it: {type: "\\e[2J"}}\n')
    assert "\x1b" not in hotplate("check", "main.yaml", status=1).output


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_is_checked_and_fixed_in_the_form_that_it_was_saved_in(form):
    Path("main.yaml").write_bytes(SAVED_AS[form](RETIRED))
    Path("main.yaml").chmod(0o640)
    refused = [("main.yaml", "heat-cannot-read")] if form.startswith("UTF-16") else []
    assert reported(".") == refused + [("main.yaml", "retired-property")] * 2
    assert reported("main.yaml", "--fix") == refused
    assert Path("main.yaml").read_bytes() == SAVED_AS[form](RETIRED.replace("_id", ""))
    assert Path("main.yaml").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "resources:\n\tit: {}\n", "tab"),
        (HEAD + "Resources: {}\n", "Did you mean 'resources'"),
        (HEAD + "resources:\n  it:\n    type:\xa0OS::Heat::None\n    metadata: {}\n", "no-break"),
        ("", "empty"),
        ("parameter_defaults: {size: 1}\n", "this is an environment"),
    ],
)
def test_a_file_that_is_no_template_is_told_why(text, cause):
    write(main_yaml=text)
    assert cause in hotplate("check", "main.yaml", status=1).stdout


def test_after_a_fix_the_plan_is_empty(tmp_path):
    folder = Path(shutil.copytree(CASES / "founding/retired-properties", tmp_path / "stack"))
    world, inputs = World(tmp_path / "home"), {"environments": [folder / "env.yaml"]}
    world.deploy(folder / "main.yaml", **inputs)
    assert len(reported(folder)) == 6
    assert reported(folder, "--fix") == []
    assert "network: {get_param: network}  # this comment" in (folder / "endpoint.yaml").read_text()
    assert world.plan(folder / "main.yaml", **inputs) == {}
    world.close()


@pytest.mark.parametrize(
    "resources",
    [
        "a: {type: OS::Neutron::Port, properties: &p {network_id: n}, metadata: *p}",
        "a: {type: OS::Neutron::Port, metadata: &p {network_id: n}, properties: {<<: *p}}",
        "a: {type: OS::Neutron::Port, properties: {network_id: n, network: ''}}",
        "a: {type: OS::Neutron::Port, properties: {network_id: m, network_id: n}}",
        "a: {type: OS::Heat::ResourceChain, properties: {resource_properties: {network_id: n},"
        " resources: [OS::Neutron::Port, OS::Heat::None]}}",
    ],
)
def test_an_edit_that_could_change_something_else_is_not_made(resources):
    text = f"{HEAD}resources:\n  {resources}\n"
    write(main_yaml=text)
    assert ("main.yaml", "retired-property") in reported("main.yaml", "--fix")
    assert Path("main.yaml").read_text() == text


def test_a_folder_is_checked_from_its_roots():
    needs_a_parent = HEAD + "outputs: {it: {value: {resource_facade: metadata}}}\n"
    write(
        web__main_yaml=HEAD + "resources: {a: {type: ../lib/port.yaml}, b: {type: Site::Part}}\n",
        web__env_yaml="resource_registry: {Site::Part: ../lib/part.yaml}\n",
        db__main_yaml=HEAD + "resources: {a: {type: ../lib/port.yaml}}\n",
        lib__port_yaml=RETIRED,
        lib__part_yaml=needs_a_parent,
        lib__loop_yaml=HEAD + "resources: {a: {type: loop.yaml}}\n",
        lib__playbook_yaml="- hosts: all\n",
        _venv__broken_yaml=HEAD + "]",
    )
    assert reported(".", status=1) == [
        ("lib/loop.yaml", "limit-exceeded"),
        *[("lib/port.yaml", "retired-property")] * 2,
    ]


def test_the_project_file_ignores_excludes_and_lists_stacks():
    write(
        stacks__main_yaml=RETIRED + "  it: {type: Site::It}\nparameters: {n: {type: number}}\n",
        site__live_yaml="resource_registry: {Site::It: OS::Heat::None}\n",
        drafts__broken_yaml=HEAD + "]",
        hotplate_toml="""
            [check]
            ignore = ["retired-property"]
            exclude = ["drafts"]
            [[check.stacks]]
            template = "stacks/main.yaml"
            environments = ["site/live.yaml"]
            parameters = {n = "many"}
            """,
    )
    for path in (".", "stacks", "stacks/main.yaml"):
        assert reported(path, status=1) == [("stacks/main.yaml", "parameter-value")]
    assert reported(".", "-P", "n=1") == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n[check\n", "line 2"),
        ("\ncheck = 1", ":2: check must be a table"),
        ("\n[chek]\nignore = []", ":2: the file has no key 'chek'"),
        ("ignore = []", "Write it under [check]"),
        ("[check]\n\nignor = []", ":3: [check] has no key 'ignor'"),
        ("[check]\n# why\nignore = [\n  'nothing',\n]", ":3: no rule has the code 'nothing'"),
        ("[[check.stacks]]\ntemplate = 'a'\n[[check.stacks]]\n", ":3: each of"),
        ("[[check.stacks]]\ntemplate = 'a'\n[[check.stacks]]\ntemplate = 1", ":4: template must"),
    ],
)
def test_a_broken_project_file_is_named(text, said):
    write(main_yaml=RETIRED, hotplate_toml=text)
    result = hotplate("check", "main.yaml", status=2)
    assert "hotplate.toml" in result.stderr
    assert said in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_the_project_file_reads_the_same_however_it_was_saved(encoding):
    write(main_yaml=RETIRED, drafts__broken_yaml=HEAD + "]")
    text = "[check]  # é\r\nignore = ['retired-property']\r\nexclude = ['./drafts/']\r\n"
    Path("hotplate.toml").write_bytes(text.encode(encoding))
    assert reported(".") == []


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        ("{heat_template_version: rocky}", True),
        ('{"heat_template_version": "rocky",}', True),
        ("\n  heat_template_version: rocky\n  resources: {}\n", True),
        ("---\n{heat_template_version: rocky}", False),
        ("# why\n  heat_template_version: rocky\n  resources: {}\n", False),
        ('  {"heat_template_version": "rocky", "resources": {}}', False),
    ],
)
def test_a_template_that_heats_client_refuses_draws_a_warning(text, is_refused):
    write(main_yaml=text)
    assert reported("main.yaml") == [("main.yaml", "heat-cannot-read")] * is_refused


@pytest.mark.parametrize(
    ("spare", "code"),
    [
        (HEAD + "]", "syntax"),
        (HEAD + "resources: {a: {type: Site::Value, properties: {valeu: 1}}}", "unknown-property"),
        ("heat_template_verison: rocky\nresources: {}", "invalid-template"),
    ],
)
def test_a_template_that_is_mapped_and_never_used_is_checked(spare, code):
    registry = "resource_registry: {Site::Spare: spare.yaml, Site::Value: OS::Heat::Value}\n"
    write(main_yaml=HEAD, main_env=registry, spare_yaml=spare)
    assert reported(".", status=1) == [("spare.yaml", code)]
    assert reported("main.yaml", "-e", "main.env") == []
    write(other_env="parameter_defaults: {}")
    assert "spare.yaml" in dict(reported(".", "-e", "other.env", status=1))


def test_a_spare_template_is_not_blamed_for_having_no_parent_and_is_fixed():
    write(
        main_yaml=HEAD + "parameters: {size: {type: number}}",
        main_env="parameters: {size: 1}\nresource_registry: {Site::Spare: spare.yaml}\n",
        spare_yaml=RETIRED + "outputs: {it: {value: {resource_facade: metadata}}}\n",
    )
    assert reported(".") == [("spare.yaml", "retired-property")] * 2
    assert reported(".", "--fix") == []


def test_a_template_is_found_by_its_resources_or_through_get_file():
    write(
        main_yaml=HEAD + "outputs: {it: {value: {get_file: given.yaml}}}",
        given_yaml=HEAD + "resources: {a: {type: OS::Heat::Valeu}}",
        lost_YAML="resources:\n  a: {type: OS::Heat::None}\n",
    )
    assert reported(".", status=1) == [
        ("given.yaml", "unknown-type"),
        ("lost.YAML", "invalid-template"),
    ]


def test_a_missing_environment_is_reported_once():
    uses = "".join(f"  r{n}: {{type: Site::Kind{n % 2}}}\n" for n in range(20))
    write(a_yaml=f"{HEAD}resources:\n{uses}", b_yaml=f"{HEAD}resources:\n{uses}")
    (found,) = hotplate_json("check", ".", status=1)["diagnostics"]
    assert "40 places need Site::Kind0, Site::Kind1" in found["message"]
    write(
        c_yaml=HEAD + "resources: {a: {type: lib/sized.yaml}, b: {type: OS::Heat::Valeu}}",
        lib__sized_yaml=HEAD + "parameters: {size: {type: number}}",
        site__live_yaml="resource_registry: {'Site::*': OS::Heat::None}\n"
        "parameter_defaults: {size: 1}",
    )
    found, slip = hotplate_json("check", ".", status=1)["diagnostics"]
    assert "41 places need Site::Kind0, Site::Kind1, size" in found["message"]
    assert "-e site/live.yaml" in found["help"]
    assert slip["help"] == "Did you mean 'OS::Heat::Value'?"


def test_a_default_that_spare_templates_all_lack_is_reported_once():
    user = HEAD + "resources: {base: {type: base.yaml}}"
    write(
        base_yaml=HEAD + "parameters: {password: {type: string}}",
        one_yaml=user,
        two_yaml=user,
        site__env_yaml="resource_registry: {Site::One: ../one.yaml, Site::Two: ../two.yaml}",
    )
    (found,) = hotplate_json("check", ".", status=1)["diagnostics"]
    assert "2 places need password" in found["message"]


@pytest.mark.parametrize("child", ["child.yaml", "child.yml"])
def test_an_embedded_stack_fills_in_its_own_index_and_finds_its_own_files(child):
    write(
        main_yaml=HEAD + "resources:\n  it:\n    type: OS::Heat::Stack\n    properties:\n"
        f"      template: {{get_file: {child}}}\n      parameters: {{name: 'node-%index%'}}\n",
        member_yaml=HEAD + "parameters: {a: {type: string}, b: {type: string}}",
    )
    text = (
        HEAD + "parameters: {name: {type: string}}\n"
        "resources:\n  all:\n    type: OS::Heat::ResourceGroup\n    properties:\n"
        "      resource_def:\n"
        "        {type: member.yaml, properties: {a: '%index%', b: {get_param: name}}}\n"
    )
    Path(child).write_text(text)
    assert reported("main.yaml") == []
    Path(child).write_text(text + "  one: {type: OS::Heat::Value, properties: {value: '%index%'}}")
    assert reported("main.yaml") == [(child, "index-not-filled")]


def test_a_cloud_is_asked_for_names_at_every_depth(lab):
    write(
        main_yaml=HEAD + "resources:\n"
        "  all: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: node.yaml}}}\n",
        node_yaml=HEAD + "resources:\n"
        "  server:\n"
        "    type: OS::Nova::Server\n"
        "    properties:\n"
        "      image: no-such-image\n"
        "      flavor: no-such-flavor\n"
        "      key_name: no-such-key\n"
        "      networks: [{network: private}, {network: no-such-network}]\n",
    )
    assert reported("main.yaml") == []
    arguments = ("check", "main.yaml", "--os-cloud", lab["OS_CLOUD"])
    found = hotplate_json(*arguments, env=lab, status=1)["diagnostics"]
    assert [(each["code"], each["line"]) for each in found] == [
        ("no-such-object", line) for line in (6, 7, 8, 9)
    ]
    assert "no-such-network" in found[3]["message"]


def test_explain():
    assert "{get_resource: router}" in hotplate("explain", "wrong-id").stdout
    assert "wrong-id" in hotplate("explain").stdout
    assert "Did you mean 'wrong-id'" in hotplate("explain", "wrong-ids", status=2).stderr


def test_checking_imports_nothing_slow():
    write(main_yaml=RETIRED)
    command = [sys.executable, "-X", "importtime", "-m", "hotplate", "check", "main.yaml"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "yaml" in imported
    assert imported.isdisjoint({"asyncio", "openstack", "rich", "sqlalchemy", "yaql"})
