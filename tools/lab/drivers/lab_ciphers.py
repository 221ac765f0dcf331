"""The extension that says that SHA-1 and 3DES are gone. VPNaaS 29 dropped them, and lacks it."""

from neutron_lib.api import extensions
from neutron_lib.api.definitions import vpn_no_sha1_3des


class Lab_ciphers(extensions.APIExtensionDescriptor):
    api_definition = vpn_no_sha1_3des
