"""VPNaaS's database-only plug-in, with the report that an agent would send."""

from neutron_vpnaas.db.vpn import vpn_db, vpn_models
from neutron_vpnaas.services.vpn import plugin


class Plugin(plugin.VPNPlugin):
    def __init__(self):
        super().__init__()
        self.supported_extension_aliases = [*self.supported_extension_aliases, "vpn-no-sha1-3des"]
        vpn_db.subscribe()  # so that a router or subnet in use cannot be deleted

    def create_ipsec_site_connection(self, context, ipsec_site_connection):
        """As on a real cloud, a service stays PENDING_CREATE until its first connection."""
        made = super().create_ipsec_site_connection(context, ipsec_site_connection)
        self.update_status(context, vpn_models.IPsecSiteConnection, made["id"], "ACTIVE")
        self.update_status(context, vpn_models.VPNService, made["vpnservice_id"], "ACTIVE")
        return made
