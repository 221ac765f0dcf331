"""Tests of the templates in this folder. Run them with `pytest`: they need no cloud."""

from ipaddress import ip_address, ip_network
from pathlib import Path

import pytest

from hotplate import CheckError, Hotplate

TEMPLATE = Path(__file__).with_name("main.yaml")


@pytest.fixture
def cloud():
    with Hotplate.sandbox() as sandbox:
        yield sandbox


def test_the_templates_are_sound(cloud):
    assert cloud.check(TEMPLATE) == []


def test_each_server_gets_an_address_in_the_range(cloud):
    stack = cloud.up("web", TEMPLATE, parameters={"count": 2, "cidr": "10.7.0.0/24"})
    addresses = stack.outputs["private_addresses"].values()
    assert [ip_address(each) in ip_network("10.7.0.0/24") for each in addresses] == [True, True]
    cloud.down("web")


def test_growing_leaves_the_running_servers_alone(cloud):
    cloud.up("web", TEMPLATE, parameters={"count": 1})
    changes = cloud.plan("web", TEMPLATE, parameters={"count": 2})
    servers = [(each.address, each.action) for each in changes if each.type == "OS::Nova::Server"]
    assert servers == [("web/1/server", "create")]


def test_an_empty_cluster_is_refused(cloud):
    with pytest.raises(CheckError, match="count"):
        cloud.up("web", TEMPLATE, parameters={"count": 0})
