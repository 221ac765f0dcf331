"""The reasons not to have Heat update and delete a stack, each with its way out."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import unquote

from hotplate.address import Address
from hotplate.catalog import check_properties, named_objects, resource_type
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import NoSuchService
from hotplate.drivers import lookup
from hotplate.drivers.base import Effect
from hotplate.engine.operations.adopt import Entry
from hotplate.engine.preparing.prepared import listing
from hotplate.engine.reading.reader import StateReader
from hotplate.errors import ConflictError
from hotplate.importing import retention
from hotplate.importing.entries import HANDLES
from hotplate.importing.heat_api import SERVICE
from hotplate.importing.reading import History, StackTree, is_deployment, is_scaling_group
from hotplate.importing.stored import Proof
from hotplate.language.registry import Registry
from hotplate.language.values import texts_in
from hotplate.plan.changes import Obstacle
from hotplate.plan.diff import differs
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.state.resources import ResourceState

_UPDATE_IN_HEAT = "`openstack stack update --existing`"
_COMPLETE_FIRST = (
    f"Bring it to a complete state in Heat first, with {_UPDATE_IN_HEAT} or by resuming it."
)


def refuse(found: Iterable[Obstacle], outcome: str) -> None:
    """Raise if there is any hazard. `outcome` says how that leaves the stack."""
    if hazards := list(found):
        ways_out = dict.fromkeys(each.advice for each in hazards if each.advice)
        raise ConflictError(
            listing([each.message for each in hazards]), " ".join([outcome, *ways_out])
        )


def incomplete(tree: StackTree) -> Iterator[Obstacle]:
    """Heat's update would replace what has failed, and finish what was begun."""
    states = [(f"Heat's stack {each.stack.name}", each.state.status) for each in tree.stacks()]
    states += ((str(each.address), each.state) for each in tree.everything())
    for subject, state in states:
        if not state.endswith("_COMPLETE") or state.startswith(("INIT", "SUSPEND", "DELETE")):
            yield Obstacle(f"{subject} is {state}", _COMPLETE_FIRST)


def unsettled(history: History) -> Iterator[Obstacle]:
    for address in sorted(history.unsettled):
        subject = address or "the stack"
        yield Obstacle(f"the last update of {subject} did not complete", _COMPLETE_FIRST)


def in_templates(tree: StackTree, registry: Registry) -> Iterator[Obstacle]:
    """What keeps the edits from being made, or Heat from acting on them."""
    for stack in tree.stacks():
        for resource in stack.resources.values():
            address = resource.address
            if not retention.can_be_edited(stack, resource):
                advice = "Write its properties out as a map, and update the stack in Heat."
                yield Obstacle(f"the definition of {address} cannot be edited", advice)
            stops = {each for each in registry.hooks(address) if not each.endswith("create")}
            if stops or "update" in registry.restricted_actions(address):
                what = f"has the hook {min(stops)}" if stops else "must not be updated"
                advice = "Take that out of the environment, and update the stack in Heat."
                yield Obstacle(f"{address} {what}", advice)


def scaled_groups(tree: StackTree, state: StackState) -> dict[Address, tuple[int, int]]:
    """The size and the desired capacity of each group that an update in Heat would resize."""
    found = {}
    for resource in tree.everything():
        row = state.at(resource.address)
        if row and resource.inside and resource.mapped_type in retention.DESIRED_CAPACITY:
            size, desired = (
                len(resource.inside.resources),
                row.contents.properties.get("desired_capacity"),
            )
            if desired and desired != size:
                found[resource.address] = size, desired
    return found


def scaled_below_the_root(tree: StackTree, state: StackState) -> Iterator[Obstacle]:
    """The root's update reaches such a group before the edits can."""
    for address, (size, desired) in scaled_groups(tree, state).items():
        if len(address) > 1:
            yield Obstacle(
                f"{address} has {size} members, and any update in Heat sets it back to {desired}",
                "Take its desired capacity out of the template, and update the stack in Heat.",
            )


def in_resources(
    state: StackState, entries: Mapping[str, Entry], proof: Proof
) -> Iterator[Obstacle]:
    """What Heat's update would do to resources, though their properties stay the same."""
    for change in (each for each in proof.due if each.action == "replace" and each.reason):
        advice = "Give a port `replacement_policy: AUTO`, or a wait an ordinary handle, in Heat."
        yield Obstacle(f"any update in Heat replaces {change.address}", advice)
    for drift in proof.drift:
        if drift.kind == "missing" or drift.fault:
            advice = f"Mark it unhealthy in Heat, and run {_UPDATE_IN_HEAT}."
            yield Obstacle(f"Heat would fail on {drift.row.address}: {drift.summary}", advice)
        elif any(_rebuilds(drift.row, each.name) for each in drift.differences):
            # Where the operator has set `observe_on_update`, Heat undoes drift.
            advice = "Make the template say what the object is now, and update the stack in Heat."
            yield Obstacle(f"Heat may rebuild {drift.row.address}: {drift.summary}", advice)
    for address, entry in entries.items():
        config = entry.details.get("derived") or {}
        if is_deployment(entry.type) and config.get("group") == "component":
            # The component's own actions count, and not the deployment's.
            if any("UPDATE" in each["actions"] for each in config["config"]["configs"]):
                advice = "Take UPDATE out of the component's actions, and update the stack in Heat."
                yield Obstacle(f"Heat's update would run the component of {address} again", advice)
        elif entry.type in HANDLES and _has_failed(entry) and _is_awaited(state, address):
            advice = "Send it a signal of success under the same id."
            yield Obstacle(f"{address} holds a FAILURE, on which Heat's update would fail", advice)


def _has_failed(handle: Entry) -> bool:
    signals = (each for each in handle.metadata.values() if isinstance(each, dict))
    return any("FAILURE" in (each.get("status"), each.get("Status")) for each in signals)


def _is_awaited(state: StackState, address: str) -> bool:
    row = state.at(Address.parse(address))
    users = state.dependents(row) if row else ()
    return any(each.canonical_type.endswith("::WaitCondition") for each in users)


def _rebuilds(row: ResourceState, name: str) -> bool:
    kind, properties = resource_type(row.canonical_type), row.contents.properties
    return bool(
        kind and driver_of(row).effect(kind, name, properties, properties) is Effect.REBUILD
    )


def other_properties(state: StackState, history: History) -> dict[ResourceState, list[str]]:
    """The properties that Heat last gave other values than its templates now give."""
    found = {}
    for row in state.rows.values():
        kind, recorded = resource_type(row.canonical_type), history.properties.get(row.address)
        if kind is None or recorded is None or row.external or kind.accepts_anything:
            continue
        ours, theirs = row.contents.properties, check_properties(kind, recorded).properties
        names = ours.keys() | theirs.keys()
        if row.nests:  # its members are compared themselves, unless it would roll them over
            names &= theirs.keys() & {"resource"}
        if other := [n for n in sorted(names) if differs(theirs.get(n), ours.get(n), ())]:
            found[row] = other
    return found


def in_properties(
    state: StackState, history: History, unconfirmed: Sequence[str]
) -> Iterator[Obstacle]:
    """Values that are wrong here, or for which Heat's update would destroy without replacing."""
    evaluate_again = f"Run {_UPDATE_IN_HEAT} once you have seen what it does."
    for row, names in other_properties(state, history).items():
        for name in names:
            subject = f"the property {name} of {row.address}"
            if unconfirmed and name in row.contents.secret:
                advice = f"Give the right value of {' or '.join(unconfirmed)}."
                yield Obstacle(f"{subject} holds another secret in Heat", advice)
            elif is_scaling_group(row.canonical_type) or _rebuilds(row, name):
                yield Obstacle(f"{subject} would change in Heat's update", evaluate_again)
    for row in (each for each in state.rows.values() if each.volatile):
        at_risk = is_scaling_group(row.canonical_type) or _rebuilds(row, "user_data")
        if at_risk and row.address not in history.properties:
            message = (
                f"{row.address} is made from values that change, and Heat has no record of them"
            )
            yield Obstacle(message, evaluate_again)


async def missing_objects(reader: StateReader) -> list[Obstacle]:
    """Heat's update looks up every name again, such as that of an image which is long gone."""
    users: dict[tuple[str, str], tuple[ResourceState, str]] = {}
    for row in reader.state.rows.values():
        kind = resource_type(row.canonical_type)
        if kind is not None and driver_of(row).outside_effect and not row.external:
            for id_kind, value, path in named_objects(kind, row.contents.properties):
                if isinstance(value, str) and value and reader.peer(value) is None:
                    users.setdefault((id_kind, value), (row, str(path[0])))
    advice = "Heat cannot update the stack until that name finds one object again."
    return [
        Obstacle(
            f"the {users[key][1]} of {users[key][0].address}: {reader.mask(error.message)}", advice
        )
        for key, error in (await lookup.refusals(reader.cloud, users)).items()
    ]


async def beside_the_stack(cloud: Cloud, tree: StackTree) -> list[Obstacle]:
    """Alarms that would scale a group meanwhile, and snapshots that would go with the stack."""
    found = await asyncio.gather(
        _alarms(cloud, tree), *(_snapshots(cloud, s) for s in tree.stacks())
    )
    return [each for part in found for each in part]


async def _alarms(cloud: Cloud, tree: StackTree) -> list[Obstacle]:
    policies = {
        f"/{stack.stack.id}/resources/{name}": resource.address
        for stack in tree.stacks()
        for name, resource in stack.resources.items()
        if resource.mapped_type.endswith("::ScalingPolicy")
    }
    try:
        alarms = await cloud.list("alarming", "/alarms", None) if policies else []
    except NoSuchService:
        return []
    found = []
    for alarm in (each for each in alarms if each["enabled"]):
        actions = texts_in([value for key, value in alarm.items() if key.endswith("_actions")])
        paths = [unquote(url.partition("?")[0]).removesuffix("/signal") for url in actions]
        for ending, address in policies.items():
            if any(path.endswith(ending) for path in paths):
                disable = f"`openstack alarm update --enabled False {alarm['alarm_id']}`"
                message = f"the alarm {alarm['name']} may signal {address} during the import"
                found.append(Obstacle(message, f"Disable it first: {disable}."))
    return found


async def _snapshots(cloud: Cloud, tree: StackTree) -> list[Obstacle]:
    listed = (await cloud.get(SERVICE, f"{tree.stack.path}/snapshots"))["snapshots"]
    delete = f"openstack stack snapshot delete {tree.stack.id}"
    return [
        Obstacle(
            f"Heat would delete the snapshot {each['name'] or each['id']}, with all that it holds",
            f"Copy the images and backups that you need, and then run `{delete} {each['id']}`.",
        )
        for each in listed
    ]
