"""The properties whose values are secret, wherever they come from."""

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
