"""Software configs and deployments."""

from __future__ import annotations

import asyncio

from starlette.responses import Response

from hotplate.catalog import resource_type
from hotplate.cloud.client import Cloud
from hotplate.drivers.base import Resource
from hotplate.drivers.heat import agents
from hotplate.drivers.heat.configs import software_config
from hotplate.errors import NotFoundError
from hotplate.guest.metadata import stored_resource
from hotplate.server.api.call import Call, Json
from hotplate.server.api.errors import ApiError, bad_request, forbidden
from hotplate.server.api.guests import send_signal
from hotplate.server.api.readers import masked_config, masked_deployment
from hotplate.server.api.routing import Role, Routes
from hotplate.server.api.stack_views import StackView, guests_own
from hotplate.state.records import COMPLETE, FAILED
from hotplate.store.counts import Counted
from hotplate.store.software import Check, ConfigInUseError, Software

routes = Routes()

_CONFIGS, _DEPLOYMENTS = "/software_configs", "/software_deployments"
_CONFIG, _DEPLOYMENT = f"{_CONFIGS}/{{config_id}}", f"{_DEPLOYMENTS}/{{deployment_id}}"


@routes.add("GET", _CONFIGS, Role.READER)
def list_configs(call: Call) -> Json:
    configs = Software(call.store).configs(call.project)
    if (marker := call.value("marker")) in (ids := [each["id"] for each in configs]):
        configs = configs[ids.index(marker) + 1 :]
    return {"software_configs": configs[: call.number("limit")]}


@routes.add("POST", _CONFIGS, Role.MEMBER)
def create_config(call: Call) -> Json:
    fields = {
        "name": call.label("name"),
        "group": call.label("group"),
        "config": call.body.get("config"),
        "inputs": _declarations(call, "inputs", default=None),
        "outputs": _declarations(call, "outputs", error_output=False),
        "options": call.field("options", dict, default={}),
    }
    check = _quota(call, "software_configs")
    return {
        "software_config": Software(call.store).add_config(call.caller.project_id, fields, check)
    }


def _quota(call: Call, what: Counted) -> Check:
    return lambda adding: call.service.enforce_quota(adding, call.caller.project_id, what)


def _declarations(call: Call, section: str, **defaults: object) -> list[Json]:
    given = call.field(section, list, default=[])
    if not all(isinstance(each, dict) and isinstance(each.get("name"), str) for each in given):
        raise bad_request(f"Each of the {section} must be an object with a name.")
    return [{"type": "String", "description": "", **defaults, **each} for each in given]


@routes.add("GET", _CONFIG, Role.READER)
def show_config(call: Call) -> Json:
    try:
        config = Software(call.store).config(call.project, call["config_id"])
    except NotFoundError:
        written = _resource_with_id(call, call["config_id"], call.project)
        if written is None or (found := software_config(written)) is None:
            raise
        config = found
    return {"software_config": masked_config(config) if call.is_reader else config}


def _resource_with_id(
    call: Call, id: str, project_id: str | None, cloud: Cloud | None = None
) -> Resource | None:
    found = call.store.row_with_id(id, project_id)
    if found is None or resource_type(found[1].canonical_type) is None:
        return None
    return stored_resource(call.store, call.store.stack(found[0]), found[1], cloud)


@routes.add("DELETE", _CONFIG, Role.MEMBER)
def delete_config(call: Call) -> Response:
    try:
        Software(call.store).delete_config(call.project, call["config_id"])
    except ConfigInUseError as error:
        raise bad_request(error.message, "InvalidRestrictedAction") from None
    return Response(status_code=204)


@routes.add("GET", _DEPLOYMENTS, Role.READER)
def list_deployments(call: Call) -> Json:
    found = Software(call.store).deployments(call.project, call.value("server_id"))
    return {
        "software_deployments": list(map(masked_deployment, found)) if call.is_reader else found
    }


@routes.add("GET", f"{_DEPLOYMENTS}/metadata/{{server_id}}", Role.GUEST)
def show_server_configs(call: Call) -> Json:
    project_id = call["project_id"]
    if call.is_guest:
        view, row = guests_own(call)
        if row.physical_id != call["server_id"]:
            raise forbidden()
        project_id = view.root.project_id
    configs = Software(call.store).configs_for(project_id, call["server_id"])
    return {"metadata": list(map(masked_config, configs)) if call.is_reader else configs}


def _deployment_fields(call: Call) -> Json:
    labels = ("config_id", "server_id", "action", "status", "status_reason")
    values = {name: call.field(name, dict) for name in ("input_values", "output_values")}
    return {name: call.label(name) for name in labels} | values


def _push(call: Call, server_id: str) -> None:
    """Update the copy in Swift, from which a server that polls there learns of deployments."""
    cloud = call.service.engine.cloud(call.service.transport(call.caller))
    asyncio.run(agents.push(_resource_with_id(call, server_id, call.caller.project_id, cloud)))


@routes.add("POST", _DEPLOYMENTS, Role.MEMBER, slow=True)
def create_deployment(call: Call) -> Json:
    fields = _deployment_fields(call) | {"output_values": None}
    if not (fields["config_id"] and fields["server_id"]):
        raise bad_request("A deployment needs a config_id and a server_id.")
    check = _quota(call, "software_deployments")
    created = Software(call.store).add_deployment(call.caller.project_id, fields, check)
    _push(call, created["server_id"])
    return {"software_deployment": created}


@routes.add("GET", _DEPLOYMENT, Role.READER)
def show_deployment(call: Call) -> Json:
    found = Software(call.store).deployment(call.project, call["deployment_id"])
    return {"software_deployment": masked_deployment(found) if call.is_reader else found}


@routes.add("PUT", _DEPLOYMENT, Role.MEMBER, slow=True)
def update_deployment(call: Call) -> Json:
    software, key = Software(call.store), (call.project, call["deployment_id"])
    fields = _deployment_fields(call)
    if (owner := software.owner(*key)) is None:
        updated = software.update_deployment(*key, fields)
        _push(call, updated["server_id"])
        return {"software_deployment": updated}
    stack = call.store.stack(owner.stack_id)
    row = call.store.row(stack.id, owner.serial)
    if row is None or fields["status"] not in (COMPLETE, FAILED):
        raise _belongs_to_a_stack()
    # Only its stack writes such a record, so the outcome goes to the stack as a signal.
    details = fields["output_values"] or {}
    if fields["status"] == FAILED:
        details = {**details, "deploy_status_code": details.get("deploy_status_code") or 1}
    send_signal(call, StackView(call, stack), row, details)
    given = {name: fields[name] for name in ("status", "status_reason", "output_values")}
    return {"software_deployment": software.deployment(*key) | given}


@routes.add("DELETE", _DEPLOYMENT, Role.MEMBER, slow=True)
def delete_deployment(call: Call) -> Response:
    software, key = Software(call.store), (call.project, call["deployment_id"])
    if software.owner(*key) is not None:
        raise _belongs_to_a_stack()
    server_id = software.deployment(*key)["server_id"]
    software.delete_deployment(*key)
    _push(call, server_id)
    return Response(status_code=204)


def _belongs_to_a_stack() -> ApiError:
    message = "The deployment belongs to a stack. It can only be set to COMPLETE or FAILED."
    return bad_request(message, "NotSupported")
