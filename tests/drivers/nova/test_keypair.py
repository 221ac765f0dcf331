import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from tests.support.compute import failure, ref, template
from tests.support.faults import breaks


def stack(fail=False, **given):
    key = ("OS::Nova::KeyPair", {"name": "deploy", "save_private_key": True} | given)
    last = ("OS::Heat::TestResource", {"value": ref("key"), "fail": fail})
    outputs = {"private": {"value": {"get_attr": ["key", "private_key"]}}}
    return json.dumps(json.loads(template(key=key, last=last)) | {"outputs": outputs})


def assert_opens(world, private):
    public = world.ask("get", "compute", "/os-keypairs/deploy")["keypair"]["public_key"].encode()
    if b"CERTIFICATE" in public:
        lock = x509.load_pem_x509_certificate(public).public_key()
    else:
        lock = serialization.load_ssh_public_key(public)
    assert serialization.load_pem_private_key(private.encode(), None).public_key() == lock


@pytest.mark.parametrize("kind", ["ssh", "x509"])
def test_a_generated_key_opens_what_nova_holds(world, kind):
    assert_opens(world, world.deploy(stack(type=kind))["private"])


def test_the_private_key_is_kept_only_on_request(world):
    assert world.deploy(stack(save_private_key=False)) == {"private": ""}


def test_a_generated_key_survives_any_crash(world):
    for _ in breaks(world, "crash after", lambda: world.up(stack())):
        assert_opens(world, world.deploy(stack())["private"])


def test_a_rollback_brings_the_old_key_back_under_its_name(world):
    old = world.deploy(stack())
    failure(world.up(stack(fail=True, type="x509")))
    assert world.rollback(1).succeeded
    assert world.outputs().values == old
    assert_opens(world, old["private"])
