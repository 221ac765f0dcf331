"""A Heat without abandon, before a sandbox, that updates and deletes stacks as the real one does.

It knows the few types of `TEMPLATE`. Its rules are those that the lab's tests confirm: an update
rewrites the templates of all nested stacks, runs a changed deployment again, and sets a scaling
group back to its desired capacity. A delete destroys whatever is not retained.
"""

import copy
import json
from urllib.parse import unquote

from hotplate.cloud.transport import Response
from hotplate.importing import heat_api

VERSION = {"heat_template_version": "2021-04-16"}
NODE = VERSION | {
    "resources": {
        "network": {"type": "OS::Neutron::Net"},
        "setup": {
            "type": "OS::Heat::SoftwareDeployment",
            "properties": {"server": "elsewhere", "signal_transport": "NO_SIGNAL"},
        },
    }
}
POOL = {"min_size": 1, "max_size": 3, "desired_capacity": 1}
TEMPLATE = VERSION | {
    "parameters": {"word": {"type": "string", "hidden": True}},
    "resources": {
        "label": {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "word"}}},
        "node": {"type": "node.yaml", "deletion_policy": "Retain"},
        "pool": {
            "type": "OS::Heat::AutoScalingGroup",
            "properties": POOL | {"resource": {"type": "OS::Heat::RandomString"}},
        },
    },
    "outputs": {"secrets": {"value": {"get_attr": ["pool", "outputs_list", "value"]}}},
}
MEMBERS = VERSION | {"resources": {name: {"type": "OS::Heat::RandomString"} for name in "ab"}}


class SimulatedHeat:
    """One stack, `old`, whose pool has been scaled from one member to two."""

    def __init__(self, sandbox, network_id):
        self._sandbox = sandbox
        self.state = {
            "stacks": {
                "old": _stack(TEMPLATE, label="label-id", node="node-id", pool="pool-id"),
                "node": _stack(NODE, network=network_id, setup="setup-id"),
                "pool": _stack(MEMBERS, a="a-id", b="b-id"),
            },
            "parameters": {"word": "******"},
            "restrictions": {},
            "recorded": {"label": {"value": "swordfish"}},
            "files": {"node.yaml": json.dumps(NODE)},
            "snapshots": [],
            "destroyed": [],
            "rerun": [],
            "writes": [],
        }
        self.before = lambda request: None  # may give a response in Heat's place

    def __getattr__(self, name):
        return self.state[name] if name in self.state else getattr(self._sandbox, name)

    def hold(self, template, ids, recorded, parameters):
        """Have a flat stack of any types instead, which can only be read."""
        stacks = {"old": _stack(template, **ids)}
        self.state |= {"stacks": stacks, "recorded": recorded, "parameters": parameters}

    def templates(self):
        return {name: stack["template"] for name, stack in self.stacks.items()}

    def alive(self):
        return [name for name, stack in self.stacks.items() if "DELETE" not in stack["status"]]

    async def endpoint(self, service):
        return "http://heat.invalid/v1/sandbox"

    async def send(self, request):
        if request.service != heat_api.SERVICE:
            return await self._sandbox.send(request)
        return self.before(request) or self._answer(request, unquote(request.path).split("/")[1:])

    def _answer(self, request, path):
        match request.method, path:
            case _, [*_, "export" | "abandon"]:
                return Response(400, {"error": {"message": "Stack Abandon is not supported."}})
            case "GET", _:
                return Response(200, copy.deepcopy(self._read(path, request.params)))
            case "PATCH", ["stacks", name, _]:
                self._restrict(request.json.get("environment"))
                self.update(name, request.json.get("template", self.stacks[name]["template"]))
            case "DELETE", ["stacks", name, _]:
                self._delete(name)
        self.writes.append(f"{request.method} {name}")
        return Response(202)

    def _read(self, path, params):
        match path:
            case ["stacks"]:
                shown = self.alive() if params.get("show_nested") else {"old"} & {*self.alive()}
                return {"stacks": [self._shown(name) for name in shown]}
            case ["stacks", name, _]:
                shown = self._shown(name)
                status = self.stacks[name]["status"]  # an operation ends after one look at it
                self.stacks[name]["status"] = status.replace("IN_PROGRESS", "COMPLETE")
                return {"stack": shown}
            case [*_, "environment"]:
                registry = {"resources": self.restrictions}
                return {"parameters": self.parameters, "resource_registry": registry}
            case [*_, "files"]:
                return self.files
            case ["stacks", name, _, "template"]:
                return self.stacks[name]["template"]
            case ["stacks", name, _, "snapshots"]:
                return {"snapshots": self.snapshots if name == "old" else []}
            case ["stacks", name, _, "resources"]:
                return {
                    "resources": [self._listed(name, each) for each in self.stacks[name]["ids"]]
                }
            case ["stacks", name, _, "events"]:
                ids = self.stacks[name]["ids"]
                events = ({"id": n, **self._listed(name, n)} for n in self.recorded if n in ids)
                return {"events": list(events)}
            case [*_, "events", resource]:
                return {"event": {"resource_properties": self.recorded[resource]}}
            case [*_, "metadata"]:
                return {"metadata": {}}
            case [*_, "resources", member]:
                return {"resource": {"attributes": {"value": f"secret-of-{member}"}}}
            case ["software_deployments", id]:
                record = {"id": id, "server_id": "elsewhere", "config_id": "derived"}
                return {"software_deployment": record | {"action": "CREATE", "status": "COMPLETE"}}
            case ["software_configs", id]:
                config = {"id": id, "name": id, "group": "script", "config": "", "options": {}}
                return {"software_config": config | {"inputs": [], "outputs": []}}
        raise AssertionError(path)

    def _shown(self, name):
        stack = self.stacks[name]
        return {
            "id": f"{name}-id",
            "stack_name": name,
            "stack_status": stack["status"],
            "stack_status_reason": "",
            "updated_time": stack["updates"],
            "deletion_time": stack["status"] == "DELETE_COMPLETE",
        }

    def _listed(self, stack, name):
        nested = {"rel": "nested", "href": f"http://heat.invalid/stacks/{name}/{name}-id"}
        return {
            "resource_name": name,
            "resource_type": self.stacks[stack]["template"]["resources"][name]["type"],
            "physical_resource_id": self.stacks[stack]["ids"][name],
            "resource_status": self.stacks[stack]["states"].get(name, "CREATE_COMPLETE"),
            "resource_status_reason": "",
            "creation_time": "2026-01-01T00:00:00Z",
            "links": [nested] if name in self.stacks else [],
        }

    def _restrict(self, environment):
        for key, entry in (
            environment["resource_registry"]["resources"].items() if environment else ()
        ):
            self.restrictions[key] = entry
            if entry is None:
                del self.restrictions[key]

    def update(self, name, template, status="UPDATE_IN_PROGRESS"):
        stack = self.stacks[name]
        old, stack["template"] = stack["template"]["resources"], copy.deepcopy(template)
        stack["status"], stack["updates"] = status, stack["updates"] + 1
        for each, definition in template["resources"].items():
            properties = definition.get("properties", {})
            if each == "setup" and definition != old[each]:
                self.rerun.extend({"UPDATE"} & {*properties.get("actions", ["UPDATE"])})
            elif each == "node":
                self.update(each, NODE, "UPDATE_COMPLETE")
            elif each == "pool":
                pool = self.stacks[each]
                for member in list(pool["ids"])[: -properties.get("desired_capacity", 3)]:
                    self.destroyed.append(member)
                    del pool["ids"][member]
                self.update(each, pool["template"], "UPDATE_COMPLETE")

    def _delete(self, name, status="DELETE_IN_PROGRESS"):
        stack = self.stacks[name]
        stack["status"] = status
        for each in stack["ids"]:
            if stack["template"]["resources"][each].get("deletion_policy") == "Retain":
                continue
            if each in self.stacks:
                self._delete(each, "DELETE_COMPLETE")
            else:
                self.destroyed.append(each)


def _stack(template, **ids):
    stack = {"template": template, "ids": ids, "status": "CREATE_COMPLETE"}
    return copy.deepcopy(stack | {"updates": 0, "states": {}})
