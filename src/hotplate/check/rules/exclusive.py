"""One thing that only one resource can have, given to several."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource
from hotplate.check.topology import INTERFACE, PORT, SERVER, SUBNET, network_key, network_of, plugs
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import Value
from hotplate.tree.definition import Path


class _Claim(NamedTuple):
    owner: Resource
    path: Path
    noun: str
    value: Value
    within: Hashable = ""  # the network on which it must be unique
    fails: bool = True  # if not, the last resource to ask for it takes it from the others


def check(model: CheckModel) -> Iterator[Diagnostic]:
    first: dict[Hashable, _Claim] = {}
    for claim in _claims(model):
        identity = model.identity(claim.value)
        if identity is None or claim.within is None:
            continue
        key = (claim.noun, identity, claim.within, claim.owner.branch)
        if (rival := first.setdefault(key, claim)) is not claim:
            yield _shared(model, claim, rival)
        elif claim.noun in ("port", "volume") and (group := _growing_around(model, claim)):
            found = _shared(model, claim, claim._replace(owner=group))
            if round(claim.owner.copies / group.copies) < 2:
                yield found.as_warning()


def _growing_around(model: CheckModel, claim: _Claim) -> Resource | None:
    """A scaling group of one, whose next member would be given the same thing."""
    source, holder = model.origin(claim.value), claim.owner.node.scope.owner
    while source and holder and not holder.address.contains(source.node.address):
        group = model.resources[holder.address]
        if isinstance(most := group.properties.get("max_size"), int) and most > 1 and group.type:
            return group if group.copies else None
        holder = holder.scope.owner
    return None


def _shared(model: CheckModel, claim: _Claim, rival: _Claim) -> Diagnostic:
    owner, source = claim.owner, model.origin(claim.value)
    name = source.label if source else owner.shown(claim.value, claim.path[0])
    advice = "Give each its own."
    if rival.owner.node is owner.node:
        whom = f"twice to {owner.label}"
    elif rival.owner.node.author is owner.node.author or rival.owner.node.target.group:
        whom = f"to every copy of {owner.label}"
        advice = "Make it in the member's own template, or vary it with %index%."
    else:
        whom = f"to both {rival.owner.label} and {owner.label}"
    message = f"the {claim.noun} {name} is given {whom}, and only one can have it"
    report = owner.error if claim.fails else owner.warning
    return report("shared-exclusive", message, claim.path, advice)


def _each(
    model: CheckModel, type_name: str, name: str, noun: str, fails: bool = True
) -> Iterator[_Claim]:
    for owner in model.of_type(type_name):
        yield _Claim(owner, (name,), noun, owner.properties.get(name), fails=fails)


def _claims(model: CheckModel) -> Iterator[_Claim]:
    for server in model.of_type(SERVER):
        for index, wish in maps_in(server.properties.get("networks")):
            yield _Claim(server, ("networks", index, "port"), "port", wish.get("port"))
            path = ("networks", index, "floating_ip")
            yield _Claim(server, path, "floating IP", wish.get("floating_ip"), fails=False)
    yield from _gateways(model)
    for plug in plugs(model):
        network = network_key(model, plug) or model.identity(plug.subnet)
        yield _Claim(plug.owner, plug.address_path, "address", plug.address, network)
    for port in model.of_type(PORT):
        network = model.identity(port.properties.get("network"))
        mac = port.properties.get("mac_address")
        yield _Claim(port, ("mac_address",), "MAC address", mac, network)
    yield from (claim for claim in _volumes(model) if _attaches_once(model, claim.value))
    yield from _each(model, INTERFACE, "port", "port")
    yield from _each(model, INTERFACE, "subnet", "gateway of the subnet")
    yield from _each(model, "OS::Nova::KeyPair", "name", "key pair's name")
    yield from _each(model, "OS::Neutron::FloatingIP", "floating_ip_address", "floating address")
    yield from _each(
        model, "OS::Neutron::FloatingIPAssociation", "floatingip_id", "floating IP", False
    )
    for floating in model.of_type("OS::Neutron::FloatingIP"):
        properties = floating.properties
        if "fixed_ip_address" not in properties:
            network = model.identity(properties["floating_network"])
            yield _Claim(floating, ("port_id",), "port", properties.get("port_id"), network)
    yield from _balancer_parts(model)


def _balancer_parts(model: CheckModel) -> Iterator[_Claim]:
    yield from _each(model, "OS::Octavia::Pool", "listener", "listener")
    yield from _each(model, "OS::Octavia::HealthMonitor", "pool", "pool")
    for member in model.of_type("OS::Octavia::PoolMember"):
        address, port = member.properties["address"], member.properties["protocol_port"]
        if (pool_key := model.identity(member.properties["pool"])) and isinstance(port, int):
            yield _Claim(member, ("address",), "member address", address, (pool_key, port))
    for listener in model.of_type("OS::Octavia::Listener"):
        properties = listener.properties
        if isinstance(number := properties["protocol_port"], int):
            balancer = model.identity(properties.get("loadbalancer"))
            transport = properties["protocol"] if properties["protocol"] in ("UDP", "SCTP") else ""
            within = balancer and isinstance(properties["protocol"], str) and (balancer, transport)
            yield _Claim(listener, ("protocol_port",), "port number", str(number), within or None)


def _gateways(model: CheckModel) -> Iterator[_Claim]:
    """The claims of routers, each of which takes the address of its subnet's gateway."""
    attached = set()
    for interface in model.of_type(INTERFACE):
        subnet = model.origin(interface.properties.get("subnet"), SUBNET)
        if subnet is None or subnet.node in attached:
            continue
        if cidr := network_of(subnet.properties.get("cidr")):
            attached.add(subnet.node)
            gateway = subnet.properties.get("gateway_ip", str(cidr[min(1, cidr.num_addresses - 1)]))
            network = model.identity(subnet.properties["network"])
            if not subnet.is_secret:
                yield _Claim(interface, ("subnet",), "address", gateway, network)


def _volumes(model: CheckModel) -> Iterator[_Claim]:
    for attachment in model.of_type("OS::Cinder::VolumeAttachment"):
        yield _Claim(attachment, ("volume_id",), "volume", attachment.properties["volume_id"])
    for server in model.of_type(SERVER):
        for name in ("block_device_mapping", "block_device_mapping_v2"):
            for index, disk in maps_in(server.properties.get(name)):
                yield _Claim(server, (name, index, "volume_id"), "volume", disk.get("volume_id"))


def _attaches_once(model: CheckModel, value: Value) -> bool:
    """Whether a volume takes one attachment only. Any volume type may allow several."""
    volume = model.origin(value, "OS::Cinder::Volume")
    return volume is not None and not any(
        map(volume.properties.get, ("volume_type", "multiattach"))
    )
