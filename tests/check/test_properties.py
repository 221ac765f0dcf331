"""Seeded properties: check survives any document, and what it passes can be deployed."""

import json
import random

import pytest
import yaml

from hotplate.check import FORMATS, check, present, render
from hotplate.language.bundle import Bundle
from hotplate.language.functions import FUNCTIONS
from hotplate.language.program import Program
from hotplate.limits import Limits
from tests.support.checking import DATA, program_at
from tests.support.world import World

FOLDERS = sorted((DATA / "cases/mistakes").glob("*/*/"))
ODD_VALUES = [
    *(None, True, 0, -1, 2, 1.5, "", "x", "0", "%index%", "10.0.0.0/24", "::1", "main.yaml"),
    *([], {}, [None], [[]], [{}], {"a": None}, ["a", 1], {"type": "OS::Heat::None"}),
    *({"get_param": "OS::stack_id"}, {"get_param": "absent"}, {"if": [False, 1]}),
    {"yaql": {"expression": "$.data", "data": {"get_param": "OS::stack_id"}}},
]


def slots(value):
    """Each container with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def mutant(bundle, chance):
    """A bundle in which a few values are swapped, wrapped, moved or lost."""
    documents = {name: yaml.load(text, yaml.CBaseLoader) for name, text in bundle.files.items()}
    for _ in range(chance.randint(1, 3)):
        places = [each for document in documents.values() for each in slots(document)]
        (holder, key), (other, other_key) = chance.choices(places, k=2)
        choices = [
            chance.choice(ODD_VALUES),
            chance.choice(ODD_VALUES),
            other[other_key],
            [holder[key]],
            {chance.choice(list(FUNCTIONS)): holder[key]},
        ]
        holder[key] = json.loads(json.dumps(chance.choice(choices)))
        if chance.random() < 0.15:
            del holder[key]
    return bundle._replace(files={name: json.dumps(each) for name, each in documents.items()})


def report_in_every_format(bundle):
    diagnostics = check(Program(bundle, Limits()))
    assert all(each.span.file in bundle.files for each in diagnostics)
    findings = present(diagnostics, bundle)
    return [render(findings, format) for format in FORMATS if format != "sarif"]


def test_no_mutant_of_a_template_crashes_check():
    bundles = [program_at(folder).bundle for folder in FOLDERS]
    for seed in range(900):
        report_in_every_format(mutant(bundles[seed % len(bundles)], random.Random(seed)))


def test_no_damage_to_a_file_crashes_check():
    texts = [(folder / "main.yaml").read_text() for folder in FOLDERS]
    for seed in range(500):
        chance = random.Random(seed)
        characters = list(chance.choice(texts))
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(characters))
            characters[at : at + chance.randint(0, 9)] = chance.choice("\n\r\t :-[]{}&*!|'\"#\0é")
        report_in_every_format(Bundle("main.yaml", {"main.yaml": "".join(characters)}))


def expression(chance, earlier, depth=0):
    """Some value, of any type, that is often but not always sound."""

    def part():
        return expression(chance, earlier, depth + 1)

    def text():
        return part() if chance.random() < 0.3 else chance.choice(["a", "a,b", "1"])

    def items():
        return part() if chance.random() < 0.3 else [text(), text()]

    leaves = [*("a", "1", 2, True, ["a"], {"a": "b"}), {"get_param": chance.choice("stlj")}]
    for name, attribute in earlier:
        leaves.append({"get_attr": [name, attribute, *chance.choice([[], [], [0], ["a"]])]})
    calls = [
        lambda: [part(), part()],
        lambda: {"list_join": [",", items()]},
        lambda: {"str_split": [",", text(), chance.randrange(2)]},
        lambda: {"str_replace": {"template": "<a>", "params": {"a": part()}}},
        lambda: {"list_concat": [items(), items()]},
        lambda: {"map_merge": [{"a": part()}, part()]},
        lambda: {"repeat": {"for_each": {"X": items()}, "template": "X!"}},
        lambda: {"if": ["flag", part(), part()]},
    ]
    return chance.choice(leaves) if depth > 1 or chance.random() < 0.4 else chance.choice(calls)()


def random_tree(chance):
    defaults = {"s": "a,b", "t": chance.random() < 0.5, "l": "a,b", "j": {"a": [1]}}
    types = {"s": "string", "t": "boolean", "l": "comma_delimited_list", "j": "json"}
    files = {}
    for file in ("child.yaml", "main.yaml"):
        resources, earlier = {}, []
        for name in ("one", "two", "three")[: chance.randint(1, 3)]:
            given = expression(chance, earlier)
            options = [
                ({"type": "OS::Heat::Value", "properties": {"value": given}}, "value"),
                ({"type": "OS::Heat::TestResource", "properties": {"value": given}}, "output"),
            ]
            if file == "main.yaml":
                nested = {"type": "child.yaml", "properties": {chance.choice("stlj"): given}}
                options.append((nested, "out"))
            resource, attribute = chance.choice(options)
            if chance.random() < 0.3:
                properties = {"count": chance.randrange(4), "resource_def": resource}
                resource = {"type": "OS::Heat::ResourceGroup", "properties": properties}
            resources[name] = resource
            earlier.append((name, attribute))
        template = {
            "heat_template_version": "2021-04-16",
            "parameters": {key: {"type": types[key], "default": defaults[key]} for key in types},
            "conditions": {"flag": {"get_param": "t"}},
            "resources": resources,
            "outputs": {"out": {"value": expression(chance, earlier)}},
        }
        files[file] = json.dumps(template)
    return Bundle("main.yaml", files)


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()


def test_a_stack_with_no_finding_deploys_with_all_its_outputs(world):
    bundles = {seed: random_tree(random.Random(seed)) for seed in range(500)}
    passed = [seed for seed, bundle in bundles.items() if not check(Program(bundle, Limits()))]
    assert 40 < len(passed) < 460, "the generator must make both sound and unsound stacks"
    for seed in passed:
        world.deploy(bundles[seed], name=f"seed{seed}")
