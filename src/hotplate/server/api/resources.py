"""The resources of a stack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from hotplate.app.lifecycle import mark_unhealthy
from hotplate.language.values import Value, has_unknown
from hotplate.masking import MASK, mask_within
from hotplate.plan.stack_state import driver_of
from hotplate.server.api.call import Call, Json, as_flag, segment, states
from hotplate.server.api.errors import ApiError, bad_request
from hotplate.server.api.routing import RESOURCE, STACK, Role, Routes
from hotplate.server.api.stack_views import RecordedTree, StackView, addressed, link, timestamp
from hotplate.state.resources import ResourceState
from hotplate.store.lease import BusyError
from hotplate.store.resources import descendants
from hotplate.tree.expand import template_scope_around
from hotplate.tree.reader import Reader
from hotplate.tree.scope import Node
from hotplate.tree.trace import Mark

routes = Routes()

_FILTERS = {"type", "status", "name", "action", "id", "physical_resource_id"}
_OPTIONS = {"nested_depth", "with_detail"}


@routes.add("GET", f"{STACK}/resources", Role.READER)
def list_resources(call: Call) -> Json:
    if unknown := sorted({*call.request.query_params} - _FILTERS - _OPTIONS):
        raise bad_request(f"Invalid filter parameters {unknown}")
    view, depth, wanted = addressed(call, deleted=True), call.number("nested_depth"), _filter(call)
    scopes: dict[int, list[ResourceState]] = defaultdict(list)
    shown = descendants(call.store, view.root.id, view.address) if depth else view.children()
    for row in shown:
        scopes[row.parent].append(row)

    def listed(scope: StackView, depth: int) -> Iterator[tuple[ResourceState, Json]]:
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
    tree = RecordedTree(view, view.address, anew=True)
    detailed = tree.evaluate(lambda: [each | _details(call, tree, row) for row, each in found])
    return {"resources": detailed}


def _filter(call: Call) -> Callable[[ResourceState], bool]:
    actions, statuses = states(call.values("action"), call.values("status"))
    names, types = call.values("name"), call.values("type")
    ids = call.values("id", "physical_resource_id")

    def wanted(row: ResourceState) -> bool:
        return (
            (not actions or row.action in actions)
            and (not statuses or row.status in statuses)
            and (not names or row.address.name in names)
            and (not ids or _id_for(call, row) in ids)
            and (not types or any(each in row.type for each in types))
        )

    return wanted


def _required_by(siblings: Sequence[ResourceState]) -> Mapping[int, list[str]]:
    names, serials = defaultdict(list), {row.serial for row in siblings}
    among = cache(serials.intersection)  # they may all require the members of another group
    for row in siblings:
        for serial in (serials & row.requires.own).union(*map(among, row.requires.shared)):
            names[serial].append(row.address.name)
    return names


def _id_for(call: Call, row: ResourceState) -> str:
    """The physical id to show. A member's tools act on it, so they get a secret one too."""
    shown = row.shown_id
    return (row.physical_id if shown and not call.is_reader else shown) or ""


def _summary(view: StackView, row: ResourceState, required_by: Mapping[int, list[str]]) -> Json:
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
    tree = RecordedTree(view, row.address, anew=True)
    details = tree.evaluate(lambda: _details(call, tree, row, call.values("with_attr")))
    return {"resource": _summary(view, row, _required_by(view.children())) | details}


def _details(call: Call, tree: RecordedTree, row: ResourceState, also: Sequence[str] = ()) -> Json:
    """A resource's description and attributes. As in Heat, `show` stands for all of those."""
    scope = tree.scope(row.address.parent)
    if scope is None or (node := scope.nodes.get(row.address.name)) is None:
        return {"description": "", "attributes": {}}

    def attribute(name: str) -> Value:
        reader = Reader(template_scope_around(node))
        value = reader.attribute_of(node, name, (), node.span)
        if not call.is_reader or value is None or has_unknown(value):
            return value
        if Mark.SECRET not in reader.trace:
            # The cloud may tell of a secret that this object was never given by the stack.
            return mask_within(value, tree.secrets.mask) if driver_of(row).outside_effect else value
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
    if unknown := sorted(call.body.keys() - {"mark_unhealthy", "resource_status_reason"}):
        raise bad_request(f"Invalid keys in resource mark unhealthy {unknown}")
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


def _named_or_identified(view: StackView, key: str) -> ResourceState:
    """The resource with this name or physical id. Autoscalers know a server by its id alone."""
    rows = view.children()
    if not any(row.address.name == key for row in rows):
        for row in rows:
            if key in (row.physical_id, row.contents.reference):
                return row
    return view.resource(key)
