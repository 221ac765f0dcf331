"""Heat's export format: giving a stack up without touching its resources, and taking one over."""

from __future__ import annotations

from hotplate.address import ROOT
from hotplate.app import PreparedOperation, deploy
from hotplate.cloud.transport import Transport
from hotplate.errors import InProgressError
from hotplate.importing import heat_export
from hotplate.language.document import parse_document
from hotplate.server.api.call import Call, Json
from hotplate.server.api.errors import not_supported
from hotplate.server.api.routing import STACK, Role, Routes
from hotplate.server.api.showing import sent_files, tags_of, template_of
from hotplate.server.api.stack_views import RecordedTree, StackView, addressed_root
from hotplate.server.api.submissions import bundle_of_adoption, timeout_of
from hotplate.state.options import PlanOptions
from hotplate.state.records import Stack
from hotplate.state.resources import ResourceState
from hotplate.tree.scope import TemplateScope

routes = Routes()


@routes.add("GET", f"{STACK}/export", Role.MEMBER, slow=True)
def export_stack(call: Call) -> Json:
    return _export(_exportable(call))


@routes.add("DELETE", f"{STACK}/abandon", Role.MEMBER, slow=True)
def abandon_stack(call: Call) -> Json:
    view, engine = _exportable(call), call.service.engine
    exported: Json = {}

    def prepare(stack: Stack, transport: Transport) -> PreparedOperation:
        # The export is all that will be left, so no resource may still be coming.
        if engine.unfinished(stack) is not None:
            message = f"Stack {stack.name} already has an action ({stack.action}) in progress."
            raise InProgressError(message)
        exported.update(_export(StackView(call, stack)))
        return deploy.prepare_down(engine, stack, transport, PlanOptions(abandon=True))

    call.service.operate(call.caller, view.root, prepare)
    return exported


def prepare_adoption(call: Call, stack: Stack, transport: Transport) -> PreparedOperation:
    if not call.config.enable_stack_adopt:
        raise not_supported("Stack Adopt")
    engine, data = call.service.engine, call.body["adopt_stack_data"]
    if isinstance(data, str):
        data = parse_document("<adopt_stack_data>", data, engine.limits).value
    entries = heat_export.entries_of(data)
    sent = bundle_of_adoption(call, data)
    options = PlanOptions(timeout=timeout_of(call, stack.settings))
    return deploy.prepare_adoption(engine, stack, transport, sent, entries, options)


def _exportable(call: Call) -> StackView:
    if not call.config.enable_stack_abandon:
        raise not_supported("Stack Abandon")
    return addressed_root(call)


def _export(view: StackView) -> Json:
    tree, root = RecordedTree(view, ROOT), view.root
    state, environment = tree.reader.state, view.program.environment.data
    shared = {
        "files": sent_files(view.program),
        "project_id": root.project_id,
        "stack_user_project_id": None,
        "tags": tags_of(root.settings),
    }

    def of_stack(stack: StackView) -> Json:
        scope = tree.scope(stack.address)
        own, parameters = stack.holder or root, environment["parameters"]
        if stack.holder is not None:
            parameters = scope.parameters if isinstance(scope, TemplateScope) else {}
        rows = (row for row in state.children(stack.serial) if row.current)
        return {
            "id": stack.id,
            "name": stack.name,
            "action": own.action,
            "status": own.status,
            "template": template_of(scope) if scope else {},
            "environment": {**environment, "parameters": parameters},
            "resources": {row.address.name: of_row(stack, row) for row in rows},
            **shared,
        }

    def of_row(stack: StackView, row: ResourceState) -> Json:
        if not row.nests:
            return _resource(row)
        if row.physical_id is None:
            return {}
        nested = of_stack(stack.nested(row))
        if skipped := row.contents.private.get("state", {}).get("skipped"):
            nested["resource_data"] = {"name_blacklist": ",".join(skipped)}
        return nested

    return of_stack(view)


def _resource(row: ResourceState) -> Json:
    data = row.contents.private
    if row.canonical_type == "OS::Heat::TestResource":
        data = {"value": data.get("output")}
    return {
        "name": row.address.name,
        "type": row.type,
        "resource_id": row.physical_id,
        "action": row.action,
        "status": row.status,
        "metadata": row.contents.metadata,
        "resource_data": data,
    }
