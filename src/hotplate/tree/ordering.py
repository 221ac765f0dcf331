"""The order that the cloud needs and templates leave unsaid.

A port needs a subnet on its network, and a floating IP needs a router's interface, though
neither refers to it. Needs and offers are gathered up the tree and matched between siblings, so
an edge across scopes becomes one between the two resources that hold them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hotplate.language.values import Properties, Value
from hotplate.tree.graph import reachable

Tag = tuple[str, Hashable]
ROUTE: Tag = ("route", None)

_OFFER_A_ROUTE = (
    "AWS::EC2::Subnet",
    "AWS::EC2::SubnetRouteTableAssociation",
    "OS::Neutron::RouterGateway",
    "OS::Neutron::RouterInterface",
)
_NEED_A_ROUTE = (
    "AWS::EC2::EIP",
    "AWS::EC2::EIPAssociation",
    "OS::Neutron::ExtraRoute",
    "OS::Neutron::ExtraRouteSet",
    "OS::Neutron::FloatingIP",
    "OS::Neutron::FloatingIPAssociation",
    "OS::Neutron::FloatingIPPortForward",
    "OS::Neutron::VPNService",
    "OS::Nova::FloatingIPAssociation",
)
ORDERED_TYPES = frozenset(
    {
        *_NEED_A_ROUTE,
        *_OFFER_A_ROUTE,
        "AWS::EC2::RouteTable",
        "AWS::EC2::VPCGatewayAttachment",
        "OS::Neutron::Port",
        "OS::Neutron::Router",
        "OS::Neutron::Subnet",
        "OS::Nova::Server",
    }
)


class Ties(NamedTuple):
    """What a resource needs to exist first, and what it offers to those that need it."""

    needs: frozenset[Tag] = frozenset()
    offers: frozenset[Tag] = frozenset()


NO_TIES = Ties()


def ties_of(type_name: str, properties: Properties, identify: Callable[[Value], Hashable]) -> Ties:
    """A resource's ties. `identify` gives one key for one network, even if its id is unknown."""
    if type_name == "OS::Neutron::Subnet":
        return Ties(offers=frozenset({("subnet", identify(properties.get("network")))}))
    if type_name in _OFFER_A_ROUTE:
        return Ties(offers=frozenset({ROUTE}))
    if type_name == "AWS::EC2::RouteTable":
        return Ties(offers=frozenset({("route table", identify(properties.get("VpcId")))}))
    if type_name == "AWS::EC2::VPCGatewayAttachment":
        tables = ("route table", identify(properties.get("VpcId")))
        return Ties(frozenset({tables}), frozenset({ROUTE}))
    networks = (each for each in _networks(type_name, properties) if each is not None)
    needs: set[Tag] = {("subnet", identify(network)) for network in networks}
    if type_name in _NEED_A_ROUTE or any("floating_ip" in each for each in _maps(properties)):
        needs.add(ROUTE)
    return Ties(frozenset(needs))


def _maps(properties: Properties, name: str = "networks") -> list[Properties]:
    value = properties.get(name)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _networks(type_name: str, properties: Properties) -> Iterator[Value]:
    """The networks on which a resource takes an address from whichever subnet there is."""
    match type_name:
        case "OS::Neutron::Port":
            addresses = _maps(properties, "fixed_ips")
            if not addresses or not all("subnet" in each for each in addresses):
                yield properties.get("network")
        case "OS::Nova::Server":
            yield from (each.get("network") for each in _maps(properties) if "subnet" not in each)
        case "OS::Neutron::FloatingIP":
            yield properties.get("floating_network")
        case "OS::Neutron::Router":
            if isinstance(gateway := properties.get("external_gateway_info"), dict):
                yield gateway.get("network")


def gathered(ties: Mapping[str, Ties]) -> Ties:
    """The ties of a scope as a whole: all that it offers, and the needs that it does not meet."""
    if not ties:
        return NO_TIES
    offers = frozenset[Tag]().union(*(each.offers for each in ties.values()))
    return Ties(frozenset[Tag]().union(*(each.needs for each in ties.values())) - offers, offers)


def implicit_edges(
    ties: Mapping[str, Ties], dependencies: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """For each sibling, those that it must also wait for. No edge closes a cycle."""
    providers: dict[Tag, list[str]] = {}
    for name, each in ties.items():
        for tag in each.offers:
            providers.setdefault(tag, []).append(name)
    added: dict[str, list[str]] = {}

    def edges(name: str) -> Sequence[str]:
        return [*dependencies[name], *added.get(name, ())]

    wishes = [(name, tag) for name, each in ties.items() for tag in each.needs]
    # A route is matched loosely, so where edges compete, those to subnets go first.
    for name, tag in sorted(wishes, key=lambda wish: wish[1] == ROUTE):
        for provider in providers.get(tag, ()):
            if provider not in edges(name) and name not in reachable([provider], edges):
                added.setdefault(name, []).append(provider)
    return added
