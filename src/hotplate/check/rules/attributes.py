"""Attributes that are empty because of how their resource is defined."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource
from hotplate.check.topology import SERVER, UUID
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.spelling import suggestion
from hotplate.language.values import Value

_DEPLOYMENTS = ("OS::Heat::SoftwareDeployment", "OS::Heat::StructuredDeployment")


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for call, _, owner in model.attribute_reads():
        if not call.args.constant or owner.resolved.external_id:
            continue
        _, attribute, *path = call.args.node.value
        if reason := _why_empty(model, owner, attribute, path):
            yield warning("empty-attribute", reason[0], call.span, reason[1])


def _why_empty(
    model: CheckModel, owner: Resource, attribute: Value, path: list[Value]
) -> tuple[str, str] | None:
    properties = owner.properties
    if owner.type == "OS::Nova::KeyPair" and attribute == "private_key":
        if properties.get("save_private_key") is False:
            return f"{owner.label} does not keep its private_key", "Set save_private_key: true."
    elif owner.type in _DEPLOYMENTS and attribute != "show":
        if properties.get("signal_transport") == "NO_SIGNAL":
            message = f"{owner.label} has NO_SIGNAL, so its server never reports {attribute}"
            return message, "Choose another signal_transport."
    elif owner.type == SERVER and attribute in ("networks", "addresses") and path:
        return _why_not_a_network(model, owner, attribute, path[0])
    return None


def _why_not_a_network(
    model: CheckModel, server: Resource, attribute: str, key: Value
) -> tuple[str, str] | None:
    advice = "The key is a network's name in the cloud, or its id, as get_resource gives it."
    if isinstance(key, int):
        return f"{attribute} of {server.label} is a map, so an index finds nothing", advice
    given = [wish.get("network") for _, wish in maps_in(server.properties.get("networks"))]
    made = [model.origin(each, "OS::Neutron::Net") for each in given]
    # A network that the stack makes and does not name gets a name that nobody could write.
    names = [
        net.properties.get("name", "") if net else each
        for net, each in zip(made, given, strict=True)
    ]
    all_known = all(isinstance(each, str) and not UUID.search(each) for each in names)
    if names and all_known and key not in names and not UUID.search(str(key)):
        message = f"{server.label} is on no network named {key!r}, so this is null"
        return message, suggestion(str(key), names, advice)
    return None
