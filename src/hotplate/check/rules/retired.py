"""Types, properties and attributes that Heat has retired."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.catalog import Rename, ResourceType, resource_type
from hotplate.check.model import CheckModel, Resource
from hotplate.language.diagnostics import Diagnostic, Edit, warning
from hotplate.language.expressions import Expr, MapExpr
from hotplate.language.functions.conditions import If
from hotplate.language.functions.repeat import Repeat
from hotplate.language.nodes import MapNode, ScalarNode
from hotplate.tree.definition import Path

_SUCCESSORS = {
    "OS::Aodh::CombinationAlarm": "OS::Aodh::CompositeAlarm",
    "OS::Designate::Domain": "OS::Designate::Zone",
    "OS::Designate::Record": "OS::Designate::RecordSet",
    "OS::Glance::Image": "OS::Glance::WebImage",
    "OS::Magnum::Bay": "OS::Magnum::Cluster",
    "OS::Magnum::BayModel": "OS::Magnum::ClusterTemplate",
    "OS::Neutron::RouterGateway": "external_gateway_info of OS::Neutron::Router",
    "OS::Nova::FloatingIP": "OS::Neutron::FloatingIP",
    "OS::Nova::FloatingIPAssociation": "OS::Neutron::FloatingIPAssociation",
}


def check(model: CheckModel) -> Iterator[Diagnostic]:
    # The members of a chain share their properties, and a registry may vary by resource.
    readers: dict[Expr | None, set[str]] = {}
    if any(each.resolved.renames for each in model.resources.values()):
        for each in model.resources.values():
            readers.setdefault(each.written, set()).add(each.node.target.name)
    for resource in model.resources.values():
        kind = resource.node.target.kind
        if kind is not None and kind.support.status == "HIDDEN":
            yield _of_type(resource, kind)
        for rename in resource.resolved.renames:
            certain = rename.certain and len(readers[resource.written]) == 1
            yield _of_property(model, resource, rename._replace(certain=certain))
    for _, attribute, owner in model.attribute_reads():
        kind, name = owner.node.target.kind, str(attribute.node.value)
        if kind and name in kind.attributes and kind.attributes[name].support.status == "HIDDEN":
            message = f"the attribute {name!r} of {kind.name} is retired"
            advice = f"`hotplate types {kind.name}` lists those of today."
            yield warning("outdated-name", message, attribute.span, advice)


def _of_type(resource: Resource, kind: ResourceType) -> Diagnostic:
    successor = kind.support.substitute or _SUCCESSORS.get(kind.name)
    if kind.name.startswith("OS::Neutron::") and not successor:  # all that is left is LBaaS
        octavia = resource_type(f"OS::Octavia::{kind.name.rpartition('::')[2]}")
        successor = octavia and octavia.name
    advice = f"Use {successor}." if successor else "It has no successor. Remove it."
    if kind.retired:
        message = f"{kind.name} is retired: it creates nothing, and its attributes are null"
        return resource.warning("retired-type", message, resource.node.type_span, advice)
    message = f"{kind.name} is an outdated type"
    return resource.warning("outdated-name", message, resource.node.type_span, advice)


def _of_property(model: CheckModel, resource: Resource, rename: Rename) -> Diagnostic:
    old, new = rename.path[-1], rename.new_name
    message = f"the property {old!r} of {resource.type} is retired"
    advice = f"Use {new}." if new else f"`hotplate types {resource.type}` lists those of today."
    span = resource.node.span_at(rename.path, key=True)
    found = resource.warning("retired-property", message, span, advice)
    if not (rename.certain and new and resource.written):
        return found
    keys = list(_keys_at(model, resource.written, rename.path, new))
    edits = tuple(Edit(key.span, f"{key.style}{new}{key.style}") for key in keys)
    return found._replace(edits=edits, span=keys[0].span if len(keys) == 1 else span)


def _keys_at(model: CheckModel, written: Expr, path: Path, new: str) -> Iterator[ScalarNode]:
    """The keys that give rise to a path, if renaming them changes nothing else."""
    node = written.node
    if model.is_shared(node):
        return
    if isinstance(written, If):
        for branch in filter(None, (written.then, written.otherwise)):
            yield from _keys_at(model, branch, path, new)
    elif isinstance(written, Repeat) and isinstance(path[0], int):
        yield from _keys_at(model, written.template, path[1:], new)
    elif len(path) > 1:
        if part := written.part(path[0]):
            yield from _keys_at(model, part, path[1:], new)
    elif isinstance(written, MapExpr) and isinstance(node, MapNode):
        key = node.keys.get(path[0])
        if key and new not in node.keys and _is_plainly_own(key, node) and not model.is_shared(key):
            yield key


def _is_plainly_own(key: ScalarNode, node: MapNode) -> bool:
    """It has no anchor or tag, and renaming it uncovers no duplicate and no merged key."""
    span = key.span
    written_length = span.end_column - span.column
    return (
        span.line == span.end_line
        and written_length == len(key.text) + 2 * len(key.style)
        and not node.duplicates
    )
