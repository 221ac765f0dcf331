"""The contract that every type keeps, on the sandbox and on a real OpenStack.

A case is a file in `cases/`: one stack that holds several types. In its values, `<name>` is the
physical id at that address. `group/*` is the address of a scaling group's oldest member.

    about:      what it covers
    account:    the lab's account (default: demo)
    extras:     true if it needs the lab's extra services
    addons:     true if it needs the lab's add-ons, so that `make addons` runs it there
    parity:     false if it is not to be compared with Heat (see tests/parity)
    waits:      true to have each wait and deployment released, as `hotplate signal` does
    before:     {release: {a.dotted.path into the case: its value on an older cloud, or null}}
    resources:  as in a template
    files:      {name: the resources and other sections of a nested template}
    expect:     {resource: {attribute: value}}; a map may have more keys, a list any order
    tamper:     changes behind the stack's back, each with the drift that it must cause:
                {call: METHOD SERVICE PATH, json:, headers:, microversion:,
                 drift: {resource: [properties] or missing}}
    updates:    [{set: {resource: {property: value, or null to remove it}},
                  signal: a policy to signal after that, replaced: [resources], expect:}]
"""

import asyncio
import json
import re
from copy import deepcopy
from pathlib import Path

import yaml

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Conflict, LostReply, NotFound, path_of
from hotplate.drivers.swift.container import SWIFT, head
from tests.support.faults import Crash

CASES = {
    path.stem: yaml.safe_load(path.read_text())
    for path in sorted((Path(__file__).parent / "cases").glob("*.yaml"))
}


def template_of(resources, attributes=None):
    """With an output for each resource that maps the wanted attributes to their values."""
    outputs = {
        name: {"value": {each: {"get_attr": [name, each]} for each in wanted}}
        for name, wanted in (attributes or {}).items()
    }
    return {"heat_template_version": "2021-04-16", "resources": resources, "outputs": outputs}


def updated(resources, changes):
    resources = json.loads(json.dumps(resources))  # YAML's aliases share their maps
    for name, properties in changes.items():
        merged = resources[name].get("properties", {}) | deepcopy(properties)
        resources[name]["properties"] = {k: v for k, v in merged.items() if v is not None}
    return resources


def with_ids(value, ids):
    text = re.sub(r"<([\w/*]+)>", lambda match: ids.get(match[1]) or match[0], json.dumps(value))
    return json.loads(text)


def trimmed(actual, expected):
    """`actual` without what `expected` leaves open, so that a failure shows a short diff."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: trimmed(actual[key], expected[key]) for key in expected if key in actual}
    if isinstance(actual, list) and isinstance(expected, list):
        rest, matched = list(actual), []
        for wanted in expected:
            for index, item in enumerate(rest):
                if trimmed(item, wanted) == wanted:
                    matched.append(trimmed(rest.pop(index), wanted))
                    break
        return matched + rest
    return actual


class Wire:
    """A transport that notes what is created, and can break each change once it has happened."""

    def __init__(self, inner):
        self.inner = inner
        self.identity = inner.identity
        self.user_id = inner.user_id
        self.endpoint = inner.endpoint
        self.settle_seconds = inner.settle_seconds
        self.fault = None  # "lost reply" or "crash"
        self.created = []
        self.containers = set()
        self.dead = False
        self._broken = set()

    def refuse_if_dead(self, *_):
        if self.dead:
            raise Crash("the process has died")

    async def send(self, request):
        self.refuse_if_dead()
        response = await self.inner.send(request)
        if request.method in ("GET", "HEAD") or response.status >= 400:
            return response
        if request.method == "POST":
            self.created += [(request, id) for id in ids_in(response.body)]
        if (request.method, request.service, request.path.count("/")) == ("PUT", SWIFT, 1):
            self.containers.add(request.path)
        key = self._key(request)
        if self.fault and key not in self._broken:
            self._broken.add(key)
            self.dead = self.fault == "crash"
            self.refuse_if_dead()
            raise LostReply("The test dropped the reply")
        return response

    def _key(self, request):
        """A change is broken once. Neutron gives a default group a new id at each listing."""
        collection, _, id = request.path.rpartition("/")
        is_default = collection == "/security-groups" and all(
            id != ours for _, ours in self.created
        )
        path = collection if is_default else request.path
        return request.method, path, json.dumps(request.json, sort_keys=True)

    def survivors(self):
        """The paths of the objects that were created through this wire and still exist."""

        async def exists(cloud, request, path):
            try:
                body = await cloud.get(request.service, path, microversion=request.microversion)
            except NotFound:
                return False
            return bool(ids_in(body))

        async def look():
            cloud = Cloud(self.inner)
            paths = [(request, request.path + path_of(id)) for request, id in self.created]
            left = [path for request, path in paths if await exists(cloud, request, path)]
            return left + [path for path in self.containers if await head(cloud, path)]

        return asyncio.run(look())


def ids_in(body):
    if isinstance(body, list):
        return [id for item in body for id in ids_in(item)]
    if not isinstance(body, dict):
        return []
    if "id" in body:
        return [body["id"]]
    return ids_in(*body.values()) if len(body) == 1 else []


def call(transport, line, json=None, **options):
    """The body of the reply to a call such as "GET network /ports"."""
    method, service, path = line.split()

    async def patiently():
        cloud = Cloud(transport)
        while True:
            try:
                return (await cloud.request(service, method, path, json, **options)).body
            except Conflict as error:
                if not re.search("immutable|PENDING", error.said):
                    raise
                await asyncio.sleep(0.3)

    return asyncio.run(patiently())
