"""The id of one kind of object, where another kind, or an address, is wanted."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.catalog import Property
from hotplate.check.model import CheckModel, Resource
from hotplate.language.constraints import CustomConstraint
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.functions.references import GetAttr
from hotplate.language.types import describe, id_of
from hotplate.language.values import Unknown, Value
from hotplate.tree.definition import Path
from hotplate.tree.expand import template_scope_around
from hotplate.tree.scope import TemplateScope

_STACK = "heat.stack"
_ADDRESSES = ("ip_address", "first_address", "floating_ip_address", "gateway_ip", "vip_address")
_FORMATS = {
    "ip_addr": "an IP address",
    "ip_or_cidr": "an IP address or range",
    "mac_addr": "a MAC address",
    "net_cidr": "a range in CIDR form",
}


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for resource, wanted, value, path in model.namings:
        need = f"{_name(path)} needs {describe(id_of(wanted))}"
        if isinstance(value, str):
            yield from _bare_name(model, resource, wanted, value, path)
        elif not isinstance(value, Unknown):
            continue
        elif (given := (value.type.item or value.type).id_of) and given != wanted:
            source = model.origin(value)
            what = f"is given {describe(id_of(given))}"
            if source is not None:
                what = f"{source.label} is {describe(id_of(given)).removeprefix('the id of ')}"
            yield resource.error("wrong-id", f"{need}, but {what}", path, _advice(source, given))
        elif (attribute := _attribute_read(resource, path)) in (*_ADDRESSES, "cidr", "curl_cli"):
            message = f"{need}, but is given the attribute {attribute}"
            yield resource.error("wrong-id", message, path, "get_resource gives a resource's id.")
    for resource in model.made:
        if kind := resource.node.target.kind:
            for name, value in resource.properties.items():
                if name in kind.properties:
                    yield from _addresses(model, resource, kind.properties[name], value, (name,))


def _name(path: Path) -> str:
    return next(step for step in reversed(path) if isinstance(step, str))


def _attribute_read(resource: Resource, path: Path) -> Value:
    """The last step of a get_attr that is written here, if it reads a built-in type."""
    call = resource.written_at(path)
    if not isinstance(call, GetAttr) or not call.args.constant:
        return None
    source = template_scope_around(resource.node).nodes.get(str(call.resource.node.value))
    return call.args.node.value[-1] if source and not source.target.nests else None


def _bare_name(
    model: CheckModel, resource: Resource, wanted: str, name: str, path: Path
) -> Iterator[Diagnostic]:
    sibling = template_scope_around(resource.node).nodes.get(name)
    written = resource.written_at(path)
    kind = sibling.target.kind if sibling else None
    is_literal = written is not None and written.constant
    would_fit = kind is not None and kind.reference.id_of == wanted
    if is_literal and would_fit and (wanted, name) not in model.makers:
        message = f"{name!r} is only text here, not the resource of that name"
        yield resource.warning("bare-resource-name", message, path, f"Write get_resource: {name}")


def _addresses(
    model: CheckModel, resource: Resource, prop: Property, value: Value, path: Path
) -> Iterator[Diagnostic]:
    """The other way round: an id, or a bare address, where a format rules it out."""
    if prop.schema and isinstance(value, dict):
        for name in value.keys() & prop.schema.keys():
            yield from _addresses(model, resource, prop.schema[name], value[name], (*path, name))
    elif prop.items and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _addresses(model, resource, prop.items, item, (*path, index))
    elif isinstance(value, Unknown):
        formats = (each.name for each in prop.constraints if isinstance(each, CustomConstraint))
        if (wanted := next(filter(_FORMATS.get, formats), None)) is None:
            return
        need = f"{_name(path)} needs {_FORMATS[wanted]}"
        if value.type.id_of:
            whose = f"the id of {source.label}" if (source := model.origin(value)) else "an id"
            advice = "Read the attribute that holds it, with get_attr."
            yield resource.error("wrong-id", f"{need}, but is given {whose}", path, advice)
        elif wanted == "net_cidr" and _attribute_read(resource, path) in _ADDRESSES:
            advice = "Add /32 to it, with list_join."
            yield resource.error("broken-constraint", f"{need}, not a bare address", path, advice)


def _advice(source: Resource | None, given: str) -> str:
    if source is None or given != _STACK:
        return "Refer to a resource of the kind that is needed."
    if isinstance(source.node.child, TemplateScope):
        return (
            f"get_resource gives the id of a nested template's stack. Give {source.node.type_name}"
            " the output OS::stack_id to stand in for it, or read an output with get_attr."
        )
    return f"For one member's id, write get_attr: [{source.node.name}, resource.0]"
