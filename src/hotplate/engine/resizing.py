"""Turns a user's wish for a group's size into a proposal."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from hotplate.address import Address
from hotplate.catalog.identifiers import NOVA_SERVERS
from hotplate.cloud.port import Transport
from hotplate.engine.drift import find_drift
from hotplate.engine.engine import Engine
from hotplate.engine.proposal import Proposal, Request
from hotplate.engine.servers import Server, servers_of
from hotplate.engine.survey import Survey, load_ledger
from hotplate.errors import ConflictError, NotFoundError, UsageError
from hotplate.plan.ledger import Ledger
from hotplate.plan.moves import rekeyed
from hotplate.store.directives import Directives
from hotplate.store.records import FAILED, ROLLBACK, Stack
from hotplate.store.rows import Row
from hotplate.store.store import Store

SCALABLE = (
    "OS::Heat::ResourceGroup",
    "OS::Heat::AutoScalingGroup",
    "AWS::AutoScaling::AutoScalingGroup",
)

_LISTED = 10


def propose_resize(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    group: str,
    size: int,
    remove: Sequence[str] = (),
    timeout: float | None = None,
) -> tuple[Address, Proposal]:
    """`group` is an address, or a name that only one group has. Gives its address too."""
    ledger = load_ledger(engine.store, stack)
    row = _group_row(ledger, stack, group)
    _hold_to_bounds(row, size)
    digests = {word: engine.store.vault.key.digest(word) for word in remove}
    earlier = _earlier_removals(engine.store, stack, row.address, size)
    removals = {digest: earlier[digest] for digest in digests.values() if digest in earlier}
    if words := [word for word, digest in digests.items() if digest not in removals]:
        servers = asyncio.run(servers_of(ledger, engine.cloud(transport), row.address))
        members = _members_by_word(ledger, row, servers)
        removals |= {digests[word]: _only_member(row, word, members) for word in words}
    staying = [name for name in _members(ledger, row) if name not in removals.values()]
    survey = Survey(engine.store, stack, ledger, engine.cloud(transport))
    broken = asyncio.run(_broken_members(survey, row, staying)) if len(staying) > size else []
    leaving = sorted({*removals.values(), *broken[: len(staying) - size]})
    resize = {str(row.address): (size, leaving)}
    directives = Directives(resize=resize, removals=removals, timeout=timeout)
    proposal = engine.propose(stack, Request(existing=True, directives=directives), transport)
    [address] = map(Address.parse, rekeyed(resize, proposal.directives.moves))
    return address, proposal._replace(asked_for=_taken_out(proposal, address))


def _members(ledger: Ledger, group: Row) -> list[str]:
    """The names of the members that the group's last layout wants, as far as they have rows."""
    wanted = group.contents.private.get("state", {}).get("members", ())
    return [name for name in wanted if name in ledger.slots(group.serial)]


async def _broken_members(survey: Survey, group: Row, names: Sequence[str]) -> list[str]:
    """Those in which something is missing or has failed, the worst first."""
    ledger, depth = survey.ledger, len(group.address)
    members = filter(None, (ledger.current(group.serial, name) for name in names))
    rows = [row for member in members for row in ledger.subtree(member) if row.current]
    # A missing server counts for more than a missing address, and that for more than a failure.
    harm = {row.address[depth]: 1 for row in rows if row.status == FAILED or row.blank}
    for drift in await find_drift(survey, rows):
        if drift.is_beyond_repair:
            is_missing, name = drift.kind == "missing", drift.row.address[depth]
            weight = 1 + is_missing * (2 if drift.row.role in NOVA_SERVERS else 1)
            harm[name] = max(harm.get(name, 0), weight)
    return sorted((name for name in names if name in harm), key=lambda name: -harm[name])


def _taken_out(proposal: Proposal, group: Address) -> set[int | None]:
    """The rows of the members that leave the group."""
    depth = len(group) + 1
    deletes = [each for each in proposal.plan.changes if each.action == "delete" and each.certain]
    members = {each.address for each in deletes if each.address.parent == group and not each.reason}
    return {each.serial for each in deletes if each.address[:depth] in members}


def _group_row(ledger: Ledger, stack: Stack, given: str) -> Row:
    address = Address.parse(given)
    scalable = (row for row in ledger.rows.values() if row.role in SCALABLE and not row.blank)
    groups = [row for row in scalable if not ledger.is_superseded(row)]
    found = [row for row in groups if row.address == address]
    found = found or [row for row in groups if row.address.name == given]
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f"several groups are named {given}", f"Give one of: {_some(found)}.")
    advice = f"Its groups: {_some(groups)}." if groups else "It has none."
    if (other := ledger.at(address)) and other.role not in SCALABLE:
        kinds = "a ResourceGroup or an AutoScalingGroup"
        raise UsageError(f"{other.address} is of type {other.type}, and not {kinds}", advice)
    raise NotFoundError(f"stack {stack.name} has no group {given}", advice)


def _some(rows: Sequence[Row]) -> str:
    return ", ".join(str(row.address) for row in rows[:_LISTED]) + ", ..." * (len(rows) > _LISTED)


def _hold_to_bounds(group: Row, size: int) -> None:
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
        told = operation.options
        if operation.action == ROLLBACK:
            break
        if (resize := told.resize.get(str(group))) and told.removals is not None:
            return told.removals if resize[0] == size else {}
    return {}


def _members_by_word(ledger: Ledger, group: Row, servers: Iterable[Server]) -> dict[str, set[str]]:
    depth, members = len(group.address), defaultdict(set)
    for server in servers:
        for word in (server.name, *server.fixed, *server.floating):
            members[word].add(server.row.address[depth])
    for member in ledger.children(group.serial):
        for row in ledger.subtree(member):
            for word in filter(None, (str(row.address), row.physical_id, *_stored_names(row))):
                members[word].add(member.address.name)
    # A member's own name beats a server that happens to be called "1".
    return {**members, **{name: {name} for name in ledger.slots(group.serial)}}


def _stored_names(row: Row) -> list[str]:
    """What a server was called, for one that the cloud no longer has."""
    if row.role not in NOVA_SERVERS:
        return []
    given = row.contents.properties.get("name")
    return [str(given)] if given else [row.name]


def _only_member(group: Row, word: str, members: Mapping[str, set[str]]) -> str:
    found = sorted(members.get(word, ()))
    if not found:
        # The nearest name would be another member, and taking the hint would delete that one.
        forms = "Give a member's index, or the name, id or address of its server."
        raise NotFoundError(f"no member of {group.address} matches {word!r}", forms)
    if len(found) > 1:
        message = f"{word!r} matches {len(found)} members of {group.address}"
        raise UsageError(message, f"Name one of them: {', '.join(found[:_LISTED])}.")
    return found[0]
