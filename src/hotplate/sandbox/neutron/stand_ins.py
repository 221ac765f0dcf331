"""Stand-ins for the objects that only some other cloud's Neutron has."""

from __future__ import annotations

from ipaddress import ip_address

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron import tables
from hotplate.sandbox.neutron.api import service
from hotplate.sandbox.neutron.floating import ANY_OUTSIDE, FloatingIps
from hotplate.sandbox.neutron.policies import QosPolicies
from hotplate.sandbox.neutron.ports import Ports
from hotplate.sandbox.neutron.security import SecurityGroups
from hotplate.sandbox.neutron.starting_set import make_network, make_router
from hotplate.sandbox.neutron.subnets import AddressScopes, SubnetPools
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal

_STAND_IN = {"_stand_in": True}


def _unused_range(call: Call) -> str:
    """Part of the shared address space, which templates keep clear of."""
    count = call.db.execute("SELECT count(*) FROM objects WHERE kind = 'subnet' AND origin = 2")
    return f"100.{64 + count.fetchone()[0] % 64}.0.0/16"


def _subnet_for(call: Call, name: str, fields: Json) -> Json:
    network = f"{name}-network"[:255]
    return make_network(call, network, _unused_range(call), _STAND_IN, fields | _STAND_IN)


@service.stand_in("neutron.network", tables.NETWORK)
def _network(call: Call, id: str, name: str) -> None:
    network = {"id": id, "router:external": True, **_STAND_IN}
    make_network(call, name, _unused_range(call), network, _STAND_IN)


@service.stand_in("neutron.subnet", tables.SUBNET)
def _subnet(call: Call, id: str, name: str) -> None:
    _subnet_for(call, name, {"id": id, "name": name})


@service.stand_in("neutron.port", tables.PORT)
def _port(call: Call, id: str, name: str) -> None:
    network_id = _subnet_for(call, name, {})["network_id"]
    Ports().make(call, {"id": id, "name": name, "network_id": network_id})


@service.stand_in("neutron.router", tables.ROUTER)
def _router(call: Call, id: str, name: str) -> None:
    make_router(call, {"id": id, "name": name, **_STAND_IN})


@service.stand_in("neutron.floatingip", tables.FLOATING_IP)
def _floating_ip(call: Call, id: str, name: str) -> None:
    fields = {"id": id, "floating_network_id": call.stand_in("neutron.network", ANY_OUTSIDE)}
    if name != id:
        try:
            fields["floating_ip_address"] = str(ip_address(name))
        except ValueError:
            raise Refusal(404, f"Floating IP {name} could not be found.") from None
    FloatingIps().make(call, fields)


@service.stand_in("neutron.security_group", tables.SECURITY_GROUP)
def _security_group(call: Call, id: str, name: str) -> None:
    SecurityGroups().make(call, {"id": id, "name": name})


@service.stand_in("neutron.qos_policy", tables.QOS_POLICY)
def _qos_policy(call: Call, id: str, name: str) -> None:
    QosPolicies().make(call, {"id": id, "name": name})


@service.stand_in("neutron.address_scope", tables.ADDRESS_SCOPE)
def _address_scope(call: Call, id: str, name: str) -> None:
    AddressScopes().make(call, {"id": id, "name": name, "ip_version": 4})


@service.stand_in("neutron.subnetpool", tables.SUBNET_POOL)
def _subnet_pool(call: Call, id: str, name: str) -> None:
    fields = {"id": id, "name": name, "prefixes": ["172.16.0.0/12"], "default_prefixlen": 24}
    SubnetPools().make(call, fields | _STAND_IN)
