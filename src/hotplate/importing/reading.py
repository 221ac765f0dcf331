"""Reads a stack from Heat with the calls that any reader of its project may make."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from hotplate.address import ROOT, Address
from hotplate.catalog import resource_type
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json, NotFound, path_of
from hotplate.errors import NotFoundError
from hotplate.importing import heat_api
from hotplate.importing.heat_api import SERVICE, HeatStack, State
from hotplate.language.diagnostics import TemplateError
from hotplate.language.registry import Registry
from hotplate.language.values import Properties
from hotplate.state.records import CONVERGING, DELETE, FAILED
from hotplate.tree.embedded import REMOTE_STACK


class HeatResource(NamedTuple):
    """One resource, as Heat lists it."""

    address: Address
    type: str  # as its template names it
    mapped_type: str  # the built-in type or the file that this stands for
    id: str | None
    state: str
    reason: str
    inside: StackTree | None  # the stack that it holds


class StackTree(NamedTuple):
    """One of Heat's stacks, with all the stacks below it."""

    stack: HeatStack
    address: Address
    state: State
    template: Json  # Heat generates that of a group
    resources: Mapping[str, HeatResource]  # oldest first

    def stacks(self) -> Iterator[StackTree]:
        """This stack and those below it, each before those that it holds."""
        yield self
        for resource in self.resources.values():
            if resource.inside is not None:
                yield from resource.inside.stacks()

    def everything(self) -> Iterator[HeatResource]:
        """The resources at every depth."""
        return (resource for each in self.stacks() for resource in each.resources.values())


class Dialect(NamedTuple):
    """The keys of a template, which HOT and CloudFormation spell differently."""

    resources: str
    properties: str
    deletion_policy: str
    outputs: str
    value: str

    @classmethod
    def of(cls, template: Json) -> Dialect:
        if "heat_template_version" in template:
            return cls("resources", "properties", "deletion_policy", "outputs", "value")
        return cls("Resources", "Properties", "DeletionPolicy", "Outputs", "Value")


def definitions_in(template: Json) -> dict[str, Any]:
    """The definitions of a template's resources, by name."""
    return template.get(Dialect.of(template).resources) or {}


async def read_inputs(cloud: Cloud, stack: HeatStack) -> Json:
    """The stack's template, files and environment, under their keys in Heat's export."""
    parts = ("template", "files", "environment")
    found = await asyncio.gather(*(cloud.get(SERVICE, f"{stack.path}/{part}") for part in parts))
    return dict(zip(parts, found, strict=True))


async def read_tree(
    cloud: Cloud, stack: HeatStack, registry: Registry, address: Address = ROOT
) -> StackTree:
    """The stack at `address`, and all below it."""
    return await _read_tree(cloud, stack, registry, address, frozenset())


async def _read_tree(
    cloud: Cloud, stack: HeatStack, registry: Registry, address: Address, within: frozenset[str]
) -> StackTree:
    # The state comes first, so that a later look at it tells whether the rest is still true.
    state = await heat_api.state_of(cloud, stack)
    template, listed = await asyncio.gather(
        cloud.get(SERVICE, f"{stack.path}/template"), cloud.get(SERVICE, f"{stack.path}/resources")
    )

    async def read(item: Json) -> HeatResource:
        where, type = address.child(item["resource_name"]), item["resource_type"]
        mapped, is_template = type, False
        with suppress(TemplateError):
            mapped, is_template = registry.resolve(type, where, "", within)
        inside = None
        if (held := await _held_by(cloud, item, mapped)) is not None:
            around = within | {mapped} if is_template else within
            inside = await _read_tree(cloud, held, registry, where, around)
        id, reason = item["physical_resource_id"] or None, item["resource_status_reason"] or ""
        return HeatResource(where, type, mapped, id, item["resource_status"], reason, inside)

    present = (each for each in listed["resources"] if each["resource_status"] != "DELETE_COMPLETE")
    by_age = sorted(present, key=lambda each: (each["creation_time"] or "", each["resource_name"]))
    found = await asyncio.gather(*map(read, by_age))
    return StackTree(stack, address, state, template, {each.address.name: each for each in found})


async def _held_by(cloud: Cloud, item: Json, mapped_type: str) -> HeatStack | None:
    id = item["physical_resource_id"]
    for link in item["links"]:
        if link["rel"] == "nested":
            return HeatStack.at(link["href"])
    if id and mapped_type == REMOTE_STACK:  # to Heat, it is a root stack
        with suppress(NotFoundError):  # it is in another region
            return await heat_api.find(cloud, id)
    return None


class History(NamedTuple):
    """What Heat's events tell of a tree. Heat prunes them, so anything may be missing."""

    # The properties with which each resource was last created or updated, hidden values included.
    properties: Mapping[Address, Properties]
    # The stacks whose last create or update did not complete, whatever was done to them since.
    unsettled: frozenset[Address]
    # The ids and properties of objects that such an update has replaced, and not deleted.
    replaced: Mapping[Address, Mapping[str, Properties | None]]


async def read_history(cloud: Cloud, tree: StackTree) -> History:
    properties: dict[Address, Properties] = {}
    unsettled: set[Address] = set()
    replaced: dict[Address, dict[str, Properties | None]] = {}

    async def read_stack(one: StackTree) -> None:
        newest_first = {"sort_keys": "event_time", "sort_dir": "desc"}
        events = (await cloud.get(SERVICE, f"{one.stack.path}/events", params=newest_first))[
            "events"
        ]
        by_name: dict[str, list[Json]] = {name: [] for name in one.resources}
        own = [one.state.status]
        for event in events:
            if event["physical_resource_id"] == one.stack.id:
                own.append(event["resource_status"])
            else:
                by_name.get(event["resource_name"], []).append(event)
        last = next((state for state in own if state.startswith(CONVERGING)), "COMPLETE")
        if not last.endswith("COMPLETE"):
            unsettled.add(one.address)
        await asyncio.gather(*(read_resource(one, *each) for each in by_name.items()))

    async def read_resource(one: StackTree, name: str, events: list[Json]) -> None:
        resource = one.resources[name]
        if (found := await _last_properties(cloud, one.stack, resource.id, events)) is not None:
            properties[resource.address] = found
        may_have_forerunners = resource.id is not None or resource.state.endswith(FAILED)
        if one.address in unsettled and resource.inside is None and may_have_forerunners:
            for id in sorted(_alive(events) - {resource.id}):
                found = await _last_properties(cloud, one.stack, id, events)
                replaced.setdefault(resource.address, {})[id] = found

    await asyncio.gather(*map(read_stack, tree.stacks()))
    return History(properties, frozenset(unsettled), replaced)


def _alive(events: list[Json]) -> set[str]:
    """The ids that were created and not deleted."""
    made, gone = (
        {each["physical_resource_id"] for each in events if each["resource_status"] == state}
        for state in ("CREATE_COMPLETE", "DELETE_COMPLETE")
    )
    return made - gone


async def _last_properties(
    cloud: Cloud, stack: HeatStack, id: str | None, events: list[Json]
) -> Properties | None:
    # A delete is that of a forerunner, which may have had the same id.
    candidates = (each for each in events if not each["resource_status"].startswith(DELETE))
    event = next((each for each in candidates if id in (None, each["physical_resource_id"])), None)
    if event is None:
        return None
    path = stack.path + path_of("resources", event["resource_name"], "events", event["id"])
    try:
        shown = (await cloud.get(SERVICE, path))["event"]
    except NotFound:
        return None
    return shown.get("resource_properties") or None


def is_scaling_group(mapped_type: str) -> bool:
    return mapped_type.endswith(("::AutoScalingGroup", "::InstanceGroup"))


def is_deployment(mapped_type: str) -> bool:
    kind = resource_type(mapped_type)
    return kind is not None and kind.reference.id_of == "heat.software_deployment"
