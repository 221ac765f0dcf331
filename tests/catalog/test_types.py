import pytest

from hotplate.catalog import check_properties, named_objects, resource_type, type_names
from hotplate.catalog.identifiers import kinds_named_by
from hotplate.catalog.rules import RULES
from hotplate.catalog.shapes import SHAPES
from hotplate.language.types import NUMBER, STRING, id_of, list_of
from hotplate.language.values import Unknown

TYPES = [resource_type(name) for name in type_names()]


def test_every_type_of_heat_is_known():
    assert len(TYPES) == 203
    assert sum(kind.retired for kind in TYPES) == 32
    assert sum(kind.accepts_anything for kind in TYPES) == 33
    assert all(kind.attributes["show"].live for kind in TYPES)


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("OS::Quantum::Net", "OS::Neutron::Net"),
        ("OS::Metering::Alarm", "OS::Aodh::Alarm"),
        ("OS::Ceilometer::GnocchiResourcesAlarm", "OS::Aodh::GnocchiResourcesAlarm"),
    ],
)
def test_an_alias_gives_the_type_that_it_stands_for(alias, name):
    assert resource_type(alias) is resource_type(name) is not None


@pytest.mark.parametrize("name", ["", "OS::Nova::server", "OS::Quantum::Nothing", "a.yaml"])
def test_other_names_give_nothing(name):
    assert resource_type(name) is None


def test_a_hidden_type_with_properties_is_not_retired():
    kind = resource_type("OS::Heat::SoftwareDeployments")
    assert kind.support == ("HIDDEN", "7.0.0", "OS::Heat::SoftwareDeploymentGroup")
    assert not kind.retired


def test_our_tables_name_only_what_exists():
    assert RULES.keys() | SHAPES.keys() <= set(type_names())
    for name, shapes in SHAPES.items():
        assert shapes.keys() <= resource_type(name).attributes.keys(), name
    for kind in TYPES:
        for path in kinds_named_by(kind.name, kind.raw):
            schema = kind.properties
            for key in path:
                prop = schema[key]
                schema = (prop.items or prop).schema
            assert prop.id_of


def test_attributes_have_their_real_shapes():
    fixed_ip = resource_type("OS::Neutron::Port").attributes["fixed_ips"].type.item
    assert fixed_ip.keys == {"ip_address": STRING, "subnet_id": id_of("neutron.subnet")}
    assert resource_type("OS::Nova::Server").attributes["networks"].type.item == list_of(STRING)
    assert resource_type("OS::Neutron::Subnet").attributes["ip_version"].type == NUMBER
    assert resource_type("OS::Heat::WaitCondition").attributes["data"].type.json.kind == "map"


def test_references_have_the_kinds_that_properties_ask_for():
    server = resource_type("OS::Nova::Server")
    attachment = resource_type("OS::Cinder::VolumeAttachment").properties
    assert attachment["instance_uuid"].type == server.reference == id_of("nova.server")
    assert attachment["volume_id"].type == resource_type("OS::Cinder::Volume").reference
    assert resource_type("OS::Heat::RandomString").reference == STRING


def test_named_objects_are_found_at_every_depth():
    kind, later = resource_type("OS::Nova::Server"), Unknown(STRING)
    given = {
        "flavor": "small",
        "image": "debian",
        "key_name": "",
        "networks": [{"uuid": "private"}, {"subnet": later}],
        "security_groups": ["web"],
    }
    assert {
        path: (id_kind, value)
        for id_kind, value, path in named_objects(kind, check_properties(kind, given).properties)
    } == {
        ("flavor",): ("nova.flavor", "small"),
        ("image",): ("glance.image", "debian"),
        ("networks", 0, "network"): ("neutron.network", "private"),
        ("networks", 1, "subnet"): ("neutron.subnet", later),
        ("security_groups", 0): ("neutron.security_group", "web"),
    }
