import time
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization.pkcs12 import serialize_key_and_certificates

from tests.contract.harness import call
from tests.support.clouds import lab_cloud


@pytest.fixture
def admin(lab):
    return lab_cloud(lab, "admin").identity.project_id


@pytest.fixture
def demo(lab):
    return lab_cloud(lab).identity.project_id


@pytest.fixture
def private_subnet(lab):
    return call(lab_cloud(lab), "GET network /subnets?name=private-subnet")["subnets"][0]["id"]


@pytest.fixture
def snapshot(lab):
    """The id of a volume's snapshot, which no resource type makes."""
    cloud = lab_cloud(lab)

    def make(kind, **fields):
        id = call(cloud, f"POST block-storage /{kind}s", {kind: fields})[kind]["id"]
        while call(cloud, f"GET block-storage /{kind}s/{id}")[kind]["status"] == "creating":
            time.sleep(0.5)
        return id

    volume = make("volume", size=1)
    yield make("snapshot", volume_id=volume)
    call(cloud, f"DELETE block-storage /volumes/{volume}?cascade=true")


@pytest.fixture
def pkcs12():
    """A certificate with its key, as Octavia takes them, in base64."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    name, now = x509.Name.from_rfc4514_string("CN=example.test"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    certificate = builder.sign(key, hashes.SHA256())
    bundle = serialize_key_and_certificates(
        None, key, certificate, None, serialization.NoEncryption()
    )
    return b64encode(bundle).decode()
