"""The plan of a create or an update, in the shape of Heat's previews."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from hotplate.address import ROOT, Address
from hotplate.catalog import resource_type
from hotplate.language.values import Unknown, Value
from hotplate.plan.changes import Change
from hotplate.plan.stack_state import StackState
from hotplate.plan.state_values import root_parameters
from hotplate.server.api.call import Call, Json
from hotplate.server.api.operations import prepare_create, prepare_update
from hotplate.server.api.routing import STACK, Role, Routes
from hotplate.server.api.showing import described, summary_of
from hotplate.server.api.stack_views import addressed_root, link, timestamp
from hotplate.state.records import COMPLETE, INIT, Stack
from hotplate.state.resources import ResourceState

routes = Routes()

_NO_ID = "None"
_SECTIONS = {"create": "added", "update": "updated", "replace": "replaced", "delete": "deleted"}


@routes.add("POST", "/stacks/preview", Role.READER, slow=True)
def preview_create(call: Call) -> Json:
    prepared = prepare_create(call, None, call.service.transport(call.caller))
    stack, program = prepared.stack._replace(id=_NO_ID), prepared.program
    assert program is not None
    summary = summary_of(program.root, root_parameters(program))
    preview = _Preview(stack, prepared.plan.changes)
    outputs = [
        {"output_key": k, "description": v, "output_value": None}
        for k, v in summary.outputs.items()
    ]
    return {
        "stack": {
            **described(summary, _NO_ID, stack.name, stack.project_id, stack.settings),
            "links": [link(call.url(stack.project_id, "stacks", stack.name, _NO_ID))],
            "parent": None,
            "creation_time": timestamp(time.time()),
            "updated_time": None,
            "deletion_time": None,
            "outputs": outputs,
            "resources": preview.tree(ROOT),
        }
    }


@routes.add("PUT PATCH", f"{STACK}/preview", Role.MEMBER, slow=True)
def preview_update(call: Call) -> Json:
    stack, nested = addressed_root(call).root, call.flag("show_nested")
    prepared = prepare_update(call, stack, call.service.transport(call.caller, stack))
    state, changes = prepared.state, prepared.plan.changes
    assert state is not None
    preview = _Preview(stack, changes, state)
    sections: Json = {name: [] for name in ("unchanged", *_SECTIONS.values())}
    for change in changes:
        if nested or len(change.address) == 1:
            sections[_SECTIONS[change.action]].append(preview.of_change(change))
    changing = {change.address for change in changes}
    for row in state.rows.values():
        if (nested or len(row.address) == 1) and row.address not in changing and row.current:
            sections["unchanged"].append(preview.of_resource(row.address, row.type, row))
    return {"resource_changes": sections}


class _Preview:
    """A plan's changes as the resources that Heat's previews list."""

    def __init__(
        self, stack: Stack, changes: Sequence[Change], state: StackState | None = None
    ) -> None:
        self._stack, self._state = stack, state
        self._children: Mapping[Address, list[Change]] = defaultdict(list)
        self._required_by: Mapping[Address, list[str]] = defaultdict(list)
        for change in changes:
            self._children[change.address.parent].append(change)
            for name in change.after:
                self._required_by[change.address.parent.child(name)].append(change.address.name)

    def tree(self, address: Address) -> list[Any]:
        """The resources of a scope. A list stands in the place of each nested stack."""
        return [
            self.tree(each.address) if each.nests else self.of_change(each)
            for each in self._children[address]
        ]

    def of_change(self, change: Change) -> Json:
        kind = resource_type(change.canonical_type)
        attributes = kind.attributes if kind else ()
        unset = dict.fromkeys(kind.properties if kind and change.action == "create" else ())
        return {
            **self.of_resource(change.address, change.type, self._row(change.address)),
            "attributes": {name: None for name in attributes if name != "show"},
            "properties": unset | {each.name: _known(each.new) for each in change.differences},
            # These two are ours.
            "certain": change.certain,
            "because": change.because,
        }

    def of_resource(self, address: Address, type_name: str, row: ResourceState | None) -> Json:
        stack = self._identity(address.parent)
        shown = {
            "resource_name": address.name,
            "resource_type": type_name,
            "physical_resource_id": (row and row.masked_id) or "",
            "resource_action": row.action if row else INIT,
            "resource_status": row.status if row else COMPLETE,
            "resource_status_reason": row.reason if row else "",
            "creation_time": timestamp(row.created_at) if row else None,
            "updated_time": timestamp(row.updated_at or row.created_at) if row else None,
            "resource_identity": {**stack, "path": f"/resources/{address.name}"},
            "stack_identity": stack,
            "stack_name": stack["stack_name"],
            "required_by": self._required_by.get(address, []),
            "description": "",
            "metadata": {},
            "attributes": {},
        }
        return {**shown, "parent_resource": address.parent.name} if address.parent else shown

    def _row(self, address: Address) -> ResourceState | None:
        return self._state.at(address) if self._state else None

    def _identity(self, address: Address) -> Json:
        stack, holder = self._stack, self._row(address)
        name, stack_id = "-".join((stack.name, *address)), _NO_ID if address else stack.id
        if holder is not None and holder.physical_id:
            name, stack_id = holder.name, holder.physical_id
        return {"tenant": stack.project_id, "stack_name": name, "stack_id": stack_id, "path": ""}


def _known(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _known(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_known(item) for item in value]
    return None if isinstance(value, Unknown) else value
