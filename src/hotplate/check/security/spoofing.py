"""Ports that Neutron does not filter, or that may send as any of many addresses."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource
from hotplate.check.security.interfaces import NETWORKS, PORT_SECURITY
from hotplate.check.topology import PORT, SERVER, network_of
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import Properties
from hotplate.tree.definition import Path

# By IP version. A cluster's range for its pods, or a site's, is no wider.
_WIDEST_PAIR = {4: 16, 6: 48}


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for each in model.of_type(*NETWORKS, PORT):
        yield from _settings(each, each.properties, ())
    for server in model.of_type(SERVER):
        for index, wish in maps_in(server.properties.get("networks")):
            if isinstance(extra := wish.get("port_extra_properties"), dict):
                yield from _settings(server, extra, ("networks", index, "port_extra_properties"))


def _settings(owner: Resource, properties: Properties, at: Path) -> Iterator[Diagnostic]:
    if properties.get(PORT_SECURITY) is False:
        message = f"{owner.label} turns port security off, so no security group applies"
        advice = "Leave it on. To let a port use further addresses, give allowed_address_pairs."
        yield owner.warning("port-security-off", message, (*at, PORT_SECURITY), advice)
    for index, pair in maps_in(properties.get("allowed_address_pairs")):
        network = network_of(pair.get("ip_address"))
        if network is not None and network.prefixlen < _WIDEST_PAIR[network.version]:
            path = (*at, "allowed_address_pairs", index, "ip_address")
            shown = owner.shown(pair["ip_address"], path[0])
            message = f"{owner.label} may send as any address in {shown}"
            yield owner.warning("wide-address-pair", message, path, "List only those that it uses.")
