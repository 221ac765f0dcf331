"""The order that the cloud needs and templates leave unsaid."""

import pytest

from hotplate.tree.ordering import ROUTE, Ties, gathered, implicit_edges, ties_of

NET, OTHER, TABLE = ("subnet", "net"), ("subnet", "other"), ("route table", "vpc")
PORT, SERVER = "OS::Neutron::Port", "OS::Nova::Server"


def ties(needs=(), offers=()):
    return Ties(frozenset(needs), frozenset(offers))


TIES = {
    "a subnet offers itself": ("OS::Neutron::Subnet", {"network": "net"}, ties(offers=[NET])),
    "a port needs any subnet of its network": (PORT, {"network": "net"}, ties([NET])),
    "a port that names its subnet has an edge already": (
        PORT,
        {"network": "net", "fixed_ips": [{"subnet": "s"}]},
        ties(),
    ),
    "one address with no subnet is enough to need one": (
        PORT,
        {"network": "net", "fixed_ips": [{"subnet": "s"}, {}]},
        ties([NET]),
    ),
    "a server needs a subnet on each network": (
        SERVER,
        {"networks": [{"network": "net"}, {"network": "other"}]},
        ties([NET, OTHER]),
    ),
    "a server on a port leaves it to the port": (SERVER, {"networks": [{"port": "p"}]}, ties()),
    "a server with a floating IP needs a route": (
        SERVER,
        {"networks": [{"port": "p", "floating_ip": "f"}]},
        ties([ROUTE]),
    ),
    "a floating IP needs a route and a subnet": (
        "OS::Neutron::FloatingIP",
        {"floating_network": "net"},
        ties([NET, ROUTE]),
    ),
    "an interface offers a route": ("OS::Neutron::RouterInterface", {}, ties(offers=[ROUTE])),
    "a gateway needs a subnet outside": (
        "OS::Neutron::Router",
        {"external_gateway_info": {"network": "net"}},
        ties([NET]),
    ),
    "a router with no gateway needs nothing": ("OS::Neutron::Router", {}, ties()),
    "a VPC's gateway follows its route tables": (
        "AWS::EC2::VPCGatewayAttachment",
        {"VpcId": "vpc"},
        ties([TABLE], [ROUTE]),
    ),
}


@pytest.mark.parametrize(("type_name", "properties", "expected"), TIES.values(), ids=TIES)
def test_ties_of(type_name, properties, expected):
    assert ties_of(type_name, properties, lambda value: value) == expected


SCOPES = {
    "an empty scope has no ties": ({}, ties()),
    "a need that is met inside goes no further": (
        {"a": ties([NET]), "b": ties(offers=[NET])},
        ties(offers=[NET]),
    ),
    "a need that is not met inside goes up": (
        {"a": ties([NET]), "b": ties(offers=[OTHER])},
        ties([NET], [OTHER]),
    ),
}


@pytest.mark.parametrize(("inside", "expected"), SCOPES.values(), ids=SCOPES)
def test_gathered(inside, expected):
    assert gathered(inside) == expected


PAIR = {"port": ties([NET]), "subnet": ties(offers=[NET])}
EDGES = {
    "a need waits for its offer": (PAIR, {}, {"port": ["subnet"]}),
    "it waits for every offer": (
        PAIR | {"second": ties(offers=[NET])},
        {},
        {"port": ["subnet", "second"]},
    ),
    "another network's subnet is not awaited": (PAIR | {"port": ties([OTHER])}, {}, {}),
    "a written edge is not added again": (PAIR, {"port": ["subnet"]}, {}),
    "no edge closes a cycle, however long": (
        PAIR | {"between": ties()},
        {"subnet": ["between"], "between": ["port"]},
        {},
    ),
    "nothing waits for itself": ({"a": ties([NET], [NET])}, {}, {}),
    "where edges compete, the one to a subnet wins": (
        {"a": ties([ROUTE], [NET]), "b": ties([NET], [ROUTE])},
        {},
        {"b": ["a"]},
    ),
}


@pytest.mark.parametrize(("siblings", "written", "added"), EDGES.values(), ids=EDGES)
def test_implicit_edges(siblings, written, added):
    dependencies = {name: written.get(name, []) for name in siblings}
    assert implicit_edges(siblings, dependencies) == added
