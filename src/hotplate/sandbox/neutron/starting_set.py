"""The networks that are there from the start, as in the lab, and stand-ins for other clouds'."""

from __future__ import annotations

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.api import service
from hotplate.sandbox.neutron.networks import Networks
from hotplate.sandbox.neutron.routers import Routers
from hotplate.sandbox.neutron.security import SecurityGroups
from hotplate.sandbox.neutron.subnets import Subnets
from hotplate.sandbox.neutron.tables import NETWORK, SECURITY_GROUP, SUBNET
from hotplate.sandbox.routing import Call

_STAND_IN = {"_stand_in": True}


def _network(call: Call, name: str, cidr: str, network: Json, subnet: Json) -> Json:
    made = Networks().make(call, {"name": name, **network})
    fields = {"name": f"{name}-subnet"[:255], "network_id": made["id"], "cidr": cidr}
    return Subnets().make(call, {**fields, "ip_version": 4, **subnet})


@service.seed_cloud
def public_network(call: Call) -> None:
    foreign = {"_public": True, "project_id": "admin"}
    network = {**foreign, "router:external": True, "mtu": 1500}
    _network(call, "public", "198.18.0.0/16", network, {**foreign, "enable_dhcp": False})


@service.seed_project
def private_network(call: Call) -> None:
    SecurityGroups().make(call, {"name": "default", "description": "Default security group"})
    subnet = _network(call, "private", "10.0.0.0/16", {}, {})
    public = call.find(NETWORK, {"name": "public"})[0]
    router = _router(call, public, {"name": "router1", "_given": True})
    path = f"/routers/{router['id']}/add_router_interface"
    call.ask("network", "PUT", path, {"subnet_id": subnet["id"]})


def _router(call: Call, outside: Json, fields: Json) -> Json:
    return Routers().make(call, {**fields, "external_gateway_info": {"network_id": outside["id"]}})


def _unused_range(call: Call) -> str:
    """Part of the shared address space, which templates keep clear of."""
    count = call.db.execute("SELECT count(*) FROM objects WHERE kind = 'subnet' AND origin = 2")
    return f"100.{64 + count.fetchone()[0] % 64}.0.0/16"


@service.stand_in("neutron.network", NETWORK)
def _foreign_network(call: Call, id: str, name: str) -> None:
    network = {"id": id, "router:external": True, **_STAND_IN}
    _network(call, name, _unused_range(call), network, _STAND_IN)


@service.stand_in("neutron.subnet", SUBNET)
def _foreign_subnet(call: Call, id: str, name: str) -> None:
    subnet = {"id": id, "name": name, **_STAND_IN}
    _network(call, f"{name}-network"[:255], _unused_range(call), _STAND_IN, subnet)


@service.stand_in("neutron.security_group", SECURITY_GROUP)
def _foreign_security_group(call: Call, id: str, name: str) -> None:
    SecurityGroups().make(call, {"id": id, "name": name})
