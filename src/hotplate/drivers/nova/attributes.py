"""A server's attributes, in the shapes that Heat gives them."""

from __future__ import annotations

from collections.abc import Set
from ipaddress import ip_address

from hotplate.cloud.transport import CloudError, Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.compute import SERVERS
from hotplate.drivers.heat.agents import agent_settings
from hotplate.drivers.lookup import look_up, resolve
from hotplate.drivers.nova.boot import server_name
from hotplate.drivers.nova.interfaces import FLOATING_IPS, Interfaces
from hotplate.language.values import Value

# Each console's type, and its protocol.
_CONSOLES = {
    "novnc": "vnc",
    "xvpvnc": "vnc",
    "spice-html5": "spice",
    "rdp-html5": "rdp",
    "serial": "serial",
    "webmks": "mks",
}


async def basic_attributes(resource: Resource, server: Json) -> dict[str, Value]:
    """Those that take no call for each server."""
    networks = {
        label: [address["addr"] for address in addresses]
        for label, addresses in server["addresses"].items()
    }
    firsts = (networks[label][0] for label in sorted(networks, reverse=True) if networks[label])
    return {
        "name": server_name(resource),
        "networks": networks | await _by_network_id(resource, server),
        "first_address": next(firsts, ""),
        "instance_name": server.get("OS-EXT-SRV-ATTR:instance_name"),
        "accessIPv4": server["accessIPv4"],
        "accessIPv6": server["accessIPv6"],
        "tags": server.get("tags", []),
    }


async def all_attributes(resource: Resource, server: Json, names: Set[str]) -> dict[str, Value]:
    attributes = await basic_attributes(resource, server)
    collect = {"os_collect_config": agent_settings(resource)}
    attributes |= collect | {"show": server | collect}
    if "addresses" in names:
        attributes["addresses"] = await _addresses(resource)
    if "console_urls" in names:
        attributes["console_urls"] = {kind: await _console(resource, kind) for kind in _CONSOLES}
    return attributes


async def _by_network_id(resource: Resource, server: Json) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for label, addresses in server["addresses"].items():
        try:
            network_id = await resolve(resource.host.cloud, "neutron.network", label)
        except ResourceError:  # the name does not tell, so ask the ports
            return await _by_port_network(resource, server)
        found[network_id] = [address["addr"] for address in addresses]
    return found


async def _by_port_network(resource: Resource, server: Json) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for port in await Interfaces(resource).attached():
        found.setdefault(port["network_id"], []).extend(
            address["addr"]
            for addresses in server["addresses"].values()
            for address in addresses
            if address.get("OS-EXT-IPS-MAC:mac_addr") == port["mac_address"]
        )
    return found


async def _addresses(resource: Resource) -> dict[str, list[Json]]:
    found: dict[str, list[Json]] = {}
    for port in await Interfaces(resource).attached():
        network = await look_up(resource.host.cloud, "neutron.network", port["network_id"])
        addresses = await _addresses_of(resource, port, network)
        for key in (network["name"], network["id"]):
            found.setdefault(key, []).extend(addresses)
    return found


async def _addresses_of(resource: Resource, port: Json, network: Json) -> list[Json]:
    cloud, addresses = resource.host.cloud, []
    subnets = [await look_up(cloud, "neutron.subnet", ip["subnet_id"]) for ip in port["fixed_ips"]]
    floating = await cloud.search(FLOATING_IPS, {"port_id": port["id"]})
    for fixed in (ip["ip_address"] for ip in port["fixed_ips"]):
        # Heat's oddity: `version` is a list of one number.
        common = {
            "version": [ip_address(fixed).version],
            "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
        }
        addresses += [
            common
            | {"addr": ip["floating_ip_address"], "OS-EXT-IPS:type": "floating", "port": None}
            for ip in floating
            if ip["fixed_ip_address"] == fixed
        ]
        own = {"addr": fixed, "OS-EXT-IPS:type": "fixed", "port": port["id"]}
        addresses.append(common | own | {"subnets": subnets, "network": network})
    return addresses


async def _console(resource: Resource, kind: str) -> str:
    try:
        reply = await resource.host.cloud.post(
            "compute",
            SERVERS.path_to(str(resource.id), "remote-consoles"),
            {"remote_console": {"protocol": _CONSOLES[kind], "type": kind}},
            microversion=SERVERS.microversion,
            idempotent=True,
        )
    except CloudError as error:
        return f"Cannot get console url: {error.said}"
    return str(reply["remote_console"]["url"])
