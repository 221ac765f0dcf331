"""The snapshots of a stack."""

from __future__ import annotations

from starlette.responses import Response

from hotplate.cloud.port import Transport
from hotplate.engine.approval import refuse_if_doomed
from hotplate.engine.lifecycle import propose_snapshot, propose_snapshot_deletion
from hotplate.engine.proposal import Proposal
from hotplate.language.program import Program
from hotplate.server.api.call import Call, Json
from hotplate.server.api.errors import not_found, not_supported
from hotplate.server.api.readers import masked_template
from hotplate.server.api.routing import STACK, Role, Routes
from hotplate.server.api.stack_views import addressed_root, timestamp
from hotplate.server.api.submissions import timeout_of
from hotplate.server.api.type_policy import hold_to_policy
from hotplate.store.records import COMPLETE, CREATE, IN_PROGRESS, SNAPSHOT, Stack
from hotplate.store.snapshots import Snapshot, parts_of, snapshots_of

routes = Routes()

_ALL = f"{STACK}/snapshots"
_ONE = f"{_ALL}/{{snapshot_id}}"


@routes.add("POST", _ALL, Role.MEMBER)
def take_snapshot(call: Call) -> Json:
    stack, name, engine = addressed_root(call).root, call.label("name"), call.service.engine
    timeout = timeout_of(call, stack.settings)
    stack = call.service.operate(
        call.caller, stack, lambda now, _: propose_snapshot(engine, now, name, timeout=timeout)
    )
    taken = call.store.operations(stack.id, since=stack.operation)[0].options.snapshot_id
    return _shown(call, stack, _find(call, stack, taken))


@routes.add("GET", _ALL, Role.READER)
def list_snapshots(call: Call) -> Json:
    stack = addressed_root(call).root
    return {"snapshots": [_shown(call, stack, each) for each in snapshots_of(call.store, stack.id)]}


@routes.add("GET", _ONE, Role.READER)
def show_snapshot(call: Call) -> Json:
    stack = addressed_root(call).root
    return {"snapshot": _shown(call, stack, _find(call, stack, call["snapshot_id"]))}


@routes.add("DELETE", _ONE, Role.MEMBER)
def delete_snapshot(call: Call) -> Response:
    stack, engine = addressed_root(call).root, call.service.engine
    snapshot = _find(call, stack, call["snapshot_id"])
    if (snapshot.action, snapshot.status) == (CREATE, IN_PROGRESS):
        raise not_supported("Deleting in-progress snapshot")
    call.service.operate(
        call.caller, stack, lambda now, _: propose_snapshot_deletion(engine, now, snapshot)
    )
    return Response(status_code=204)


@routes.add("POST", f"{_ONE}/restore", Role.MEMBER, slow=True)
def restore_snapshot(call: Call) -> Response:
    stack, engine = addressed_root(call).root, call.service.engine
    snapshot, timeout = _find(call, stack, call["snapshot_id"]), timeout_of(call, stack.settings)
    if (snapshot.action, snapshot.status) != (CREATE, COMPLETE):
        raise not_supported("Restoring incomplete snapshot")

    def propose(now: Stack, transport: Transport) -> Proposal:
        proposal = engine.propose_restore(now, transport, snapshot, timeout=timeout)
        refuse_if_doomed(proposal)  # half a restore is worse than none
        return hold_to_policy(call, proposal)

    call.service.operate(call.caller, stack, propose)
    return Response(status_code=202)


def _find(call: Call, stack: Stack, snapshot_id: str) -> Snapshot:
    for each in snapshots_of(call.store, stack.id):
        if each.id == snapshot_id:
            return each
    raise not_found("Snapshot", snapshot_id)


def _shown(call: Call, stack: Stack, snapshot: Snapshot) -> Json:
    program = Program(call.store.bundle(stack.id, snapshot.revision), call.service.engine.limits)
    template = masked_template(program, program.root) if call.is_reader else program.root.data
    saved = {
        part.address: {
            "name": part.address,
            "type": part.role,
            "resource_id": part.physical_id,
            "resource_data": part.data or {},
        }
        for part in parts_of(call.store, stack.id, snapshot.id)
    }
    return {
        "id": snapshot.id,
        "name": snapshot.name,
        "action": snapshot.action,
        "status": snapshot.status,
        "status_reason": snapshot.reason,
        "creation_time": timestamp(snapshot.created_at),
        "data": {
            "id": stack.id,
            "name": stack.name,
            "project_id": stack.project_id,
            "action": SNAPSHOT,
            "status": snapshot.status,
            "template": template,
            "resources": saved,
        },
    }
