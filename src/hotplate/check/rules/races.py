"""Resources that need another to exist, and that nothing makes wait for it.

Heat finds such edges within one template. hotplate finds them across templates too, so these
findings matter most to those who still deploy with Heat.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from hotplate.check.model import CheckModel, Resource, grouped
from hotplate.check.topology import (
    FLOATING,
    INTERFACE,
    awaited_by,
    network_key,
    networks_joined,
    networks_of_port,
    parting,
    plugs,
    subnets_by_network,
    waits_for,
)
from hotplate.language.diagnostics import Diagnostic


def check(model: CheckModel) -> Iterator[Diagnostic]:
    subnets = subnets_by_network(model)
    on_networks = [(plug, network_key(model, plug)) for plug in plugs(model)]
    # A port or server in the subnet's own template waits for it, so it will do to wait for that.
    beside: dict[Hashable, list[Resource]] = {}
    for plug, network in on_networks:
        if network in subnets and plug.owner.node.scope is subnets[network][0].node.scope:
            beside.setdefault(network, []).append(plug.owner)
    for plug, network in on_networks:
        if not plug.subnet and network in subnets:
            need = "a subnet on its network"
            yield from _race(plug.owner, subnets[network], need, beside.get(network, []))
    attached = model.of_type(INTERFACE)
    interfaces = grouped((net, each) for each in attached for net in networks_joined(model, each))
    for floating in model.of_type(*FLOATING):
        for network in networks_of_port(model, floating.properties.get("port_id")):
            yield from _race(floating, interfaces.get(network, []), "a route to its port")
    yield from _by_name(model)


def _race(
    needy: Resource, providers: Sequence[Resource], need: str, proxies: Sequence[Resource] = ()
) -> Iterator[Diagnostic]:
    providers = [each for each in providers if each.branch in (None, needy.branch)]
    if not providers or any(each.node.scope is needy.node.scope for each in providers):
        return
    if not any(waits_for(needy.node, each.node) for each in (*providers, *proxies)):
        yield from _advise(needy, providers[0], f"needs {need}")


def _by_name(model: CheckModel) -> Iterator[Diagnostic]:
    """Resources that name another, which makes no edge as `get_resource` would."""
    for resource, kind, value, _ in model.namings:
        maker = model.makers.get((kind, value)) if isinstance(value, str) else None
        if maker and maker.branch is None and not waits_for(resource.node, maker.node):
            yield from _advise(resource, maker, f"names {maker.label} only by its name")


def _advise(needy: Resource, provider: Resource, why: str) -> Iterator[Diagnostic]:
    siblings = parting(needy.node, provider.node)
    if siblings is None or siblings[0].definition is None:
        return
    waiter, awaited = siblings
    if waiter.name not in awaited_by(awaited):
        message = f"{needy.label} {why}, but nothing makes it wait for {provider.label}"
        advice = f"Add depends_on: {awaited.name} to {waiter.name}."
        found = needy.warning("missing-order", message, waiter.span, advice)
        yield found._replace(chain=waiter.scope.chain)
