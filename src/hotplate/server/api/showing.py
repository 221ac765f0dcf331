"""One stack: its status, outputs, template, environment and files."""

from __future__ import annotations

import json
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from starlette.responses import Response

from hotplate.app import known_outputs
from hotplate.language.parameters import LIST_PARAMETER, Parameter
from hotplate.language.program import Program
from hotplate.language.template import Template
from hotplate.language.values import Value, has_unknown
from hotplate.limits import Limits
from hotplate.masking import MASK
from hotplate.plan.state_values import root_parameters
from hotplate.server.api.call import Call, Json, segment
from hotplate.server.api.errors import ApiError, forbidden, not_found
from hotplate.server.api.readers import masked_file, masked_template
from hotplate.server.api.routing import STACK, Role, Routes, reply
from hotplate.server.api.stack_views import (
    RecordedTree,
    StackView,
    addressed,
    find_stack,
    guests_own,
    link,
    timestamp,
)
from hotplate.server.api.wording import reworded, stack_reason
from hotplate.state.records import ROLLBACK, Outputs, Settings
from hotplate.store.store import Store
from hotplate.tree.reader import AWS_REGION
from hotplate.tree.scope import Scope, TemplateScope
from hotplate.tree.secrecy import secrecy_of
from hotplate.tree.trace import Mark

routes = Routes()


class TemplateSummary(NamedTuple):
    """What a stack's template and parameter values add to its description."""

    description: Any = "No description"
    parameters: Mapping[str, str] = {}
    outputs: Mapping[str, Any] = {}  # their descriptions
    is_hot: bool = True


def summary_of(
    template: Template, values: Mapping[str, Value], secret: Container[str] = ()
) -> TemplateSummary:
    return TemplateSummary(
        template.description or "No description",
        {
            name: MASK if each.hidden or name in secret else _as_text(each, values.get(name))
            for name, each in template.parameters.items()
        },
        {
            name: each.description or "No description given"
            for name, each in template.outputs.items()
        },
        template.version.format == "hot",
    )


def _as_text(parameter: Parameter, value: Value) -> str:
    if has_unknown(value):
        return ""
    if parameter.type == "json":
        return json.dumps(value)
    return ",".join(value) if parameter.type == LIST_PARAMETER else str(value)


@lru_cache(maxsize=512)
def _root_summary(
    store: Store, limits: Limits, stack_id: str, revision: int, masks: bool
) -> TemplateSummary:
    """The summary of a revision. It never changes, and waiting clients ask every second."""
    program = Program(store.bundle(stack_id, revision), limits)
    secret = secrecy_of(program).parameters[program.root.file] if masks else ()
    return summary_of(program.root, root_parameters(program), secret)


def _summary_and_outputs(view: StackView, *, with_outputs: bool) -> tuple[TemplateSummary, Outputs]:
    store, root = view.call.store, view.root
    if view.holder is None:
        engine = view.call.service.engine
        summary = _root_summary(store, engine.limits, root.id, root.revision, view.call.is_reader)
        # A create that is rolled back goes back to a stack that has nothing.
        if root.action == ROLLBACK and root.good_revision is None:
            summary = summary._replace(outputs={})
        return summary, engine.outputs(root) if with_outputs and summary.outputs else Outputs()
    tree = RecordedTree(view, view.address)
    if not isinstance(scope := tree.scope(view.address), TemplateScope):
        return TemplateSummary(), Outputs()
    secret = [name for name, trace in scope.parameter_traces.items() if Mark.SECRET in trace]
    outputs = Outputs()
    if with_outputs:
        outputs = tree.evaluate(lambda: known_outputs(tree.reader, scope))
    return summary_of(scope.template, scope.parameters, secret), outputs


def _output(call: Call, summary: TemplateSummary, outputs: Outputs, name: str) -> Json:
    shown = {"output_key": name, "description": summary.outputs[name]}
    if name in outputs.errors:
        shown["output_error"] = reworded(outputs.errors[name])
    return {
        **shown,
        "output_value": (outputs.masked if call.is_reader else outputs.values).get(name),
    }


def described(
    summary: TemplateSummary, stack_id: str, name: str, project_id: str, settings: Settings
) -> Json:
    """What a stack and the preview of one have in common."""
    pseudo = {"OS::stack_id": stack_id, "OS::stack_name": name, "OS::project_id": project_id}
    if not summary.is_hot:
        arn = f"arn:openstack:heat::{project_id}:stacks/{name}/{stack_id}"
        pseudo = {"AWS::StackId": arn, "AWS::StackName": name, "AWS::Region": AWS_REGION}
    return {
        "id": stack_id,
        "stack_name": name,
        "description": summary.description,
        "template_description": summary.description,
        "parameters": {**pseudo, **summary.parameters},
        "capabilities": [],
        "notification_topics": [],
        "disable_rollback": settings.disable_rollback,
        "timeout_mins": settings.timeout_minutes,
        "stack_owner": settings.owner,
        "stack_user_project_id": None,
        "tags": tags_of(settings),
    }


def tags_of(settings: Settings) -> list[str]:
    return settings.tags.split(",") if settings.tags else []


def stack_details(view: StackView, *, with_outputs: bool) -> Json:
    root, own = view.root, view.holder or view.root
    with_outputs = with_outputs and root.deleted_at is None
    summary, outputs = _summary_and_outputs(view, with_outputs=with_outputs)
    details = {
        **described(summary, view.id, view.name, root.project_id, root.settings),
        "links": [link(view.url)],
        "parent": view.parent_id,
        "stack_status": own.state,
        "stack_status_reason": stack_reason(own.action, own.status, own.reason),
        "creation_time": timestamp(own.created_at),
        "updated_time": timestamp(own.updated_at),
        "deletion_time": timestamp(root.deleted_at),
    }
    if with_outputs:
        details["outputs"] = [
            _output(view.call, summary, outputs, name) for name in summary.outputs
        ]
    return details


def _redirect(call: Call, view: StackView, below: str = "") -> Response:
    query = call.request.url.query
    location = view.url + below + (f"?{query}" if query else "")
    return reply({"message": f"The stack is at {location}"}, 302, {"Location": location})


@routes.add("GET POST PUT PATCH DELETE", "/stacks/arn:{arn:path}", Role.READER)
def look_up_arn(call: Call) -> Response:
    """Redirect from an ARN, which clients have from `get_resource`, to its stack."""
    _, _, stack_id, *rest = (*call["arn"].split("/"), "", "")
    below = "".join(f"/{segment(each)}" for each in rest if each)
    return _redirect(call, find_stack(call, stack_id), below)


@routes.add("GET POST PUT PATCH DELETE", "/stacks/{stack_name}", Role.GUEST)
def look_up(call: Call) -> Response:
    if not call.is_guest:
        return _redirect(call, find_stack(call, call["stack_name"]))
    view, _ = guests_own(call)
    if call["stack_name"] not in (view.name, view.id):
        raise forbidden()
    return _redirect(call, view)


def look_up_part(call: Call) -> Response:
    part = call.request.url.path.rpartition("/")[2]
    return _redirect(call, find_stack(call, call["stack_name"]), f"/{part}")


for _part in ("resources", "events", "template", "actions", "environment", "files", "outputs"):
    routes.add("GET POST", f"/stacks/{{stack_name}}/{_part}", Role.READER)(look_up_part)


@routes.add("GET", STACK, Role.READER)
def show_stack(call: Call) -> Json:
    view = addressed(call, deleted=True)
    return {"stack": stack_details(view, with_outputs=call.flag("resolve_outputs", True))}


@routes.add("GET", f"{STACK}/outputs", Role.READER)
def list_outputs(call: Call) -> Json:
    summary, _ = _summary_and_outputs(addressed(call), with_outputs=False)
    return {"outputs": [{"output_key": k, "description": v} for k, v in summary.outputs.items()]}


@routes.add("GET", f"{STACK}/outputs/{{output_key}}", Role.READER)
def show_output(call: Call) -> Json:
    summary, outputs = _summary_and_outputs(addressed(call), with_outputs=True)
    if (name := call["output_key"]) not in summary.outputs:
        raise ApiError(404, "NotFound", f"Specified output key {name} not found.")
    return {"output": _output(call, summary, outputs, name)}


@routes.add("GET", f"{STACK}/template", Role.READER)
def show_template(call: Call) -> Any:
    if (view := addressed(call, deleted=True)).holder is None:
        root = view.program.root
        return masked_template(view.program, root) if call.is_reader else root.data
    if (scope := RecordedTree(view, view.address).scope(view.address)) is None:
        raise not_found("Template", view.name)
    if call.is_reader and isinstance(scope, TemplateScope):
        return masked_template(view.program, scope.template)
    return template_of(scope)


def template_of(scope: Scope) -> Any:
    """A scope's template. A group has no file, so it gets one that lists its members."""
    if isinstance(scope, TemplateScope):
        return scope.template.data
    group, given = scope.holder.target.group, scope.holder.resolved
    assert group is not None and given is not None
    members = {}
    for name, node in scope.nodes.items():
        properties, _ = group.member(given.properties, name)
        shown = dict.fromkeys(properties, MASK) if given.secret_names else properties
        members[name] = {"type": node.type_name, "properties": shown}
    return {"heat_template_version": "2016-10-14", "resources": members}


@routes.add("GET", f"{STACK}/environment", Role.READER)
def show_environment(call: Call) -> Json:
    view = addressed(call, deleted=True)
    program, data = view.program, view.program.environment.data
    hidden = {p.name for each in program.templates() for p in each.parameters.values() if p.hidden}
    hidden |= secrecy_of(program).names if call.is_reader else set()
    for section in ("parameters", "parameter_defaults"):
        data[section] = {k: MASK if k in hidden else v for k, v in data[section].items()}
    if view.holder is not None:
        data["parameters"] = _summary_and_outputs(view, with_outputs=False)[0].parameters
    return data


@routes.add("GET", f"{STACK}/files", Role.READER)
def show_files(call: Call) -> Json:
    program = addressed(call, deleted=True).program
    files = sent_files(program)
    return {name: masked_file(program, name) for name in files} if call.is_reader else files


def sent_files(program: Program) -> Json:
    """A revision's files, without the environments, which hold hidden parameters' values."""
    bundle = program.bundle
    own = (bundle.template, *bundle.environments)
    return {name: text for name, text in bundle.files.items() if name not in own}
