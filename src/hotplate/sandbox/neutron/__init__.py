"""Neutron, as the lab runs it. Importing a module adds its routes to `service`."""

from hotplate.sandbox.neutron import (
    floating,
    networks,
    policies,
    ports,
    routers,
    security,
    starting_set,
    subnets,
    trunks,
)
from hotplate.sandbox.neutron.api import service

__all__ = [
    "floating",
    "networks",
    "policies",
    "ports",
    "routers",
    "security",
    "service",
    "starting_set",
    "subnets",
    "trunks",
]
