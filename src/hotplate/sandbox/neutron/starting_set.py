"""The networks that are there from the start, as in the lab."""

from __future__ import annotations

from hotplate.cloud.transport import Json
from hotplate.sandbox.neutron.api import service
from hotplate.sandbox.neutron.networks import Networks
from hotplate.sandbox.neutron.routers import Routers
from hotplate.sandbox.neutron.security import SecurityGroups
from hotplate.sandbox.neutron.subnets import Subnets
from hotplate.sandbox.neutron.tables import NETWORK
from hotplate.sandbox.routing import Call


def make_network(call: Call, name: str, cidr: str, network: Json, subnet: Json) -> Json:
    """Make a network with one subnet, and return the subnet."""
    made = Networks().make(call, {"name": name, **network})
    fields = {"name": f"{name}-subnet"[:255], "network_id": made["id"], "cidr": cidr}
    return Subnets().make(call, {**fields, "ip_version": 4, **subnet})


@service.seed_cloud
def public_network(call: Call) -> None:
    foreign = {"_public": True, "project_id": "admin"}
    network = {**foreign, "router:external": True, "mtu": 1500}
    make_network(call, "public", "198.18.0.0/16", network, {**foreign, "enable_dhcp": False})


@service.seed_project
def private_network(call: Call) -> None:
    SecurityGroups().make(call, {"name": "default", "description": "Default security group"})
    subnet = make_network(call, "private", "10.0.0.0/16", {}, {})
    router = make_router(call, {"name": "router1", "_given": True})
    path = f"/routers/{router['id']}/add_router_interface"
    call.ask("network", "PUT", path, {"subnet_id": subnet["id"]})


def make_router(call: Call, fields: Json) -> Json:
    """A router with its gateway on the public network."""
    public = call.find(NETWORK, {"name": "public"})[0]
    return Routers().make(call, {**fields, "external_gateway_info": {"network_id": public["id"]}})
