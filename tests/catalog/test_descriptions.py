"""A type that is described is described whole, and its words reach those who ask."""

import tomllib

import pytest

from hotplate.catalog import resource_type
from hotplate.catalog.descriptions import descriptions_of
from tests.support.command import ROOT, hotplate

DESCRIBED = tomllib.loads((ROOT / "src/hotplate/catalog/descriptions.toml").read_text())


def offered(schema, above=""):
    for name, each in schema.items():
        if each.implemented and each.support.status != "HIDDEN":
            yield above + name
            yield from offered((each.items or each).schema or {}, f"{above}{name}.")


@pytest.mark.parametrize("name", DESCRIBED)
def test_every_property_and_attribute_that_is_offered_has_a_description(name):
    kind, words = resource_type(name), descriptions_of(name)
    attributes = {key for key, each in kind.attributes.items() if each.support.status != "HIDDEN"}
    assert words.summary
    assert set(words.properties) == set(offered(kind.properties))
    assert set(words.attributes) == attributes - {"show"}


def test_the_command_prints_them():
    printed = hotplate("types", "OS::Neutron::Subnet").stdout
    assert "A range of addresses on a network" in printed
    assert "The last address of the pool. (required" in printed
    assert "The address of the gateway." in printed
