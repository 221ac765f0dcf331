import re

from tests.support.world import World

CONTAINERS = """
heat_template_version: wallaby
resources:
  secret: {type: OS::Barbican::Secret}
  generic: {type: OS::Barbican::GenericContainer}
  certificate:
    type: OS::Barbican::CertificateContainer
    properties: {certificate_ref: {get_resource: secret}}
outputs:
  generic: {value: {get_attr: [generic, show, Created]}}
  certificate: {value: {get_attr: [certificate, show, Created]}}
"""


def test_each_kind_of_container_shows_its_time_as_heat_does(tmp_path):
    outputs = World(tmp_path).deploy(CONTAINERS)
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\+00:00", outputs["generic"])
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{6}", outputs["certificate"])
