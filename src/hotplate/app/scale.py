"""Turns a user's wish for a group's size into a prepared operation."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from hotplate.address import Address
from hotplate.ansible.servers import Server, servers_of
from hotplate.app.deploy import prepare_up
from hotplate.catalog.identifiers import NOVA_SERVERS
from hotplate.cloud.transport import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.preparing.prepared import PreparedOperation, Request
from hotplate.engine.reading.drift import find_drift
from hotplate.engine.reading.reader import StateReader, load_state
from hotplate.errors import ConflictError, NotFoundError, UsageError
from hotplate.plan.group_state import SCALABLE
from hotplate.plan.moves import rekeyed
from hotplate.plan.stack_state import StackState
from hotplate.state.options import PlanOptions
from hotplate.state.records import FAILED, ROLLBACK, Stack
from hotplate.state.resources import ResourceState
from hotplate.store.store import Store

_LISTED = 10


def prepare_resize(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    group: str,
    size: int,
    remove: Sequence[str] = (),
    timeout: float | None = None,
) -> tuple[Address, PreparedOperation]:
    """The group's address, and its resize. `group` may be a name that only one group has."""
    state = load_state(engine.store, stack)
    row = _group_row(state, stack, group)
    _hold_to_bounds(row, size)
    digests = {word: engine.store.vault.key.digest(word) for word in remove}
    earlier = _earlier_removals(engine.store, stack, row.address, size)
    removals = {digest: earlier[digest] for digest in digests.values() if digest in earlier}
    if words := [word for word, digest in digests.items() if digest not in removals]:
        servers = asyncio.run(servers_of(state, engine.cloud(transport), row.address))
        members = _members_by_word(state, row, servers)
        removals |= {digests[word]: _only_member(row, word, members) for word in words}
    staying = [name for name in _members(state, row) if name not in removals.values()]
    reader = StateReader(engine.store, stack, state, engine.cloud(transport))
    broken = asyncio.run(_broken_members(reader, row, staying)) if len(staying) > size else []
    leaving = sorted({*removals.values(), *broken[: len(staying) - size]})
    resize = {str(row.address): (size, leaving)}
    options = PlanOptions(resize=resize, removals=removals, timeout=timeout)
    prepared = prepare_up(engine, stack, transport, Request(existing=True, options=options))
    [address] = map(Address.parse, rekeyed(resize, prepared.options.moves))
    return address, prepared._replace(asked_for=_taken_out(prepared, address))


def _members(state: StackState, group: ResourceState) -> list[str]:
    """The names of the members that the group's last layout wants, as far as they have rows."""
    wanted = group.contents.private.get("state", {}).get("members", ())
    return [name for name in wanted if name in state.slots(group.serial)]


async def _broken_members(
    reader: StateReader, group: ResourceState, names: Sequence[str]
) -> list[str]:
    """The members in which something is missing or has failed, the worst first."""
    state, depth = reader.state, len(group.address)
    members = filter(None, (state.current(group.serial, name) for name in names))
    rows = [row for member in members for row in state.subtree(member) if row.current]
    # A missing server counts for more than a missing address, and that for more than a failure.
    harm = {row.address[depth]: 1 for row in rows if row.status == FAILED or row.blank}
    for drift in await find_drift(reader, rows):
        if drift.is_beyond_repair:
            is_missing, name = drift.kind == "missing", drift.row.address[depth]
            weight = 1 + is_missing * (2 if drift.row.canonical_type in NOVA_SERVERS else 1)
            harm[name] = max(harm.get(name, 0), weight)
    return sorted((name for name in names if name in harm), key=lambda name: -harm[name])


def _taken_out(prepared: PreparedOperation, group: Address) -> set[int | None]:
    """The rows of the members that leave the group."""
    depth = len(group) + 1
    deletes = [each for each in prepared.plan.changes if each.action == "delete" and each.certain]
    members = {each.address for each in deletes if each.address.parent == group and not each.reason}
    return {each.serial for each in deletes if each.address[:depth] in members}


def _group_row(state: StackState, stack: Stack, given: str) -> ResourceState:
    address = Address.parse(given)
    scalable = (
        row for row in state.rows.values() if row.canonical_type in SCALABLE and not row.blank
    )
    groups = [row for row in scalable if not state.is_superseded(row)]
    found = [row for row in groups if row.address == address]
    found = found or [row for row in groups if row.address.name == given]
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f"several groups are named {given}", f"Give one of: {_some(found)}.")
    advice = f"Its groups: {_some(groups)}." if groups else "It has none."
    if (other := state.at(address)) and other.canonical_type not in SCALABLE:
        kinds = "a ResourceGroup or an AutoScalingGroup"
        raise UsageError(f"{other.address} is of type {other.type}, and not {kinds}", advice)
    raise NotFoundError(f"stack {stack.name} has no group {given}", advice)


def _some(rows: Sequence[ResourceState]) -> str:
    return ", ".join(str(row.address) for row in rows[:_LISTED]) + ", ..." * (len(rows) > _LISTED)


def _hold_to_bounds(group: ResourceState, size: int) -> None:
    properties = group.contents.properties
    low, high = properties.get("min_size", 0), properties.get("max_size", size)
    if not low <= size <= high:
        raise ConflictError(
            f"{group.address} takes from {low} to {high} members, not {size}",
            "Change its min_size or max_size with `hotplate up` first.",
        )


def _earlier_removals(store: Store, stack: Stack, group: Address, size: int) -> Mapping[str, str]:
    """What the last resize took its words to mean, if this one repeats it.

    By now the member is gone, and its address or its server's name may be another's.
    """
    for operation in reversed(store.operations(stack.id)):
        given = operation.options
        if operation.action == ROLLBACK:
            break
        if (resize := given.resize.get(str(group))) and given.removals is not None:
            return given.removals if resize[0] == size else {}
    return {}


def _members_by_word(
    state: StackState, group: ResourceState, servers: Iterable[Server]
) -> dict[str, set[str]]:
    depth, members = len(group.address), defaultdict(set)
    for server in servers:
        for word in (server.name, *server.fixed, *server.floating):
            members[word].add(server.row.address[depth])
    for member in state.children(group.serial):
        for row in state.subtree(member):
            for word in filter(None, (str(row.address), row.physical_id, *_stored_names(row))):
                members[word].add(member.address.name)
    # A member's own name beats a server that happens to be called "1".
    return {**members, **{name: {name} for name in state.slots(group.serial)}}


def _stored_names(row: ResourceState) -> list[str]:
    """What a server was called, for one that the cloud no longer has."""
    if row.canonical_type not in NOVA_SERVERS:
        return []
    given = row.contents.properties.get("name")
    return [str(given)] if given else [row.name]


def _only_member(group: ResourceState, word: str, members: Mapping[str, set[str]]) -> str:
    found = sorted(members.get(word, ()))
    if not found:
        # The nearest name would be another member, and taking the hint would delete that one.
        forms = "Give a member's index, or the name, id or address of its server."
        raise NotFoundError(f"no member of {group.address} matches {word!r}", forms)
    if len(found) > 1:
        message = f"{word!r} matches {len(found)} members of {group.address}"
        raise UsageError(message, f"Name one of them: {', '.join(found[:_LISTED])}.")
    return found[0]
