"""Which resource types a caller is offered."""

from __future__ import annotations

import asyncio
from fnmatch import fnmatchcase

from hotplate.app import PreparedOperation
from hotplate.catalog import ResourceType, resource_type, type_names
from hotplate.cloud.transport import NoSuchService, Transport
from hotplate.plan.stack_state import is_deployable
from hotplate.server.api.call import Call
from hotplate.server.api.errors import ApiError
from hotplate.server.api.routing import Role

# As in Heat's default policy. The services refuse these themselves, but only halfway through.
_FOR_ADMINS = (
    "OS::Blazar::Host",
    "OS::Cinder::*VolumeType",
    "OS::Cinder::QoS*",
    "OS::Keystone::*",
    "OS::Manila::ShareType",
    "OS::Neutron::ProviderNet",
    "OS::Neutron::QoS*",
    "OS::Neutron::Segment",
    "OS::Nova::Flavor",
    "OS::Nova::HostAggregate",
    "OS::Octavia::AvailabilityZone*",
    "OS::Octavia::Flavor*",
    "OS::*::Quota",
)
_SERVICE_TYPES = {
    "aodh": "alarming",
    "barbican": "key-manager",
    "cinder": "block-storage",
    "designate": "dns",
    "glance": "image",
    "keystone": "identity",
    "manila": "shared-file-system",
    "neutron": "network",
    "nova": "compute",
    "octavia": "load-balancer",
    "swift": "object-store",
}


def may_use(call: Call, type_name: str) -> bool:
    if Role.ADMIN.value in call.caller.roles or type_name in call.config.types_for_members:
        return True
    return not any(fnmatchcase(type_name, pattern) for pattern in _FOR_ADMINS)


def require_use(call: Call, type_name: str) -> None:
    if not may_use(call, type_name):
        raise ApiError(403, "Forbidden", f"You are not authorized to use {type_name}.")


def enforce_type_policy(call: Call, prepared: PreparedOperation) -> PreparedOperation:
    for type_name in sorted({each.canonical_type for each in prepared.plan.changes}):
        require_use(call, type_name)
    return prepared


def offered(call: Call) -> list[ResourceType]:
    """The types that this caller can deploy on this cloud."""
    absent = asyncio.run(_absent_services(call.service.transport(call.caller)))
    kinds = (resource_type(name) for name in type_names() if may_use(call, name))
    return [
        kind
        for kind in kinds
        if kind and kind.support.status != "HIDDEN" and kind.service not in absent
        if is_deployable(kind.name)
    ]


async def _absent_services(transport: Transport) -> set[str]:
    absent = set()
    for name, service in _SERVICE_TYPES.items():
        try:
            await transport.endpoint(service)
        except NoSuchService:
            absent.add(name)
    return absent
