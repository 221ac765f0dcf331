"""Which addresses a port asks for, where the template leaves the choice to Neutron."""

from __future__ import annotations

from collections.abc import Set

from hotplate.cloud.transport import Json
from hotplate.drivers.base import Host
from hotplate.drivers.neutron.common import SUBNETS


def outgoing_subnets(host: Host) -> Set[str]:
    """The ids of the subnets that the operation is going to delete."""
    return host.outgoing("OS::Neutron::Subnet")


async def for_new_port(host: Host, network_id: str) -> list[Json] | None:
    """The fixed IPs that keep a new port off outgoing subnets, or None if its network has none."""
    if not (outgoing := outgoing_subnets(host)):
        return None
    subnets = await host.cloud.search(SUBNETS, {"network_id": network_id})
    if outgoing.isdisjoint(subnet["id"] for subnet in subnets):
        return None
    return _one_of_each_version(subnets, outgoing, [])


async def for_existing_port(host: Host, port: Json) -> list[Json]:
    """An address of each IP version that the network offers, and the port's own where it can be."""
    subnets = await host.cloud.search(SUBNETS, {"network_id": port["network_id"]})
    return _one_of_each_version(subnets, outgoing_subnets(host), port["fixed_ips"])


def _one_of_each_version(subnets: list[Json], outgoing: Set[str], held: list[Json]) -> list[Json]:
    chosen = []
    for version in (4, 6):
        ids = [s["id"] for s in subnets if s["ip_version"] == version and s["id"] not in outgoing]
        if kept := [ip for ip in held if ip["subnet_id"] in ids]:
            chosen.append(kept[0])
        elif ids:
            chosen.append({"subnet_id": ids[0]})
    return chosen


def keeping(wishes: list[Json], held: list[Json]) -> list[Json]:
    """The wishes, with the address that the port has in each subnet that is named alone.

    Neutron would keep that address anyway, but under a floating IP it insists on being told.
    """
    named = {wish.get("ip_address") for wish in wishes}
    spare, result = [ip for ip in held if ip["ip_address"] not in named], []
    for wish in wishes:
        kept = next((ip for ip in spare if wish == {"subnet_id": ip["subnet_id"]}), None)
        if kept is not None:
            spare.remove(kept)
        result.append(kept or wish)
    return result
