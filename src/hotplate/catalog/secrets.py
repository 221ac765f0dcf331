"""The properties whose values are secret wherever they come from, and the generated secrets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

SECRET_PROPERTIES: Mapping[str, Sequence[str]] = {
    "AWS::RDS::DBInstance": ["MasterUserPassword"],
    "OS::Barbican::Order": ["pass_phrase"],
    "OS::Barbican::Secret": ["payload"],
    "OS::Keystone::User": ["password"],
    "OS::Manila::SecurityService": ["password"],
    "OS::Neutron::IPsecSiteConnection": ["psk"],
    "OS::Nova::Server": ["admin_pass"],
}

# The attribute that holds each type's password or key. Check goes by this, since it has no drivers.
SECRET_ATTRIBUTES: Mapping[str, str] = {
    "AWS::IAM::AccessKey": "SecretAccessKey",
    "OS::Barbican::Order": "private_key",
    "OS::Barbican::Secret": "decrypted_payload",
    "OS::Heat::RandomString": "value",
    "OS::Nova::KeyPair": "private_key",
}
