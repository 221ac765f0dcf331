"""What the entries of a server's `networks` ask for, and which existing port answers each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from ipaddress import ip_address

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json
from hotplate.drivers.base import ResourceError
from hotplate.drivers.lookup import look_up, resolve
from hotplate.drivers.rest import claims_of, without_nulls
from hotplate.language.values import Properties, Value


@dataclass(frozen=True, eq=False)
class Nic:
    """One entry, with ids in place of names. With none of them, Nova chooses the network."""

    index: int
    port: str | None = None
    network: str | None = None
    subnet: str | None = None
    fixed_ip: str | None = None
    floating_ip: str | None = None
    tag: str | None = None
    port_fields: Json = field(default_factory=dict)

    @property
    def needs_own_port(self) -> bool:
        """Nova cannot make such a port, so the server's driver does."""
        return not self.port and bool(self.subnet or self.port_fields)

    @property
    def address(self) -> Json:
        return dict(without_nulls({"subnet_id": self.subnet, "ip_address": self.fixed_ip}))

    def fits(self, port: Json) -> bool:
        if self.port:
            return bool(port["id"] == self.port)
        addresses = port["fixed_ips"]
        mac = self.port_fields.get("mac_address") or port["mac_address"]
        return (
            self.network in (None, port["network_id"])
            and mac.lower() == port["mac_address"].lower()
            and (not self.address or any(self.address.items() <= a.items() for a in addresses))
            and (not self.port_fields or ("fixed_ips" in self.port_fields) != bool(addresses))
        )


def allocation(properties: Properties) -> str | None:
    """`auto` or `none`, where the server names no networks."""
    networks = properties.get("networks")
    return (networks[0].get("allocate_network") or None) if networks else "auto"


def port_claims(entry: Properties) -> set[tuple[Value, ...]]:
    extra, network = entry.get("port_extra_properties"), entry.get("network") or entry.get("subnet")
    mac = extra.get("mac_address") if isinstance(extra, dict) else None
    return claims_of(
        ("server port", entry.get("port") or None),
        ("address", network, entry.get("fixed_ip") or None),
        ("MAC address", network, mac or None),
    )


def floating_claims(entry: Properties) -> set[tuple[Value, ...]]:
    return claims_of(("association", entry.get("floating_ip") or None))


async def wanted_nics(cloud: Cloud, properties: Properties) -> list[Nic]:
    if how := allocation(properties):
        return [Nic(0)] if how == "auto" else []
    return [await nic_for(cloud, *numbered) for numbered in enumerate(properties["networks"])]


async def nic_for(cloud: Cloud, index: int, entry: Properties) -> Nic:
    async def id_of(key: str, kind: str) -> str | None:
        return await resolve(cloud, kind, entry[key]) if entry.get(key) else None

    floating_ip, tag = await id_of("floating_ip", "neutron.floatingip"), entry.get("tag") or None
    if port := await id_of("port", "neutron.port"):
        return Nic(index, port, floating_ip=floating_ip, tag=tag)
    network, subnet_id = await id_of("network", "neutron.network"), None
    if entry.get("subnet"):
        subnet = await look_up(cloud, "neutron.subnet", entry["subnet"])
        if network not in (None, subnet["network_id"]):
            raise ResourceError(f"networks[{index}]: the subnet is not in the network")
        network, subnet_id = subnet["network_id"], subnet["id"]
    if network is None:
        raise ResourceError(f"networks[{index}] names no network, subnet or port")
    fixed_ip = _canonical(index, entry["fixed_ip"]) if entry.get("fixed_ip") else None
    fields = await _port_fields(cloud, entry.get("port_extra_properties") or {})
    return Nic(index, None, network, subnet_id, fixed_ip, floating_ip, tag, fields)


def _canonical(index: int, text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise ResourceError(f"networks[{index}].fixed_ip is not an IP address") from None


async def _port_fields(cloud: Cloud, extra: Properties) -> Json:
    fields = {key: value for key, value in without_nulls(extra).items() if value != ""}
    if fields.pop("no_fixed_ips", False):
        fields["fixed_ips"] = []
    if policy := fields.pop("qos_policy", None):
        fields["qos_policy_id"] = await resolve(cloud, "neutron.qos_policy", policy)
    specs: Json = fields.pop("value_specs", {})
    return specs | fields


def pair_up(
    nics: Iterable[Nic],
    ports: Iterable[Json],
    own: Set[str],
    given: Set[str] = frozenset(),
    tags: Mapping[str, str | None] | None = None,
) -> dict[Nic, Json]:
    """A port for each entry that has one. A port once `given` by id answers no other entry."""
    free, pairs = list(ports), {}
    for nic in sorted(nics, key=_vagueness):
        for port in free:
            if (
                nic.fits(port)
                and (nic.port or port["id"] not in given)
                and (not nic.port_fields or port["id"] in own)
                and (tags or {}).get(port["id"], nic.tag) == nic.tag
            ):
                pairs[nic] = port
                free.remove(port)
                break
    return pairs


def _vagueness(nic: Nic) -> list[bool]:
    mac = nic.port_fields.get("mac_address")
    return [not asked for asked in (nic.port, nic.fixed_ip, mac, nic.port_fields, nic.subnet)]
