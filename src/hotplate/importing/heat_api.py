"""Single calls to Heat, and the waits that follow them."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import BadRequest, Forbidden, Json, LostReply, NotFound, path_of
from hotplate.engine.operations.adopt import Entry
from hotplate.errors import HotplateError, NotFoundError

SERVICE = "orchestration"

_LOOK_AGAIN_SECONDS = 1.0
_ABANDONS_AT_ONCE = 8
_ABANDON_ATTEMPTS = 4
_LOOKS_AT_CLEAN_UP = 30  # Heat can drop its clean-up, and the stack is empty all the same


class AbandonRefusedError(HotplateError):
    """Heat does not export or abandon stacks for this user. It keeps the stack."""


class NotAbandonedError(HotplateError):
    """Heat was asked to let go of a stack, and still has it."""


class HeatStack(NamedTuple):
    name: str
    id: str

    @classmethod
    def at(cls, url: str) -> HeatStack:
        """The stack that one of Heat's links leads to."""
        *_, name, id = url.split("/")
        return cls(unquote(name), id)

    @property
    def path(self) -> str:
        return path_of("stacks", self.name, self.id)


class State(NamedTuple):
    status: str
    reason: str
    is_listed: bool
    updated: str | None = None
    tags: Sequence[str] = ()

    @classmethod
    def of(cls, shown: Json) -> State:
        return cls(
            shown["stack_status"],
            shown["stack_status_reason"],
            not shown.get("deletion_time"),
            shown.get("updated_time"),
            shown.get("tags") or (),
        )


def completed(url: str, project_id: str) -> str:
    """Heat's endpoint for one project, from however much of it is given."""
    url = re.sub(r"[%$]\((project|tenant)_id\)s", project_id, url).rstrip("/")
    return url if re.search(r"/v1/[^/]+$", url) else f"{url.removesuffix('/v1')}/v1/{project_id}"


async def find(cloud: Cloud, name_or_id: str) -> HeatStack:
    for field, key in (("name", "stack_name"), ("id", "id")):
        params = {field: name_or_id, "show_hidden": True}
        for each in (await cloud.get(SERVICE, "/stacks", params=params))["stacks"]:
            if each[key] == name_or_id:
                return HeatStack(each["stack_name"], each["id"])
    raise NotFoundError(
        f"Heat has no stack {name_or_id} in this project",
        "`openstack stack list` shows them. A nested stack comes along with its root.",
    )


async def state_of(cloud: Cloud, stack: HeatStack) -> State:
    """One that Heat has purged counts as deleted."""
    try:
        shown = (await cloud.get(SERVICE, stack.path, params={"resolve_outputs": False}))["stack"]
    except NotFound:
        return State("DELETE_COMPLETE", "", is_listed=False)
    return State.of(shown)


async def all_states(cloud: Cloud) -> dict[str, State]:
    """The state of each stack of the project at one moment, nested ones included, by its id."""
    params = {"show_nested": True, "show_hidden": True}
    listed = await cloud.list(SERVICE, "/stacks", "stacks", params=params)
    return {each["id"]: State.of(each) for each in listed}


async def state_at_rest(cloud: Cloud, stack: HeatStack) -> State:
    """The stack's state, once Heat is no longer at work on it."""
    while (state := await state_of(cloud, stack)).status.endswith("IN_PROGRESS"):
        await cloud.sleep(_LOOK_AGAIN_SECONDS)
    return state


async def outputs_of(cloud: Cloud, stack: HeatStack) -> dict[str, Any]:
    outputs = (await cloud.get(SERVICE, stack.path))["stack"].get("outputs", ())
    return {each["output_key"]: each["output_value"] for each in outputs}


async def export(cloud: Cloud, stack: HeatStack) -> Json:
    try:
        exported: Json = await cloud.get(SERVICE, f"{stack.path}/export")
    except (BadRequest, Forbidden) as error:
        message = f"this cloud's Heat does not export stacks to you: {error.said}"
        raise AbandonRefusedError(message) from None
    return exported


async def abandon(cloud: Cloud, stack: HeatStack) -> Json:
    """Have Heat abandon the stack. Returns its export as it was at that moment."""
    path = f"{stack.path}/abandon"
    exported: Json = (await cloud.request(SERVICE, "DELETE", path, idempotent=False)).body
    return exported


async def wait_until_gone(cloud: Cloud, stack: HeatStack) -> None:
    """Heat shows a stack as deleted first. Only then does it erase its credentials, which can
    fail, and take it off its lists.
    """
    state = await state_at_rest(cloud, stack)
    for _ in range(_LOOKS_AT_CLEAN_UP):
        if state.status != "DELETE_COMPLETE" or not state.is_listed:
            break
        await cloud.sleep(_LOOK_AGAIN_SECONDS)
        state = await state_of(cloud, stack)
    if state.status != "DELETE_COMPLETE":
        raise NotAbandonedError(
            f"Heat has not abandoned {stack.name}, which is {state.status}: {state.reason}",
            "Nothing is lost. Run the same command again.",
        )


async def abandon_leftovers(cloud: Cloud, levels: Sequence[Sequence[HeatStack]]) -> None:
    """Heat 27 abandons only the root. Deleting a nested stack would still delete its resources."""
    turns = asyncio.Semaphore(_ABANDONS_AT_ONCE)

    async def let_go(stack: HeatStack) -> None:
        async with turns:
            await _abandon_nested(cloud, stack)

    for level in levels:
        await asyncio.gather(*map(let_go, level))


async def _abandon_nested(cloud: Cloud, stack: HeatStack) -> None:
    """An abandon fails if it meets the moment when Heat erases the credentials that the stack
    shares with its root. The next succeeds.
    """
    for attempts_left in reversed(range(_ABANDON_ATTEMPTS)):
        if (status := (await state_of(cloud, stack)).status) == "DELETE_COMPLETE":
            return
        try:
            if status != "DELETE_IN_PROGRESS":
                await abandon(cloud, stack)
            await wait_until_gone(cloud, stack)
        except (LostReply, NotAbandonedError):
            if not attempts_left:
                raise
            await cloud.sleep(_LOOK_AGAIN_SECONDS)
        else:
            return


async def with_details(cloud: Cloud, entries: Mapping[str, Entry]) -> dict[str, Entry]:
    """Add what an export leaves out. Anything that Heat has lost meanwhile stays out."""

    async def detail(address: str, entry: Entry) -> Entry:
        kind, where = resource_type(entry.type), Address.parse(address)
        if kind is None or entry.id is None:
            return entry
        try:
            if kind.name == "OS::Heat::ResourceGroup":
                shown = await _attributes(cloud, entries[str(where.parent)], where.name)
                skipped = ",".join(shown.get("removed_rsrc_list") or ())
                return entry.evolve(data={"name_blacklist": skipped})
            if kind.name.endswith("::ScalingPolicy"):
                shown = await _attributes(cloud, entries[str(where.parent)], where.name)
                signed = shown.get("alarm_url") or shown.get("AlarmUrl")
                urls = {"ec2_signed_url": signed, "heat_signal_url": shown.get("signal_url")}
                return entry.evolve(details=urls)
            if kind.name.endswith(("::AutoScalingGroup", "::InstanceGroup")):
                return await _oldest_first(cloud, entry)
            if kind.reference.id_of == "heat.software_config":
                config = await _record(cloud, "software_config", entry.id)
                return entry.evolve(name=config["name"], details=config)
            if kind.reference.id_of == "heat.software_deployment":
                record = await _record(cloud, "software_deployment", entry.id)
                config = await _record(cloud, "software_config", record["config_id"])
                return entry.evolve(details={"record": record, "derived": config})
        except NotFound:
            pass
        return entry

    found = await asyncio.gather(*(detail(*each) for each in entries.items()))
    return dict(zip(entries, found, strict=True))


async def _record(cloud: Cloud, kind: str, id: str) -> Json:
    record: Json = (await cloud.get(SERVICE, path_of(f"{kind}s", id)))[kind]
    return record


async def _attributes(cloud: Cloud, holder: Entry, name: str) -> Json:
    return await attributes_of(cloud, HeatStack(str(holder.name), str(holder.id)), name)


async def attributes_of(cloud: Cloud, stack: HeatStack, name: str, *wanted: str) -> Json:
    """A resource's attributes. Of a cloud object, Heat gives its fields and only those wanted."""
    path = stack.path + path_of("resources", name)
    shown = await cloud.get(SERVICE, path, params={"with_attr": wanted} if wanted else {})
    return dict(shown["resource"].get("attributes") or {})


async def _oldest_first(cloud: Cloud, group: Entry) -> Entry:
    listed = await cloud.get(SERVICE, path_of("stacks", group.name, group.id, "resources"))
    born = {each["resource_name"]: each["creation_time"] for each in listed["resources"]}
    members = sorted(group.members or (), key=lambda name: (born.get(name, ""), name))
    return group.evolve(members=members)
