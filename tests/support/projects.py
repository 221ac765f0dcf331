"""Random projects, and their stage on a `World`."""

import json

from hotplate.app import CloudChoice, Request, Watchers, Workspace
from hotplate.app.stages.planning import plan_stage, plan_stage_deletion
from hotplate.app.stages.request import StageNames, StageRequest, StageStack
from hotplate.app.stages.running import run_stage
from hotplate.check.inputs import OutputRef, Places
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Span
from hotplate.state.options import PlanOptions
from tests.support.trees import VERSION, define, ref

KEYS = ["a", "b", "c", "d"]
NAMES = StageNames("test", "/project", {key: f"test-{key}" for key in KEYS})

# What a stack can read from an earlier one, and the value that it has if it reads none.
DEFAULTS = {
    "network": "private",
    "subnet": "private-subnet",
    "label": "own",
    "size": 1,
    "image": "cirros",
    "password": "own password",
}
KNOBS = {
    "network": [None, "net", "lan"],  # None hands on the one that it was given
    "nested": [False, True],
    "range": ["10.1.0.0/24", "10.2.0.0/24"],
    "label": ["one", "two"],
    "rigid": [False, True],
    "size": ["0", "1", "2"],
    "image": ["cirros", "cirros", "cirros-next"],
    "late": [False, True],  # whether the size and the image are known only once it has run
    "length": [8, 12],
    "server": [False, True],
    "fail": [False],
}
_LINKS = ["network", "label", "size", "image", "password"]


def random_project(random):
    """By stack: its knobs, and under `reads` the earlier stack that gives each input."""
    project = {}
    for key in KEYS[: random.randint(2, len(KEYS))]:
        knobs = {knob: random.choice(values) for knob, values in KNOBS.items()}
        project[key] = knobs | {"reads": {link: _source(random, key) for link in _LINKS}}
    return project


def changed(random, project, knobs=4):
    """The project with some knobs turned in some stacks, and now and then another source."""
    project = {key: stack | {"reads": dict(stack["reads"])} for key, stack in project.items()}
    for key in ("a", random.choice(list(project))):
        for knob in random.sample(list(KNOBS), knobs):
            project[key][knob] = random.choice(KNOBS[knob])
    key = random.choice(list(project))
    project[key]["reads"][random.choice(_LINKS)] = _source(random, key)
    return project


def _source(random, key):
    earlier = KEYS[: KEYS.index(key)]
    return random.choice([None, *earlier, *earlier])


def reads_of(stack):
    sources = stack["reads"] | {"subnet": stack["reads"]["network"]}
    return {f"given_{name}": OutputRef(key, name) for name, key in sources.items() if key}


def _parameter(name):
    return {"get_param": f"given_{name}"}


def _template(resources, outputs=(), parameters=()):
    declared = {
        f"given_{name}": {
            "type": "number" if name == "size" else "string",
            "default": DEFAULTS[name],
        }
        for name in parameters
    }
    outputs = {name: {"value": value} for name, value in dict(outputs).items()}
    return {**VERSION, "parameters": declared, "resources": resources, "outputs": outputs}


def _network(stack):
    name = stack["network"] or "net"
    resources = {
        name: define("OS::Neutron::Net"),
        "subnet": define("OS::Neutron::Subnet", network=ref(name), cidr=stack["range"]),
    }
    return resources, {"network": ref(name), "subnet": ref("subnet")}


def bundle_of(stack):
    """A stack that gives every output, and uses every input."""
    subnets = [{"subnet": _parameter("subnet")}]
    on_subnet = {"fixed_ips": subnets} if stack["reads"]["network"] else {}
    label = {"list_join": ["-", [stack["label"], _parameter("label")]]}
    resources = {
        "port": define("OS::Neutron::Port", network=_parameter("network"), **on_subnet),
        "label": define(
            "OS::Heat::TestResource", value=label, update_replace=stack["rigid"], fail=stack["fail"]
        ),
        "password": define("OS::Heat::RandomString", length=stack["length"]),
        "config": define("OS::Heat::SoftwareConfig", config=_parameter("password")),
        "data": define("OS::Cinder::Volume", size=1, image=_parameter("image")),
        "disks": define(
            "OS::Heat::ResourceGroup",
            count=_parameter("size"),
            resource_def={"type": "OS::Cinder::Volume", "properties": {"size": 1}},
        ),
    }
    outputs = {
        "network": _parameter("network"),
        "subnet": _parameter("subnet"),
        "label": {"get_attr": ["label", "output"]},
        "password": {"get_attr": ["password", "value"]},
    }
    for name in ("size", "image"):
        resources[name] = define("OS::Heat::TestResource", value=stack[name])
        outputs[name] = {"get_attr": [name, "output"]} if stack["late"] else stack[name]
    if stack["server"]:
        resources["server"] = define(
            "OS::Nova::Server",
            image="cirros",
            flavor="m1.tiny",
            networks=[{"port": ref("port")}],
            user_data_format="RAW",
            user_data=_parameter("label"),
        )
    if stack["network"] and stack["nested"]:
        resources["inner"] = define("network.yaml")
        outputs |= {name: {"get_attr": ["inner", name]} for name in ("network", "subnet")}
    elif stack["network"]:
        resources |= _network(stack)[0]
        outputs |= _network(stack)[1]
    files = {
        "main.yaml": _template(resources, outputs, DEFAULTS),
        "network.yaml": _template(*_network(stack)),
    }
    return Bundle("main.yaml", {name: json.dumps(each, indent=1) for name, each in files.items()})


class StageOnWorld:
    """Plans and runs a project in memory, with the world's store and cloud."""

    def __init__(self, world):
        self.world, self.workspace = world, Workspace(world.home)
        vars(self.workspace).update(store=world.store, engine=world.engine, sandbox=world.transport)

    def plan(self, project, keys=(), **options):
        stacks = []
        for key in keys or project:
            reads, request = reads_of(project[key]), Request(bundle_of(project[key]))
            places = Places(Span("hotplate.toml"), dict.fromkeys(reads, Span("hotplate.toml")))
            request = request._replace(options=PlanOptions(**options))
            stacks.append(StageStack(key, request, reads, places))
        return plan_stage(self.workspace, StageRequest(NAMES, stacks), CloudChoice(sandbox=True))

    def plan_deletion(self, keys=()):
        cloud = CloudChoice(sandbox=True)
        return plan_stage_deletion(self.workspace, NAMES, keys, cloud, PlanOptions())

    def run(self, plan, **options):
        def apply(planned, prepared, handover):
            return self.world.engine.apply(
                prepared, self.world.transport, Watchers(handover=handover)
            )

        return run_stage(plan, apply, **options)


def why_failed(results):
    """For each stack that did not succeed, what is known of the cause."""
    return {
        key: each.outcome.stack.reason if each.outcome else each.error or each.waited_for
        for key, each in results.items()
        if not each.succeeded
    }
