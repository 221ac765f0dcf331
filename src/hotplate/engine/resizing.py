"""Turns a user's wish for a group's size into a proposal."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from hotplate.address import Address
from hotplate.cloud.port import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.propose import Proposal, Request
from hotplate.engine.servers import Server, servers_of
from hotplate.engine.survey import load_ledger
from hotplate.errors import ConflictError, NotFoundError, UsageError
from hotplate.language.spelling import suggestion
from hotplate.plan.directives import Directives
from hotplate.plan.ledger import Ledger
from hotplate.store.records import ROLLBACK, Stack
from hotplate.store.rows import Row
from hotplate.store.store import Store

SCALABLE = (
    "OS::Heat::ResourceGroup",
    "OS::Heat::AutoScalingGroup",
    "AWS::AutoScaling::AutoScalingGroup",
)

_REMOVALS = "removals"  # in `Directives.extras`: each member's name, by a digest of what named it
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
    directives = Directives(
        resize={str(row.address): (size, sorted({*removals.values()}))},
        extras={_REMOVALS: removals},
        timeout=timeout,
    )
    request = Request(existing=True, directives=directives)
    return row.address, engine.propose(stack, request, transport)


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
        told = Directives.from_json(operation.options)
        if operation.action == ROLLBACK:
            break
        if (resize := told.resize.get(str(group))) and _REMOVALS in told.extras:
            return told.extras[_REMOVALS] if resize[0] == size else {}
    return {}


def _members_by_word(ledger: Ledger, group: Row, servers: Iterable[Server]) -> dict[str, set[str]]:
    depth, members = len(group.address), defaultdict(set)
    for server in servers:
        for word in (server.name, *server.fixed, *server.floating):
            members[word].add(server.row.address[depth])
    for member in ledger.children(group.serial):
        for row in ledger.subtree(member):
            for word in filter(None, (str(row.address), row.physical_id)):
                members[word].add(member.address.name)
    # A member's own name beats a server that happens to be called "1".
    return {**members, **{name: {name} for name in ledger.slots(group.serial)}}


def _only_member(group: Row, word: str, members: Mapping[str, set[str]]) -> str:
    found = sorted(members.get(word, ()))
    if not found:
        forms = "Give a member's index, or the name, id or address of its server."
        message = f"no member of {group.address} matches {word!r}"
        raise NotFoundError(message, suggestion(word, members, forms))
    if len(found) > 1:
        message = f"{word!r} matches {len(found)} members of {group.address}"
        raise UsageError(message, f"Name one of them: {', '.join(found[:_LISTED])}.")
    return found[0]
