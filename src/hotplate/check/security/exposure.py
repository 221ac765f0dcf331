"""Administrative and database ports that are open to everybody, and the servers behind them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from hotplate.catalog.relations import maps_in
from hotplate.catalog.security_rules import protocol_number
from hotplate.check.model import CheckModel, Resource, grouped
from hotplate.check.security.interfaces import Interface, Interfaces, Route
from hotplate.check.topology import network_of
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import Properties, Value, has_unknown
from hotplate.tree.definition import Path

_TCP, _UDP = 6, 17
_SERVICES = {
    (_TCP, 22): "SSH",
    (_TCP, 23): "Telnet",
    (_TCP, 445): "SMB",
    (_TCP, 1433): "SQL Server",
    (_TCP, 1521): "Oracle",
    (_TCP, 2375): "Docker",
    (_TCP, 2379): "etcd",
    (_TCP, 3306): "MySQL",
    (_TCP, 3389): "RDP",
    (_TCP, 5432): "PostgreSQL",
    (_TCP, 5900): "VNC",
    (_TCP, 5984): "CouchDB",
    (_TCP, 5985): "WinRM",
    (_TCP, 5986): "WinRM",
    (_TCP, 6379): "Redis",
    (_TCP, 9042): "Cassandra",
    (_TCP, 9200): "Elasticsearch",
    (_TCP, 10250): "kubelet",
    (_TCP, 11211): "Memcached",
    (_TCP, 27017): "MongoDB",
    (_UDP, 161): "SNMP",
    (_UDP, 623): "IPMI",
    (_UDP, 3389): "RDP",
    (_UDP, 11211): "Memcached",
}
_WIDEST_PREFIX = 3  # 0.0.0.0/1 is half of everybody, and 2000::/3 is all of IPv6's internet
_MOST_NAMED = 3

Services = Sequence[tuple[int, int]]  # keys of `_SERVICES`


class _Opening(NamedTuple):
    """A rule that lets everybody in to some of the services."""

    owner: Resource
    path: Path
    groups: set[Hashable]  # the identities by which its security group is known
    services: Services
    is_ipv4: bool


def check(model: CheckModel) -> Iterator[Diagnostic]:
    found = Interfaces(model)
    public = [each for each in found if each.routes]
    by_group = grouped((key, each) for each in public if not each.unfiltered for key in each.groups)
    for opening in _openings(model):
        # A floating IP is an IPv4 address, and whether an IPv6 subnet is routed cannot be seen.
        behind = (each for key in opening.groups for each in by_group.get(key, ()))
        exposures = list(_exposures(model, opening, behind if opening.is_ipv4 else ()))
        yield from exposures or [_unplaced(opening)]
    yield from _unfiltered(public)
    yield from _listeners(model, found)


def _exposures(
    model: CheckModel, opening: _Opening, interfaces: Iterable[Interface]
) -> Iterator[Diagnostic]:
    owner = opening.owner
    for interface in interfaces:
        for route in interface.routes:
            services = _forwarded(opening.services, route)
            if services and _coexist(owner, interface.definer, interface.host, route.maker):
                host = interface.host
                message = (
                    f"everybody can reach {_named(services)} on {host.label},"
                    f" through this rule of {owner.label} and {route.name}"
                )
                advice = (
                    f"Let in only the addresses that need it. {host.label} is at"
                    f" {model.place(host.node.span)}."
                )
                yield owner.error("exposed-port", message, opening.path, advice)
                break


def _unplaced(opening: _Opening) -> Diagnostic:
    owner, everybody = opening.owner, "everybody" if opening.is_ipv4 else "every IPv6 address"
    message = f"this rule of {owner.label} opens {_named(opening.services)} to {everybody}"
    advice = "Let in only the addresses that need it, or only a remote group."
    return owner.warning("open-port", message, opening.path, advice)


def _unfiltered(public: Iterable[Interface]) -> Iterator[Diagnostic]:
    for interface in public:
        if interface.unfiltered is None:
            continue
        (owner, path), host = interface.unfiltered, interface.host
        for route in interface.routes:
            if route.only_port is None and _coexist(owner, interface.definer, host, route.maker):
                message = (
                    f"everybody can reach every port on {host.label}, through {route.name},"
                    " because port security is off"
                )
                advice = "Turn port security on, and give the port a security group."
                yield owner.error("exposed-port", message, path, advice)
                break


def _listeners(model: CheckModel, interfaces: Interfaces) -> Iterator[Diagnostic]:
    for listener in model.of_type("OS::Octavia::Listener"):
        given = listener.properties
        balancer = model.origin(given.get("loadbalancer"), "OS::Octavia::LoadBalancer")
        allowed, port = given.get("allowed_cidrs") or [None], given["protocol_port"]
        if balancer is None or not isinstance(allowed, list) or not any(map(is_everybody, allowed)):
            continue
        services = _services("udp" if given["protocol"] == "UDP" else "tcp", port, port)
        for route in interfaces.floating_ips_of(balancer):
            if services and _coexist(listener, route.maker):
                message = (
                    f"everybody can reach {_named(services)} behind {balancer.label},"
                    f" through this listener and {route.name}"
                )
                advice = "List the addresses that need it in allowed_cidrs."
                yield listener.error("exposed-port", message, ("protocol_port",), advice)


def _coexist(first: Resource, *others: Resource) -> bool:
    """Whether the others are sure to exist if the first does."""
    return all(each.branch is None or each.meets(first) for each in others)


def _forwarded(services: Services, route: Route) -> Services:
    return [each for each in services if route.only_port in (None, each[1])]


def _openings(model: CheckModel) -> Iterator[_Opening]:
    for group in model.of_type("OS::Neutron::SecurityGroup"):
        for index, rule in maps_in(group.properties["rules"]):
            if rule["remote_mode"] == "remote_ip_prefix":
                yield from _opening(group, ("rules", index), _identities(group), rule)
    for each in model.of_type("OS::Neutron::SecurityGroupRule"):
        if not each.properties.get("remote_group"):
            named = each.properties["security_group"]
            own = model.origin(named)
            keys = _identities(own) if own else {model.identity(named)} - {None}
            yield from _opening(each, (), keys, each.properties)
    for group in model.of_type("AWS::EC2::SecurityGroup"):
        for index, rule in maps_in(group.properties.get("SecurityGroupIngress")):
            if not (rule.get("SourceSecurityGroupId") or rule.get("SourceSecurityGroupName")):
                path = ("SecurityGroupIngress", index)
                yield from _opening(group, path, _identities(group), _in_neutrons_words(rule))


def _identities(group: Resource) -> set[Hashable]:
    name = group.properties.get("name")
    return {group.node.address, name} if isinstance(name, str) else {group.node.address}


def _in_neutrons_words(rule: Properties) -> Properties:
    given = {key: value for key, value in rule.items() if str(value) != "-1"}
    return {
        "direction": "ingress",
        "ethertype": "IPv4",
        "protocol": given.get("IpProtocol"),
        "port_range_min": given.get("FromPort"),
        "port_range_max": given.get("ToPort"),
        "remote_ip_prefix": given.get("CidrIp"),
    }


def _opening(
    owner: Resource, path: Path, groups: set[Hashable], rule: Properties
) -> Iterator[_Opening]:
    if rule["direction"] == "ingress" and is_everybody(rule.get("remote_ip_prefix")):
        ports = rule.get("port_range_min"), rule.get("port_range_max")
        if services := _services(rule.get("protocol"), *ports):
            yield _Opening(owner, path, groups, services, rule["ethertype"] != "IPv6")


def is_everybody(prefix: Value) -> bool:
    """Whether a range of addresses is so wide that it keeps nobody out. No range is the widest."""
    network = network_of(prefix)
    return not prefix or (network is not None and network.prefixlen <= _WIDEST_PREFIX)


def _services(protocol: Value, low: Value, high: Value) -> Services:
    """Those that a protocol and a range of ports cover. None are, while that is not known."""
    bounds = [str(low or 1), str(high or 65535)]
    if has_unknown(protocol) or not all(each.isdecimal() and len(each) <= 5 for each in bounds):
        return []
    number = 0 if protocol in (None, "", "any") else protocol_number(protocol)
    ports = range(int(bounds[0]), int(bounds[1]) + 1)
    return [key for key in _SERVICES if number in (0, key[0]) and key[1] in ports]


def _named(services: Services) -> str:
    names = list(dict.fromkeys(f"{_SERVICES[key]} (port {key[1]})" for key in services))
    if len(names) > _MOST_NAMED:
        return f"{names[0]} and {len(names) - 1} other administrative and database ports"
    return " and ".join(names)
