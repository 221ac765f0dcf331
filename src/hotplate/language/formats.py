"""What each `custom_constraint` asks of a value."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable
from datetime import UTC, datetime

from hotplate.language.sizing import load_json
from hotplate.language.spelling import nearest
from hotplate.language.values import Value

_OBJECTS_BY_SERVICE = {
    "barbican": "container secret",
    "blazar": "reservation",
    "cinder": "backup qos_specs snapshot volume vtype",
    "designate": "zone",
    "glance": "image",
    "ironic": "node portgroup",
    "keystone": "domain group project region role service user",
    "magnum": "cluster_template",
    "manila": "share_network share_snapshot share_type",
    "mistral": "workflow",
    "neutron": (
        "address_scope flow_classifier lbaas.listener lbaas.loadbalancer lbaas.pool "
        "lbaas.provider network port port_pair port_pair_group qos_policy router "
        "security_group segment subnet subnetpool taas.tap_flow taas.tap_service"
    ),
    "nova": "flavor host keypair server",
    "octavia": (
        "availabilityzone availabilityzoneprofile flavor flavorprofile l7policy "
        "listener loadbalancer pool"
    ),
    "trove": "flavor",
    "zaqar": "queue",
}
CLOUD_OBJECTS = frozenset(
    f"{service}.{kind}" for service, kinds in _OBJECTS_BY_SERVICE.items() for kind in kinds.split()
)
_UNCHECKED = frozenset({"nova.network", "test_constr"})

_MAC = (
    r"(?i)H{1,2}(:H{1,2}){5}|H{1,2}(-H{1,2}){5}|H{1,4}([:.-])H{1,4}\3H{1,4}|H{5,6}[:-]H{5,6}|H{11,12}"
).replace("H", "[0-9a-f]")
_DNS_LABEL = r"(?!-)[a-z0-9-]{1,63}(?<!-)"


def _address(text: str) -> bool:
    ipaddress.ip_address(text)
    return "%" not in text


def _cidr(text: str) -> bool:
    network = ipaddress.ip_interface(text)
    return "/" in text and "%" not in text and (network.version == 6 or str(network) == text)


def _dns_name(text: str) -> bool:
    name = text.removesuffix(".")
    labels = name.split(".")
    if text.endswith(".") and len(labels) > 1 and labels[-1].isdigit():
        return False
    return len(name) <= 255 and all(re.fullmatch(_DNS_LABEL, label) for label in labels)


def _time(text: str) -> datetime:
    import iso8601

    return iso8601.parse_date(text)


def _cron(text: str) -> bool:
    from croniter import croniter

    return bool(croniter.is_valid(text))


def _timezone(text: str) -> bool:
    from zoneinfo import ZoneInfo

    return bool(ZoneInfo(text))


def _json(text: str) -> bool:
    load_json(text)
    return True


# A test refuses by returning something false, or by raising.
_FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "ip_addr": ("an IP address", _address),
    "net_cidr": ("a network in CIDR form, such as 192.0.2.0/24", _cidr),
    "ip_or_cidr": (
        "an IP address or a network in CIDR form",
        lambda text: _cidr(text) if "/" in text else _address(text),
    ),
    "mac_addr": ("a MAC address", lambda text: re.fullmatch(_MAC, text)),
    "iso_8601": ("a time in ISO 8601 form", _time),
}
_FORMATS_OR_EMPTY: dict[str, tuple[str, Callable[[str], object]]] = {
    "dns_name": ("a DNS name in lower case", _dns_name),
    "rel_dns_name": (
        "a DNS name in lower case, without a final dot",
        lambda text: not text.endswith(".") and len(text) <= 252 and _dns_name(text),
    ),
    "dns_domain": (
        "a DNS domain in lower case, with a final dot",
        lambda text: text.endswith(".") and _dns_name(text),
    ),
    "cron_expression": ("a cron expression", _cron),
    "timezone": ("a time zone, such as Europe/Paris", _timezone),
    "expiration": (
        "a future time in ISO 8601 form",
        lambda text: _time(text.strip()) > datetime.now(UTC),
    ),
    "json_string": ("JSON text", _json),
}
NAMES = frozenset({*CLOUD_OBJECTS, *_UNCHECKED, *_FORMATS, *_FORMATS_OR_EMPTY})


def violation(name: str, value: Value) -> str | None:
    """What is wrong with a value, as far as can be told without a cloud."""
    if name not in NAMES:
        match = nearest(name, NAMES)
        hint = f" (did you mean {match!r}?)" if match else ""
        return f"has the custom constraint {name!r}, which does not exist{hint}"
    known = _FORMATS.get(name) or (_FORMATS_OR_EMPTY.get(name) if value else None)
    if known is None:
        return None
    wanted, test = known
    try:
        if isinstance(value, str) and test(value):
            return None
    except (ValueError, KeyError, OSError, RecursionError):
        pass
    return f"must be {wanted}"
