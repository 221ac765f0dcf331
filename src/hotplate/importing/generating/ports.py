"""Drafts of ports and floating IPs, and the `networks` of servers.

Nova deletes the ports that it has made along with their server, so those are no resources of their
own, but entries of the server's `networks`. No API tells them from others. A port is taken for one
if it has no name, and nothing that Nova could not have given it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from hotplate.cloud.transport import Json
from hotplate.importing.generating.drafts import Attribute, Draft, Ref, properties_from, ref_to
from hotplate.importing.generating.kinds import (
    BALANCER,
    FLOATING_IP,
    NETWORK,
    PORT,
    SECURITY_GROUP,
    SERVER,
    SUBNET,
)
from hotplate.importing.generating.listing import Listing
from hotplate.importing.generating.networks import interfaces_to, is_given_to_router, value_specs
from hotplate.importing.generating.security import default_group

_SELF_ASSIGNED = ("slaac", "dhcpv6-stateless")  # Neutron gives every port these addresses
_MADE_FOR_A_SERVER = re.compile(r"|.*-port-\d+")  # by Nova, or by a stack
_NOVAS_PROPERTIES = {"network", "fixed_ips", "security_groups"}


class Ports:
    """The project's ports, sorted into resources and entries of `networks`."""

    def __init__(self, listing: Listing) -> None:
        self._listing, self._default = listing, default_group(listing)
        self._balancers = {each["vip_port_id"]: each for each in listing.seen[BALANCER].values()}
        self._floating: dict[str, list[Json]] = defaultdict(list)
        for each in listing.free(FLOATING_IP):
            self._floating[each["port_id"]].append(each)
        self._of_device: dict[str, list[Json]] = defaultdict(list)
        for port in listing.seen[PORT].values():
            self._of_device[port["device_id"]].append(port)
        self._entries = {
            port["id"] for server in listing.free(SERVER) for port in self._novas_ports(server)
        }
        self._resources = {p["id"]: p for p in listing.free(PORT) if self._sort_out(p)}

    def drafts(self) -> Iterator[Draft]:
        for port in self._resources.values():
            draft = self._port(port)
            if port["device_owner"].startswith("compute:") and not port["name"]:
                draft.gaps.append("if Nova made it, Nova deletes it when its server is replaced")
            yield draft
        yield from map(self._floating_ip, self._listing.free(FLOATING_IP))

    def connect(self, server: Json) -> tuple[Json, list[Ref], list[Ref]]:
        """The server's properties for its ports, what else it needs, and what it must follow."""
        macs = [
            ip.get("OS-EXT-IPS-MAC:mac_addr") for ips in server["addresses"].values() for ip in ips
        ]
        places = {mac: place for place, mac in enumerate(macs)}
        ports = self._of_device[server["id"]]
        ports = sorted(ports, key=lambda each: places.get(each["mac_address"], len(macs)))
        novas = [each for each in ports if each["id"] in self._entries]
        networks = [self._entry(p) if p in novas else {"port": p["id"]} for p in ports]
        properties = {
            "networks": networks or [{"allocate_network": "none"}],
            "security_groups": self._groups(novas[0]) if novas else None,
        }
        needs = [ref for port in novas for ref in self._groups_in_use(port)]
        floating = (each for port in novas for each in self._floating[port["id"]])
        return properties, needs, [ref for each in floating for ref in self._route_to(each)]

    def _novas_ports(self, server: Json) -> list[Json]:
        """Those that can be entries. A server has one list of groups, and none beside a `port`."""
        ports = self._of_device[server["id"]]
        plain = list(filter(self._is_plain, ports))
        if plain == ports and all(self._groups(each) == self._groups(ports[0]) for each in ports):
            return plain
        return [each for each in plain if self._groups(each) is None]

    def _is_plain(self, port: Json) -> bool:
        """Whether an entry can say all of it. With an address or a subnet, it gets no second."""
        addresses, floating = self._addresses(port), self._floating[port["id"]]
        is_specific = floating or any(each["ip_address"] for each in addresses)
        return (
            self._listing.is_free(PORT, port["id"])
            and self._port(port).properties.keys() <= _NOVAS_PROPERTIES
            and (len(addresses) == 1 or not is_specific)
            and len(floating) <= 1
            and self._groups(port) != []
        )

    def _sort_out(self, port: Json) -> bool:
        """Whether the port is a resource. If it is left out, that is noted."""
        listing, device = self._listing, port["device_owner"]
        if port["id"] in self._entries or port["id"] in self._balancers:
            return False
        if device.startswith("network:"):
            return is_given_to_router(listing, port)
        if device and not device.startswith("compute:"):
            listing.leave_out(PORT, port["id"], f"it belongs to {device}")
            return False
        if device and not listing.is_free(SERVER, port["device_id"]):
            if not _MADE_FOR_A_SERVER.fullmatch(port["name"]):
                return True
            if owner := listing.owners.of(SERVER, port["device_id"]):
                listing.leave_to(owner, PORT, port["id"])
            else:
                listing.leave_out(PORT, port["id"], "it goes with a server that is left out")
            return False
        return True

    def _addresses(self, port: Json) -> list[Json]:
        """Its `fixed_ips`. On somebody else's subnet, a copy could not have the same address."""
        addresses = []
        for ip in port["fixed_ips"]:
            subnet = self._listing.seen[SUBNET].get(ip["subnet_id"], {})
            if subnet.get("ipv6_address_mode") not in _SELF_ASSIGNED:
                is_own = self._listing.is_free(SUBNET, ip["subnet_id"])
                address = ip["ip_address"] if is_own else None
                addresses.append({"subnet": ip["subnet_id"], "ip_address": address})
        return addresses

    def _groups(self, port: Json) -> list[str] | None:
        """Its `security_groups`, or None if they are what a port gets by itself."""
        groups = port.get("security_groups", [])
        is_open = not port.get("port_security_enabled", True) or is_given_to_router(
            self._listing, port
        )
        if groups == [self._default] or (is_open and not groups):
            return None
        return sorted(groups, key=lambda id: (self._listing.name_of(SECURITY_GROUP, id), id))

    def _groups_in_use(self, port: Json) -> list[Ref]:
        return [ref_to(SECURITY_GROUP, each) for each in port.get("security_groups", ())]

    def _port(self, port: Json) -> Draft:
        listing = self._listing
        network = listing.seen[NETWORK].get(port["network_id"], {})
        set_by_device = ("device_id", "device_owner", *(["dns_name"] if port["device_id"] else []))
        properties = properties_from(
            PORT,
            port | dict.fromkeys((*set_by_device, "mac_address", "propagate_uplink_status")),
            port_security_enabled=network.get("port_security_enabled", True),
        )
        for_any_mac = {"mac_address": None}
        pairs = [
            each | for_any_mac if each.get("mac_address") == port["mac_address"] else each
            for each in port.get("allowed_address_pairs", ())
        ]
        properties |= {
            "allowed_address_pairs": pairs or None,
            "fixed_ips": self._addresses(port) or None,
            "no_fixed_ips": not port["fixed_ips"],
            "security_groups": self._groups(port),
            **value_specs(port, "extra_dhcp_opts"),
        }
        return Draft(
            PORT, port["id"], self._label(port), properties, needs=self._groups_in_use(port)
        )

    def _label(self, port: Json) -> str:
        name_of = self._listing.name_of
        own, server = name_of(PORT, port["id"]), name_of(SERVER, port["device_id"])
        return own or server or name_of(NETWORK, port["network_id"])

    def _entry(self, port: Json) -> Json:
        address = next(iter(self._addresses(port)), {})
        entry = {"network": port["network_id"], "fixed_ip": address.get("ip_address")}
        for floating in self._floating[port["id"]]:
            # Heat can point a floating IP only at a port that it makes, as it does for a subnet.
            entry |= {"subnet": address.get("subnet"), "floating_ip": floating["id"]}
        return entry

    def _route_to(self, floating: Json) -> list[Ref]:
        return interfaces_to(self._listing, floating["fixed_ip_address"], floating["router_id"])

    def _floating_ip(self, floating: Json) -> Draft:
        listing, port_id = self._listing, floating["port_id"]
        chosen_by_neutron = ("floating_ip_address", "subnet_id", "fixed_ip_address", "port_id")
        properties = properties_from(FLOATING_IP, floating | dict.fromkeys(chosen_by_neutron))
        draft = Draft(FLOATING_IP, floating["id"], "", properties | value_specs(floating))
        draft.note_gaps(floating, dict.fromkeys(("tags", "qos_policy_id", "port_forwardings")))
        port, balancer = listing.seen[PORT].get(port_id, {}), self._balancers.get(port_id, {})
        if port_id in self._entries:
            draft.label = listing.name_of(SERVER, port["device_id"])
            draft.needs.append(ref_to(SERVER, port["device_id"]))
        elif port_id in self._resources:
            draft.label = listing.name_of(SERVER, port["device_id"]) or self._label(port)
            draft.comes_with.append(ref_to(PORT, port_id))
            draft.after += self._route_to(floating)
            draft.properties["port_id"] = ref_to(PORT, port_id)
            choices = [ip for ip in port["fixed_ips"] if ":" not in ip["ip_address"]]
            if len(choices) > 1 and listing.is_free(NETWORK, port["network_id"]):
                draft.properties["fixed_ip_address"] = floating["fixed_ip_address"]
        elif listing.is_free(BALANCER, balancer.get("id")):
            whole = ref_to(BALANCER, balancer["id"])
            draft.label = balancer["name"]
            draft.comes_with.append(whole)
            draft.needs.append(whole)
            draft.after += self._route_to(floating)
            draft.properties["port_id"] = Attribute(whole, "vip_port_id", port_id)
        elif port_id:
            draft.gaps.append(f"it points at the port {port_id}, which is not in the template")
        return draft
