"""Rules of security groups that Neutron refuses, or that let in more than they seem to."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from hotplate.catalog.relations import is_set, maps_in
from hotplate.catalog.security_rules import ICMP, WITH_PORTS, protocol_number, rule_key
from hotplate.check.model import CheckModel, Resource
from hotplate.check.topology import network_of
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import Properties, has_unknown
from hotplate.tree.definition import Path

_CODE = "invalid-security-rule"
_GROUPS = ("security_group", "remote_group")
_ONLY_IPV6 = (41, 43, 44, 58, 59, 60)


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for group in model.of_type("OS::Neutron::SecurityGroup"):
        for index, rule in maps_in(group.properties["rules"]):
            yield from _refusals(group, rule, ("rules", index))
            yield from _ignored_remote(group, rule, ("rules", index))
    first: dict[Hashable, Resource] = {}
    for resource in model.of_type("OS::Neutron::SecurityGroupRule"):
        if not resource.resolved.faults:
            yield from _refusals(resource, resource.properties, ())
            key = _effect(model, resource)
            if key and (twin := first.setdefault(key, resource)) is not resource:
                message = f"{resource.label} repeats the rule {twin.label} in one security group"
                yield resource.error(_CODE, message, resource.node.span, "Keep one of them.")


def _effect(model: CheckModel, rule: Resource) -> Hashable:
    """Equal for two rules that Neutron takes for one. None if that cannot be told."""
    given = {name: value for name, value in rule.properties.items() if name != "description"}
    groups = {name: model.identity(given.pop(name)) for name in _GROUPS if name in given}
    if has_unknown(given) or None in groups.values():
        return None
    return rule.branch, frozenset(groups.items()), rule_key(given)


def _refusals(resource: Resource, rule: Properties, at: Path) -> Iterator[Diagnostic]:
    for key, message, advice in (*_ports(rule), *_versions(rule)):
        yield resource.error(_CODE, message, (*at, key), advice)


def _ports(rule: Properties) -> Iterator[tuple[str, str, str]]:
    protocol, low, high = map(rule.get, ("protocol", "port_range_min", "port_range_max"))
    if (low is None and high is None) or has_unknown(protocol):
        return
    key = "port_range_max" if low is None else "port_range_min"
    if not protocol:
        if not has_unknown([low, high]):
            yield key, "a rule with ports needs a protocol", "Add protocol: tcp, or udp."
    elif protocol_number(protocol) in ICMP:
        if low is None or any(isinstance(each, int) and each > 255 for each in (low, high)):
            message = "for ICMP, port_range_min is a type and port_range_max its code, up to 255"
            yield key, message, "Leave both out to allow all of ICMP."
    elif has_unknown([low, high]):
        return
    elif protocol_number(protocol) not in WITH_PORTS:
        yield key, "this protocol has no ports", "Remove port_range_min and port_range_max."
    elif low is None or high is None:
        yield key, "port_range_min and port_range_max go together", "For one port, give it twice."
    elif low == 0 or high == 0:
        yield key, "port_range_min and port_range_max start at 1", "Leave both out for all ports."
    elif low > high:
        yield key, "port_range_min cannot be greater than port_range_max", "Swap them."


def _versions(rule: Properties) -> Iterator[tuple[str, str, str]]:
    ethertype, protocol = rule["ethertype"], rule.get("protocol")
    prefix = network_of(rule.get("remote_ip_prefix"))
    if not isinstance(ethertype, str):
        return
    uses_prefix = rule.get("remote_mode", "remote_ip_prefix") == "remote_ip_prefix"
    if prefix is not None and uses_prefix and ethertype != f"IPv{prefix.version}":
        message = f"remote_ip_prefix is an IPv{prefix.version} range, but ethertype is {ethertype}"
        yield "remote_ip_prefix", message, f"Set ethertype: IPv{prefix.version}."
    elif ethertype == "IPv4" and protocol_number(protocol) in _ONLY_IPV6:
        yield "protocol", "this protocol exists only in IPv6", "Set ethertype: IPv6."


def _ignored_remote(group: Resource, rule: Properties, at: Path) -> Iterator[Diagnostic]:
    mode = rule["remote_mode"]
    if mode == "remote_ip_prefix" and is_set(rule.get("remote_group_id")):
        effect = "" if rule.get("remote_ip_prefix") else ", so the rule is open to everyone"
        message = f"remote_group_id is ignored without remote_mode{effect}"
        advice = "Add remote_mode: remote_group_id."
        yield group.warning("ignored-property", message, (*at, "remote_group_id"), advice)
    elif mode == "remote_group_id" and is_set(rule.get("remote_ip_prefix")):
        message = "remote_ip_prefix is ignored where remote_mode is remote_group_id"
        advice = "Make it a rule of its own."
        yield group.warning("ignored-property", message, (*at, "remote_ip_prefix"), advice)
