"""The resources of a stack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from hotplate.engine.lifecycle import mark_unhealthy
from hotplate.language.values import Value, has_unknown
from hotplate.masking import MASK, mask_within
from hotplate.plan.ledger import driver_of
from hotplate.server.api.call import Call, Json, as_flag, segment
from hotplate.server.api.errors import ApiError, bad_request
from hotplate.server.api.filters import states
from hotplate.server.api.routing import RESOURCE, STACK, Role, Routes
from hotplate.server.api.stack_views import Look, StackView, addressed, below, link, timestamp
from hotplate.store.lease import BusyError
from hotplate.store.rows import Row
from hotplate.store.tables import resources
from hotplate.tree.expand import template_scope_around
from hotplate.tree.node import Node
from hotplate.tree.reader import Reader
from hotplate.tree.trace import Mark

routes = Routes()

_FILTERS = {"type", "status", "name", "action", "id", "physical_resource_id"}


@routes.add("GET", f"{STACK}/resources", Role.READER)
def list_resources(call: Call) -> Json:
    if strangers := sorted(
        {*call.request.query_params} - _FILTERS - {"nested_depth", "with_detail"}
    ):
        raise bad_request(f"Invalid filter parameters {strangers}")
    view, depth, wanted = addressed(call, deleted=True), call.number("nested_depth"), _filter(call)
    scopes: dict[int, list[Row]] = defaultdict(list)
    for row in view.rows(below(view.address), resources.c.current) if depth else view.children():
        scopes[row.parent].append(row)

    def listed(scope: StackView, depth: int) -> Iterator[tuple[Row, Json]]:
        rows = scopes.get(scope.serial, [])
        required_by = _required_by(rows)
        for row in rows:
            if wanted(row):
                yield row, _summary(scope, row, required_by)
            if depth and row.nests:
                yield from listed(scope.nested(row), depth - 1)

    found = list(listed(view, depth or 0))
    if not (found and call.flag("with_detail")):
        return {"resources": [summary for _, summary in found]}
    look = Look(view, view.address, anew=True)
    return {
        "resources": look.settled(lambda: [each | _details(call, look, row) for row, each in found])
    }


def _filter(call: Call) -> Callable[[Row], bool]:
    actions, statuses = states(call.values("action"), call.values("status"))
    names, types = call.values("name"), call.values("type")
    ids = call.values("id", "physical_resource_id")

    def wanted(row: Row) -> bool:
        return (
            (not actions or row.action in actions)
            and (not statuses or row.status in statuses)
            and (not names or row.address.name in names)
            and (not ids or _id_for(call, row) in ids)
            and (not types or any(each in row.type for each in types))
        )

    return wanted


def _required_by(siblings: Sequence[Row]) -> Mapping[int, list[str]]:
    names = defaultdict(list)
    for row in siblings:
        for serial in row.requires:
            names[serial].append(row.address.name)
    return names


def _id_for(call: Call, row: Row) -> str:
    """A member's tools act on an object by its id, so they get one that is secret too."""
    shown = row.shown_id
    return (row.physical_id if shown and not call.is_reader else shown) or ""


def _summary(view: StackView, row: Row, required_by: Mapping[int, list[str]]) -> Json:
    name = row.address.name
    links = [link(f"{view.url}/resources/{segment(name)}"), link(view.url, "stack")]
    if row.nests and row.physical_id:
        links.append(link(view.nested(row).url, "nested"))
    summary = {
        "resource_name": name,
        "logical_resource_id": name,
        "physical_resource_id": _id_for(view.call, row),
        "resource_type": row.type,
        "resource_status": row.state,
        "resource_status_reason": row.reason,
        "creation_time": timestamp(row.created_at),
        "updated_time": timestamp(row.updated_at or row.created_at),
        "required_by": required_by.get(row.serial, []),
        "links": links,
    }
    if view.holder is not None:
        summary["parent_resource"] = view.address.name
    return summary


@routes.add("GET", RESOURCE, Role.READER, slow=True)
def show_resource(call: Call) -> Json:
    view = addressed(call)
    row = view.resource(call["resource_name"])
    look = Look(view, row.address, anew=True)
    details = look.settled(lambda: _details(call, look, row, call.values("with_attr")))
    return {"resource": _summary(view, row, _required_by(view.children())) | details}


def _details(call: Call, look: Look, row: Row, also: Sequence[str] = ()) -> Json:
    """As in Heat, a type's `show` stands for all its attributes, where it has one."""
    scope = look.scope(row.address.parent)
    if scope is None or (node := scope.nodes.get(row.address.name)) is None:
        return {"description": "", "attributes": {}}

    def attribute(name: str) -> Value:
        reader = Reader(template_scope_around(node))
        value = reader.attribute_of(node, name, (), node.span)
        if not call.is_reader or value is None or has_unknown(value):
            return value
        if Mark.SECRET not in reader.trace:
            # The cloud may tell of a secret that this object was never given by the stack.
            return mask_within(value, look.secrets.mask) if driver_of(row).outside_effect else value
        return dict.fromkeys(value, MASK) if name == "show" and isinstance(value, dict) else MASK

    show = None if row.nests else attribute("show")
    if show is None:
        also = [*_attribute_names(node), *also]
    values = {name: attribute(name) for name in also}
    attributes = {name: None if has_unknown(value) else value for name, value in values.items()}
    return {
        "description": (node.definition and node.definition.description) or "",
        "attributes": attributes | show if isinstance(show, dict) else attributes,
    }


def _attribute_names(node: Node) -> list[str]:
    template, kind = node.target.template, node.target.kind
    names = template.outputs if template else kind.attributes if kind else ()
    return [name for name in names if name != "show"]


@routes.add("PATCH", RESOURCE, Role.MEMBER, slow=True)
def mark_resource(call: Call) -> None:
    if strangers := sorted(call.body.keys() - {"mark_unhealthy", "resource_status_reason"}):
        raise bad_request(f"Invalid keys in resource mark unhealthy {strangers}")
    if "mark_unhealthy" not in call.body:
        raise bad_request("Missing mandatory (mark_unhealthy) key from mark unhealthy request")
    unhealthy = as_flag("mark_unhealthy", call.body["mark_unhealthy"])
    reason, view = call.label("resource_status_reason", ""), addressed(call)
    row, root = _named_or_identified(view, call["resource_name"]), view.root
    transport = call.service.transport(call.caller, root)
    try:
        mark_unhealthy(
            call.service.engine, root, transport, row.address, unhealthy=unhealthy, reason=reason
        )
    except BusyError:
        message = f"Stack {root.name} already has an action ({root.action}) in progress."
        raise ApiError(409, "ActionInProgress", message) from None


def _named_or_identified(view: StackView, key: str) -> Row:
    """Autoscalers know a server by its id alone."""
    rows = view.children()
    if not any(row.address.name == key for row in rows):
        for row in rows:
            if key in (row.physical_id, row.contents.reference):
                return row
    return view.resource(key)
