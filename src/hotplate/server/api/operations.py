"""Creating, updating and deleting a stack, and its actions."""

from __future__ import annotations

from functools import partial

from starlette.responses import Response

from hotplate.app import PreparedOperation, Request, deploy, new_stack
from hotplate.app.lifecycle import prepare_action, prepare_unattended_delete
from hotplate.cloud.transport import Transport
from hotplate.server.api.call import Call, as_flag
from hotplate.server.api.errors import ApiError, bad_request, forbidden, not_supported
from hotplate.server.api.exports import prepare_adoption
from hotplate.server.api.routing import STACK, Role, Routes, reply
from hotplate.server.api.stack_views import StackView, addressed_root, link
from hotplate.server.api.submissions import (
    bundle_of,
    patched_bundle,
    plan_options_of,
    settings_of,
    timeout_of,
)
from hotplate.server.api.type_policy import enforce_type_policy
from hotplate.state.options import PlanOptions
from hotplate.state.records import (
    CHECK,
    COMPLETE,
    CREATE,
    IN_PROGRESS,
    RESUME,
    SUSPEND,
    UPDATE,
    Action,
    Settings,
    Stack,
)
from hotplate.store.database import Transaction
from hotplate.store.listing import live_stacks

routes = Routes()


def prepare_create(call: Call, _: None, transport: Transport) -> PreparedOperation:
    if (name := call.label("stack_name")) is None:
        raise bad_request("No stack name specified")
    if "converge" in call.body:
        raise bad_request(
            "converge flag only supported in stack update (or update preview) request."
        )
    settings = settings_of(call, Settings())
    if live_stacks(call.store, call.caller.project_id, name):
        raise ApiError(409, "StackExists", f"The Stack ({name}) already exists.")
    stack = new_stack(name, transport.identity)._replace(settings=settings)
    if call.field("adopt_stack_data", str, dict):
        return prepare_adoption(call, stack, transport)
    request = Request(
        bundle_of(call),
        options=plan_options_of(call, settings),
        settings=settings,
        ignore=call.config.ignore,
    )
    return enforce_type_policy(
        call, deploy.prepare_up(call.service.engine, stack, transport, request)
    )


def prepare_update(call: Call, stack: Stack, transport: Transport) -> PreparedOperation:
    patch = call.request.method == "PATCH"
    bundle = patched_bundle(call, StackView(call, stack).program) if patch else bundle_of(call)
    settings = settings_of(call, stack.settings, keeps_tags=patch)
    request = Request(
        bundle,
        options=plan_options_of(call, settings),
        settings=settings,
        ignore=call.config.ignore,
        repair=as_flag("converge", call.body.get("converge") or False),
        unattended=True,
    )
    prepared = enforce_type_policy(
        call, deploy.prepare_up(call.service.engine, stack, transport, request)
    )
    # The engine takes the same files for a create's second try. A client waits for UPDATE_*.
    return prepared._replace(action=UPDATE)


@routes.add("POST", "/stacks", Role.MEMBER, slow=True)
def create_stack(call: Call) -> Response:
    view = StackView(call, call.service.operate(call.caller, None, partial(prepare_create, call)))
    body = {"stack": {"id": view.id, "links": [link(view.url)]}}
    return reply(body, 201, {"Location": view.url})


@routes.add("PUT PATCH", STACK, Role.MEMBER, slow=True)
def update_stack(call: Call) -> Response:
    call.service.operate(call.caller, addressed_root(call).root, partial(prepare_update, call))
    return Response(status_code=202)


@routes.add("DELETE", STACK, Role.MEMBER)
def delete_stack(call: Call) -> Response:
    stack = addressed_root(call).root
    options = PlanOptions(timeout=timeout_of(call, stack.settings))
    call.service.operate(
        call.caller, stack, lambda now, _: prepare_unattended_delete(call.store, now, options)
    )
    return Response(status_code=204)


_ACTIONS: dict[str, Action] = {"suspend": SUSPEND, "resume": RESUME, "check": CHECK}
_CANCELLABLE = {"cancel_update": (UPDATE,), "cancel_without_rollback": (CREATE, UPDATE)}


@routes.add("POST", f"{STACK}/actions", Role.READER)
def act(call: Call) -> None:
    names = list(call.body if call.content else ())
    if len(names) != 1:
        raise bad_request("Multiple actions specified" if names else "No action specified")
    if (name := names[0]) not in (*_ACTIONS, *_CANCELLABLE):
        raise bad_request(f"Invalid action {name} specified")
    if name != "check" and Role.MEMBER.value not in call.caller.roles:
        raise forbidden()
    stack = addressed_root(call).root
    if name in _CANCELLABLE:
        if stack.status != IN_PROGRESS or stack.action not in _CANCELLABLE[name]:
            raise not_supported(f"Cancelling update when stack is {stack.state}")
        _cancel(call, stack, roll_back=name == "cancel_update")
    elif name == "check" or (stack.action, stack.status) != (_ACTIONS[name], COMPLETE):
        engine, timeout = call.service.engine, timeout_of(call, stack.settings)
        call.service.operate(
            call.caller,
            stack,
            lambda now, _: prepare_action(engine, now, _ACTIONS[name], timeout=timeout),
        )


def _cancel(call: Call, stack: Stack, *, roll_back: bool) -> None:
    """Cancel the operation. As in Heat, with no rollback it fails at once, yet calls finish."""

    def fail_now(connection: Transaction, _: str) -> None:
        call.store.show_as_cancelled(connection, stack)
        call.service.jobs.enqueue(connection, stack.id)

    if roll_back:
        enqueue = call.service.jobs.enqueue
        call.store.enqueue(stack.id, "cancel-and-roll-back", stack.operation, None, enqueue)
    else:
        call.store.enqueue(stack.id, "cancel-gently", stack.operation, None, fail_now)
