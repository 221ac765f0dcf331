"""Names a stack's servers as hosts, and sorts them into Ansible's groups."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from collections.abc import Collection, Container, Iterator, Sequence
from typing import NamedTuple

from hotplate.address import ROOT, Address
from hotplate.ansible.servers import Server, servers_of
from hotplate.cloud.transport import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.reading.reader import load_state
from hotplate.language.values import Value
from hotplate.plan.group_state import SCALABLE
from hotplate.plan.stack_state import StackState
from hotplate.state.records import Stack
from hotplate.state.resources import ResourceState

_RESERVED_GROUPS = ("all", "ungrouped", "_meta")


class Host(NamedTuple):
    name: str
    address: Address
    variables: dict[str, Value]
    groups: Sequence[str]  # of the template, at any depth above it
    newcomers: Sequence[ResourceState]  # the members above it that are not accepted yet
    leaving: bool


class Inventory(NamedTuple):
    """A stack's hosts, and the Ansible groups that they are in."""

    hosts: Sequence[Host]

    def groups(self) -> dict[str, list[str]]:
        """An empty `new_` or `leaving_` group is there too, so that others can always name it."""
        groups: dict[str, list[str]] = {}
        for host in self.hosts:
            for name in host.groups:
                old, new, leaving = (
                    groups.setdefault(prefix + name, []) for prefix in ("", "new_", "leaving_")
                )
                if not host.newcomers:
                    old.append(host.name)
                if host.leaving:
                    leaving.append(host.name)
                elif host.newcomers:
                    new.append(host.name)
        if loose := [host.name for host in self.hosts if not host.groups]:
            groups["ungrouped"] = loose
        return groups

    def new_hosts(self, under: Address = ROOT) -> list[Host]:
        inside = (host for host in self.hosts if under.contains(host.address))
        return [host for host in inside if host.newcomers and not host.leaving]


def read_inventory(
    engine: Engine, stack: Stack, transport: Transport, leaving: Container[Address] = ()
) -> Inventory:
    """The stack's hosts. `leaving` has the addresses that are about to be deleted."""
    state = load_state(engine.store, stack)
    servers = asyncio.run(servers_of(state, engine.cloud(transport)))
    groups = [_groups_above(state, server.row) for server in servers]
    names = _host_names(servers, {name for each in groups for name in each})
    return Inventory(
        [
            Host(
                name,
                server.row.address,
                _variables(server, stack),
                above,
                [row for row in state.lineage(server.row) if _is_new_member(state, row)],
                server.row.address in leaving,
            )
            for name, server, above in zip(names, servers, groups, strict=True)
        ]
    )


def accept(engine: Engine, stack: Stack, transport: Transport, hosts: Collection[Host]) -> None:
    """These hosts are no longer new. A member that was added since they were read stays so."""
    if not hosts:
        return
    with engine.editing(stack.id, transport) as context:
        for seen in (row for host in hosts for row in host.newcomers):
            if (row := context.state.rows.get(seen.serial)) is not None:
                row.newcomer = False
                context.journal.write(row)


def _is_new_member(state: StackState, row: ResourceState) -> bool:
    return (
        row.newcomer
        and row.parent in state.rows
        and state.rows[row.parent].canonical_type in SCALABLE
    )


def _groups_above(state: StackState, server: ResourceState) -> list[str]:
    names = [
        _safe(row.address.name) for row in state.lineage(server) if row.canonical_type in SCALABLE
    ]
    return list(dict.fromkeys(name + "_" * (name in _RESERVED_GROUPS) for name in reversed(names)))


def _safe(name: str) -> str:
    """Ansible reads ranges, ports, patterns and templates into a name."""
    return re.sub(r"[^\w.-]", "_", name) or "_"


def _host_names(servers: Sequence[Server], groups: Collection[str]) -> Iterator[str]:
    """Each server's host name. Where one repeats, every bearer is named by its address."""
    uses = Counter([*(_safe(server.name) for server in servers), *groups, *_RESERVED_GROUPS])
    for server in servers:
        name = _safe(server.name)
        if uses[name] > 1:
            name = _safe("-".join([name, *server.row.address]))
            uses[name] += 1
        yield name if uses[name] == 1 else f"{name}-{server.row.physical_id}"


def _variables(server: Server, stack: Stack) -> dict[str, Value]:
    reachable = [*server.floating, *server.fixed]
    return {
        **({"ansible_host": reachable[0]} if reachable else {}),
        "hotplate_address": str(server.row.address),
        "hotplate_fixed_ips": list(server.fixed),
        "hotplate_floating_ips": list(server.floating),
        "hotplate_id": server.row.physical_id,
        "hotplate_metadata": dict(sorted(server.metadata.items())),
        "hotplate_name": server.name,
        "hotplate_networks": dict(sorted(server.networks.items())),
        "hotplate_port_ids": list(server.port_ids),
        "hotplate_stack": stack.name,
        "hotplate_stack_id": stack.id,
        "hotplate_status": server.status,
    }
