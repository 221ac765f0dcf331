"""VPNaaS: a router's VPN service, its IPsec connections to other sites, and their policies."""

from __future__ import annotations

from collections.abc import Set
from typing import ClassVar

from hotplate.cloud.transport import Collection, Conflict, Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.neutron.common import BUILT, NeutronDriver
from hotplate.drivers.rest import Field
from hotplate.language.values import Properties

_DESCRIPTION = {"description": Field(empty="")}


def _collection(path: str, singular: str) -> Collection:
    return Collection("network", f"/vpn/{path}", singular, path.replace("-", "_"))


class _Policy(NeutronDriver):
    """The algorithms and the lifetime of the keys, for one phase of a connection."""

    fields: ClassVar = {
        **_DESCRIPTION,
        "lifetime": Field(empty={"units": "seconds", "value": 3600}),
    }

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        body = await super().update_body(resource, previous, changed)
        if "auth_algorithm" in body and body["auth_algorithm"] is None:  # back to the cloud's own
            has_dropped_sha1 = await resource.host.cloud.has_extension("vpn-no-sha1-3des")
            body["auth_algorithm"] = "sha256" if has_dropped_sha1 else "sha1"
        return body

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        try:
            await super().update(resource, previous, changed)
        except Conflict as error:
            advice = f"Give `--replace {resource.address}` to make it and its connections anew."
            raise ResourceError(error.message, advice) from error


class IkePolicy(_Policy, type="OS::Neutron::IKEPolicy"):
    collection = _collection("ikepolicies", "ikepolicy")


class IpsecPolicy(_Policy, type="OS::Neutron::IPsecPolicy"):
    collection = _collection("ipsecpolicies", "ipsecpolicy")


class VpnService(NeutronDriver, type="OS::Neutron::VPNService"):
    """A VPN service. It stays PENDING_CREATE until it has a connection."""

    collection = _collection("vpnservices", "vpnservice")
    fields: ClassVar = {
        **_DESCRIPTION,
        "router": Field("router_id", "neutron.router"),
        "subnet": Field("subnet_id", "neutron.subnet"),
    }
    ready = BUILT | {"PENDING_CREATE"}
    filled_in_later = frozenset({"show", "status"})
    # Neutron updates no pending service, so a token could never be taken off its description.
    description_field = None
    natural_key = ("name", "description", "router_id", "subnet_id")
    key_filters = ("router_id",)


def _dead_peer_detection(dpd: Properties) -> Json:
    """Neutron's `action` is `actions` in templates."""
    return {"action": dpd["actions"], "interval": dpd["interval"], "timeout": dpd["timeout"]}


class SiteConnection(NeutronDriver, type="OS::Neutron::IPsecSiteConnection"):
    """A connection. DOWN counts as built, since the other site may be set up later."""

    collection = _collection("ipsec-site-connections", "ipsec_site_connection")
    fields: ClassVar = {**_DESCRIPTION, "dpd": Field(convert=_dead_peer_detection)}
    ready = BUILT
    secret_attributes = frozenset({"psk", "show"})
