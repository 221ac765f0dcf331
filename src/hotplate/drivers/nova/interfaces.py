"""Gives a server the ports and floating IPs that its `networks` ask for, from any state.

Its `driver_data` has `makes_ports` (it may own ports, which carry its token), `ports` (own ports
that do not), `given_ports` (those that the template named) and `floating_ips` (each with the port
that it went to).
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from ipaddress import ip_address

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json, NotFound
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.compute import HOST_PATIENCE, SERVERS, after_task, in_turn
from hotplate.drivers.lookup import KINDS, NoSuchObject, look_up, resolve
from hotplate.drivers.neutron import addresses
from hotplate.drivers.neutron.floating import port_claim
from hotplate.drivers.reasons import novas_reason
from hotplate.drivers.requirements import NIC_TAGS
from hotplate.drivers.rest import agrees, claims_of, marker, without_nulls
from hotplate.language.values import Properties, Value

PORTS = KINDS["neutron.port"].collection
FLOATING_IPS = KINDS["neutron.floatingip"].collection

# What an own port goes back to once `port_extra_properties` no longer says otherwise.
_PLAIN_PORT: Json = {"admin_state_up": True, "allowed_address_pairs": [], "qos_policy_id": None}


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
    fixed_ips: list[Json] | None = None  # for a new port, to keep it off an outgoing subnet

    @property
    def needs_own_port(self) -> bool:
        """Whether the driver must make the port, because Nova cannot make such a one."""
        return not self.port and bool(self.subnet or self.port_fields or self.fixed_ips)

    @property
    def address(self) -> Json:
        return dict(without_nulls({"subnet_id": self.subnet, "ip_address": self.fixed_ip}))

    def fits(self, port: Json) -> bool:
        if self.port:
            return bool(port["id"] == self.port)
        ips = port["fixed_ips"]
        mac = self.port_fields.get("mac_address") or port["mac_address"]
        return (
            self.network in (None, port["network_id"])
            and mac.lower() == port["mac_address"].lower()
            and (not self.address or any(self.address.items() <= a.items() for a in ips))
            and (not self.port_fields or ("fixed_ips" in self.port_fields) != bool(ips))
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
    if not entry.get("floating_ip"):
        return set()
    return claims_of(("association", entry["floating_ip"]), port_claim(entry.get("port")))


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


class Interfaces:
    """The network side of one server."""

    def __init__(self, resource: Resource) -> None:
        self.resource = resource
        self.cloud = resource.host.cloud
        self.driver_data = resource.driver_data

    # The life of the server.

    async def prepare(self) -> None:
        self._expect(await self._wanted())
        await self.security_groups()

    async def adopt(self) -> None:
        self._expect(await self._wanted())
        own_name = re.escape(self.resource.address.name) + r"-port-\d+"
        self.driver_data["ports"] = [
            port["id"]
            for port in await self.attached()
            if re.fullmatch(own_name, port["name"]) and port["id"] not in self._given
        ]

    async def for_boot(self) -> str | list[Json]:
        """Make what must exist before the server does, and give Nova's `networks` field."""
        if how := allocation(self.resource.properties):
            return how
        wanted, own = await self._wanted(), await self._own()
        pairs = pair_up((nic for nic in wanted if nic.needs_own_port), own, _ids(own))
        port_ids = {nic: await self._port_for(nic, pairs.get(nic)) for nic in wanted}
        await self._point_floating_ips(port_ids)
        return [
            without_nulls(
                {"port": port, "tag": nic.tag}
                if port
                else {"uuid": nic.network, "fixed_ip": nic.fixed_ip, "tag": nic.tag}
            )
            for nic, port in port_ids.items()
        ]

    async def converge(self) -> None:
        wanted, before = await self._wanted(), self._given
        self._expect(wanted, before)
        await self.resource.host.save(self.resource)
        attached, own = await self.attached(), await self._own()
        spare = [port for port in own if port["id"] not in _ids(attached)]
        pairs = pair_up(wanted, attached + spare, _ids(own), self._given, await self._tags())
        kept = _ids(pairs.values())
        await self._remove([port for port in attached + spare if port["id"] not in kept], _ids(own))
        port_ids: dict[Nic, str | None] = {}
        for nic in wanted:
            port = pairs.get(nic)
            if port and port["id"] in _ids(own):
                fields = _PLAIN_PORT | nic.port_fields
                await self._set(port, fields | await self._port_security(nic, port))
            if port and not nic.port:
                await self._leave_outgoing_subnets(nic, port)
            if port and port in attached:
                port_ids[nic] = port["id"]
            else:
                port_ids[nic] = await self._attach(nic, await self._port_for(nic, port))
        await self._point_floating_ips(port_ids)
        self._expect(wanted)
        await self.set_security_groups()
        await self._until_nova_has_the_addresses()

    async def _until_nova_has_the_addresses(self) -> None:
        """Attributes come from Nova, which hears of a port's new address a moment later."""
        id = str(self.resource.id)
        held = {ip["ip_address"] for port in await self.attached() for ip in port["fixed_ips"]}

        def is_current(server: Json) -> bool:
            listed = (each for ips in server["addresses"].values() for each in ips)
            return held >= {ip["addr"] for ip in listed if ip.get("OS-EXT-IPS:type") == "fixed"}

        if (server := await self.cloud.fetch(SERVERS, id)) and not is_current(server):
            await self.cloud.watch(
                SERVERS, id, is_current, "to show its new address", HOST_PATIENCE
            )

    async def release(self, claims: Set[tuple[Value, ...]]) -> None:
        claimed = []
        for index, entry in enumerate(self.resource.properties.get("networks") or ()):
            if floating_claims(entry) & claims:
                with suppress(NoSuchObject):
                    id = await resolve(self.cloud, "neutron.floatingip", entry["floating_ip"])
                    await self._let_go_of([id])
            if port_claims(entry) & claims:
                with suppress(NoSuchObject):  # it was released and deleted before a crash
                    claimed.append(await nic_for(self.cloud, index, entry))
        if claimed:
            own = await self._own()
            ports = await self.attached() + own
            await self._remove(pair_up(claimed, ports, _ids(own)).values(), _ids(own))

    async def let_go_of_floating_ips(self) -> None:
        await self._let_go_of(list(self.driver_data.get("floating_ips", ())))

    async def delete(self) -> None:
        await self.let_go_of_floating_ips()
        for port in await self._own():
            await self.cloud.delete("network", PORTS.path_to(port["id"]))

    def expect_drift(self) -> None:
        """Announce the search that `drift` starts with."""
        if allocation(self.resource.properties) != "auto":
            self.cloud.expect_search(PORTS, "device_id", str(self.resource.id))

    async def drift(self) -> list[Json] | None:
        """The server's interfaces as `networks` would list them, unless they are as it does."""
        if allocation(self.resource.properties) == "auto":
            return None
        attached = await self.attached()
        with suppress(ResourceError):  # something that it names is gone
            wanted = await self._wanted()
            pairs = pair_up(wanted, attached, _ids(await self._own()), self._given)
            holding = [await self._holds(nic, port) for nic, port in pairs.items()]
            if len(wanted) == len(attached) == sum(holding):
                return None
        return [
            {"port": port["id"], "network": port["network_id"]}
            | {"fixed_ip": (port["fixed_ips"] or [{}])[0].get("ip_address")}
            for port in attached
        ]

    async def _holds(self, nic: Nic, port: Json) -> bool:
        if not agrees({key: nic.port_fields.get(key) for key in port}, port):
            return False
        floating = nic.floating_ip and await self.cloud.fetch(FLOATING_IPS, nic.floating_ip)
        return not floating or bool(floating["port_id"] == port["id"])

    # Ports.

    async def _wanted(self) -> list[Nic]:
        nics = await wanted_nics(self.cloud, self.resource.properties)
        for place, nic in enumerate(nics):
            if nic.network and not nic.address:
                fixed_ips = await addresses.for_new_port(self.resource.host, nic.network)
                nics[place] = replace(nic, fixed_ips=fixed_ips)
        return nics

    async def _leave_outgoing_subnets(self, nic: Nic, port: Json) -> None:
        host = self.resource.host
        outgoing = addresses.outgoing_subnets(host)
        if not (lost := [ip for ip in port["fixed_ips"] if ip["subnet_id"] in outgoing]):
            return
        if nic.floating_ip and any(":" not in ip["ip_address"] for ip in lost):
            await self._let_go_of([nic.floating_ip])
        fields = {"fixed_ips": await addresses.for_existing_port(host, port)}
        await self.cloud.put("network", PORTS.path_to(port["id"]), PORTS.wrap(fields))

    async def _port_security(self, nic: Nic, port: Json) -> Json:
        """The fields that turn an own port's security on or off, if it is to change."""
        was_secured = port.get("port_security_enabled", True)
        secured = nic.port_fields.get("port_security_enabled", was_secured or None)
        if secured is None:
            network = await look_up(self.cloud, "neutron.network", port["network_id"])
            secured = network.get("port_security_enabled", True)
        if secured == was_secured:
            return {}
        groups = await self.security_groups() if secured else []
        if secured and not groups:
            groups = [await resolve(self.cloud, "neutron.security_group", "default")]
        return {"port_security_enabled": secured, "security_groups": groups}

    @property
    def _given(self) -> set[str]:
        return set(self.driver_data.get("given_ports", ()))

    def _expect(self, wanted: list[Nic], also_given: Set[str] = frozenset()) -> None:
        self.driver_data["given_ports"] = sorted(
            {nic.port for nic in wanted if nic.port} | also_given
        )
        if any(nic.needs_own_port for nic in wanted):
            self.driver_data["makes_ports"] = True
        if any(nic.tag for nic in wanted):
            self.driver_data["tags_nics"] = True

    async def attached(self) -> list[Json]:
        return await self.cloud.search_by(PORTS, "device_id", str(self.resource.id))

    async def _own(self) -> list[Json]:
        found: dict[str, Json] = {}
        if self.driver_data.get("makes_ports"):
            token = marker(self.resource)
            listed = await self.cloud.search_by(PORTS, "description", token)
            found = {port["id"]: port for port in listed if port.get("description") == token}
        for id in self.driver_data.get("ports", ()):
            if id not in found and (port := await self.cloud.fetch(PORTS, id)):
                found[id] = port
        return list(found.values())

    async def _port_for(self, nic: Nic, existing: Json | None) -> str | None:
        """The port to plug in, or None to leave its making to Nova."""
        if existing is None and not nic.needs_own_port:
            return nic.port
        port = existing or await self._make_port(nic)
        if "description" in nic.port_fields:
            await self._set(port, {"description": nic.port_fields["description"]})
        return str(port["id"])

    async def _make_port(self, nic: Nic) -> Json:
        if not self.driver_data.get("makes_ports"):  # a subnet has become outgoing since `prepare`
            self.driver_data["makes_ports"] = True
            await self.resource.host.save(self.resource)
        fields = {
            "name": f"{self.resource.address.name}-port-{nic.index}",
            "network_id": nic.network,
            "fixed_ips": [nic.address] if nic.address else nic.fixed_ips,
            "security_groups": await self.security_groups() or None,
        }
        body = without_nulls(fields) | nic.port_fields | {"description": marker(self.resource)}
        return PORTS.unwrap(await self.cloud.post("network", PORTS.path, PORTS.wrap(body)))

    async def _set(self, port: Json, fields: Json) -> None:
        changes = {k: v for k, v in fields.items() if k in port and not agrees(v, port[k])}
        if "description" in changes:  # it takes the token's place
            self.driver_data["ports"] = [*self.driver_data.get("ports", ()), port["id"]]
            await self.resource.host.save(self.resource)
        if changes:
            await self.cloud.put("network", PORTS.path_to(port["id"]), PORTS.wrap(changes))

    async def security_groups(self) -> list[str]:
        names = filter(None, self.resource.properties.get("security_groups") or ())
        ids = [await resolve(self.cloud, "neutron.security_group", str(name)) for name in names]
        return list(dict.fromkeys(ids))

    async def set_security_groups(self) -> None:
        if groups := await self.security_groups():
            for port in await self.attached():
                if port["id"] not in self._given and port.get("port_security_enabled", True):
                    await self._set(port, {"security_groups": groups})

    # Plugging in and out.

    def _path(self, *rest: str) -> str:
        return SERVERS.path_to(str(self.resource.id), "os-interface", *rest)

    async def _tags(self) -> dict[str, str | None]:
        if not self.driver_data.get("tags_nics"):
            return {}
        body = await self.cloud.get("compute", self._path(), microversion=NIC_TAGS.version)
        listed = body["interfaceAttachments"]
        return {each["port_id"]: each["tag"] for each in listed if "tag" in each}

    async def _attach(self, nic: Nic, port_id: str | None) -> str:
        fields: Json = {"port_id": port_id, "tag": nic.tag}
        if port_id is None:
            fields |= {"net_id": nic.network, "fixed_ips": [nic.address] if nic.address else None}
        body = {"interfaceAttachment": without_nulls(fields)}
        reply = await in_turn(
            self.cloud,
            str(self.resource.id),
            lambda: self.cloud.post(
                "compute", self._path(), body, microversion=SERVERS.microversion
            ),
        )
        return str(reply["interfaceAttachment"]["port_id"])

    async def _remove(self, ports: Iterable[Json], own: Set[str]) -> None:
        for port in ports:
            if port["device_id"] == self.resource.id:
                await self._detach(port)
            if port["id"] in own:
                await self.cloud.delete("network", PORTS.path_to(port["id"]))

    async def _detach(self, port: Json) -> None:
        server_id, path = str(self.resource.id), self._path(port["id"])
        if not await in_turn(self.cloud, server_id, lambda: self.cloud.delete("compute", path)):
            return

        def is_free(now: Json) -> bool:
            return bool(now["device_id"] != server_id)

        def has_forgotten(server: Json) -> bool:
            return port["mac_address"] not in _macs(server)

        action = "detach_interface"
        left = await after_task(self.cloud, server_id, action, PORTS, port["id"], is_free)
        if left is not None and not is_free(left):
            raise ResourceError(
                f"Port {port['id']} did not detach from server {server_id}"
                + await novas_reason(self.cloud, server_id, action),
                "The guest must let go of the interface. Stop the server, and try again.",
            )
        # Until Nova has forgotten the port, deleting this server would unbind it from the next.
        goal = f"to forget port {port['id']}"
        await self.cloud.watch_gone(SERVERS, server_id, has_forgotten, goal, HOST_PATIENCE)

    # Floating IPs.

    async def _point_floating_ips(self, port_ids: dict[Nic, str | None]) -> None:
        wanted = {nic.floating_ip: nic for nic in port_ids if nic.floating_ip}
        await self._let_go_of(self.driver_data.get("floating_ips", {}).keys() - wanted.keys())
        if not wanted:
            return
        self.driver_data["floating_ips"] = {id: port_ids[nic] for id, nic in wanted.items()}
        await self.resource.host.save(self.resource)
        for id, nic in wanted.items():
            fields = without_nulls({"port_id": port_ids[nic], "fixed_ip_address": nic.fixed_ip})
            await self.cloud.put("network", FLOATING_IPS.path_to(id), FLOATING_IPS.wrap(fields))

    async def _let_go_of(self, ids: Iterable[str]) -> None:
        held = self.driver_data.get("floating_ips", {})
        for id in held.keys() & set(ids):
            floating = await self.cloud.fetch(FLOATING_IPS, id)
            if floating and floating["port_id"] == held[id]:
                with suppress(NotFound):
                    free = FLOATING_IPS.wrap({"port_id": None})
                    await self.cloud.put("network", FLOATING_IPS.path_to(id), free)
            del held[id]
            await self.resource.host.save(self.resource)


def _ids(ports: Iterable[Json]) -> set[str]:
    return {port["id"] for port in ports}


def _macs(server: Json) -> set[str]:
    ips = (each for listed in server["addresses"].values() for each in listed)
    return {ip.get("OS-EXT-IPS-MAC:mac_addr") for ip in ips}
