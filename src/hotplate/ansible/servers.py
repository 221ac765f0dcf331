"""A stack's servers, as the cloud has them now."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hotplate.address import ROOT, Address
from hotplate.catalog.identifiers import NOVA_SERVERS
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.compute import SERVERS
from hotplate.drivers.neutron.common import FLOATING_IPS, PORTS
from hotplate.plan.stack_state import StackState
from hotplate.state.records import Status
from hotplate.state.resources import ResourceState

_IDS_IN_A_URL = 50


class Server(NamedTuple):
    row: ResourceState
    name: str
    status: Status
    metadata: Mapping[str, str]
    networks: Mapping[str, Sequence[str]]  # its fixed addresses, by the network's name
    fixed: Sequence[str]  # IPv4 first, and then in the order of its interfaces
    floating: Sequence[str]
    port_ids: Sequence[str]


async def servers_of(state: StackState, cloud: Cloud, under: Address = ROOT) -> list[Server]:
    """The stack's servers in the order of the tree, without those replaced or gone."""
    rows = [
        row
        for row in state.rows.values()
        if row.canonical_type in NOVA_SERVERS and row.physical_id and under.contains(row.address)
        if not state.is_superseded(row)
    ]
    rows.sort(key=lambda row: row.address.order)
    ids = [str(row.physical_id) for row in rows]
    bodies = await asyncio.gather(*(cloud.fetch(SERVERS, id) for id in ids))
    # Nova learns of a floating IP late, so Neutron is asked.
    ports = await _grouped(cloud, PORTS, "device_id", ids)
    port_ids = [port["id"] for id in ids for port in ports[id]]
    floating = await _grouped(cloud, FLOATING_IPS, "port_id", port_ids)
    found = zip(rows, bodies, strict=True)
    return [_server(row, body, ports[body["id"]], floating) for row, body in found if body]


async def _grouped(
    cloud: Cloud, collection: Collection, field: str, values: Sequence[str]
) -> dict[str, list[Json]]:
    chunks = (values[at : at + _IDS_IN_A_URL] for at in range(0, len(values), _IDS_IN_A_URL))
    grouped = defaultdict(list)
    for page in await asyncio.gather(*(cloud.search(collection, {field: c}) for c in chunks)):
        for each in page:
            grouped[each[field]].append(each)
    return grouped


def _server(
    row: ResourceState, body: Json, ports: list[Json], floating: Mapping[str, list[Json]]
) -> Server:
    networks = {
        name: [each["addr"] for each in entries if each.get("OS-EXT-IPS:type") != "floating"]
        for name, entries in body["addresses"].items()
    }
    known_to_nova = [address for addresses in networks.values() for address in addresses]
    on_ports = sorted(ip["ip_address"] for port in ports for ip in port["fixed_ips"])
    fixed = sorted(dict.fromkeys(known_to_nova + on_ports), key=lambda address: ":" in address)
    outside = sorted(
        (each["fixed_ip_address"] not in fixed[:1], each["floating_ip_address"])
        for port in ports
        for each in floating[port["id"]]
    )
    return Server(
        row,
        body["name"],
        body["status"],
        body.get("metadata") or {},
        networks,
        fixed,
        [address for _, address in outside],
        sorted(port["id"] for port in ports),
    )
