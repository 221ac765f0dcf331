"""What can be done to a server, and its console."""

from __future__ import annotations

from collections.abc import Callable

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox import glance
from hotplate.sandbox.nova import flavors
from hotplate.sandbox.nova.api import (
    GUEST,
    SERVER,
    TASK,
    checked_metadata,
    need_state,
    quotas,
    service,
    state,
)
from hotplate.sandbox.routing import Call
from hotplate.sandbox.tables import Refusal

# For each action that only changes the status: from what, through which task, to what.
_SWITCHES = {
    "suspend": (("ACTIVE",), "suspending", "SUSPENDED"),
    "resume": (("SUSPENDED",), "resuming", "ACTIVE"),
    "os-stop": (("ACTIVE", "ERROR"), "powering-off", "SHUTOFF"),
    "os-start": (("SHUTOFF",), "powering-on", "ACTIVE"),
    "reboot": (("ACTIVE", "SHUTOFF", "ERROR"), "rebooting", "ACTIVE"),
    "changePassword": (("ACTIVE",), "updating_password", "ACTIVE"),
}


def _work(call: Call, server: Json, task: str, outcome: Json, status: str | None = None) -> None:
    call.save(SERVER, server | {TASK: task, "status": status or server["status"]})
    call.later(SERVER, server["id"], outcome | {"updated": call.timestamp})


def _resize(call: Call, server: Json, fields: Json) -> None:
    need_state(server, "resize", "ACTIVE", "SHUTOFF")
    old, new = server["flavor"], flavors.embedded(call, fields["flavorRef"])
    if new == old:
        raise Refusal(400, "When resizing, instances must change flavor!")
    quotas.check(call, cores=new["vcpus"] - old["vcpus"], ram=new["ram"] - old["ram"])
    resized = state("VERIFY_RESIZE") | {"flavor": new, "_before_resize": server["status"]}
    outcome = resized if flavors.fits_a_host(new) else state(server["status"])
    _work(call, server, "resize_prep", outcome, "RESIZE")


def _confirm_resize(call: Call, server: Json, fields: Json) -> None:
    need_state(server, "confirmResize", "VERIFY_RESIZE")
    if (status := server.pop("_before_resize", None)) is None:
        raise Refusal(400, "Instance has not been resized.")
    call.save(SERVER, server)
    call.later(SERVER, server["id"], state(status))


def _rebuild(call: Call, server: Json, fields: Json) -> None:
    need_state(server, "rebuild", "ACTIVE", "SHUTOFF", "ERROR")
    image_id = glance.bootable(call, fields["imageRef"])["id"]
    server["image"] = server["image"] and {"id": image_id}
    server["metadata"] = checked_metadata(fields.get("metadata") or server["metadata"])
    guest = call.need(GUEST, server["id"])
    user_data = fields.get("user_data", guest["user_data"])
    call.save(GUEST, {"id": guest["id"], "user_data": user_data, "console": ""})
    call.record_loss(SERVER, server["id"], "overwritten")
    status = "SHUTOFF" if server["status"] == "SHUTOFF" else "ACTIVE"
    _work(call, server, "rebuilding", state(status), "REBUILD")


def _create_image(call: Call, server: Json, fields: Json) -> Json:
    need_state(server, "createImage", "ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED")
    properties = fields.get("metadata", {}) | {"instance_uuid": server["id"]}
    _work(call, server, "image_snapshot", {TASK: None})
    return {"image_id": glance.add_snapshot(call, fields["name"], properties)}


def _reset_state(call: Call, server: Json, fields: Json) -> None:
    call.save(SERVER, server | state(fields["state"].upper()))


def _console_output(call: Call, server: Json, fields: Json) -> Json:
    lines = call.need(GUEST, server["id"])["console"].splitlines(keepends=True)
    length = int(fields["length"]) if fields.get("length") is not None else -1
    return {"output": "".join(lines if length < 0 else lines[max(len(lines) - length, 0) :])}


_ACTIONS: dict[str, Callable[[Call, Json, Json], Json | None]] = {
    "confirmResize": _confirm_resize,
    "createImage": _create_image,
    "os-getConsoleOutput": _console_output,
    "os-resetState": _reset_state,
    "rebuild": _rebuild,
    "resize": _resize,
}


@service.route("POST", "/servers/{id}/action")
def _act(call: Call, id: str) -> Response:
    server, action = call.need(SERVER, id), next(iter(call.body()), "")
    if action in _ACTIONS:
        return Response(202, _ACTIONS[action](call, server, call.body()[action] or {}))
    if action not in _SWITCHES:
        raise Refusal(400, f"There is no such action: {action}")
    statuses, task, status = _SWITCHES[action]
    need_state(server, action, *statuses)
    _work(call, server, task, state(status))
    return Response(202)


@service.route("POST", "/servers/{id}/remote-consoles")
def _open_console(call: Call, id: str) -> Json:
    console = call.body("remote_console")
    if console["type"] != "novnc":
        raise Refusal(400, f"Unavailable console type {console['type']}.")
    url = f"http://sandbox.invalid/console/{call.need(SERVER, id)['id']}"
    return {"remote_console": console | {"url": url}}


# No real Nova has these two. They are for whatever plays the part of the guest.


@service.route("GET", "/servers/{id}/guest")
def _show_guest(call: Call, id: str) -> Json:
    """Its `user_data`, in base64, and its `console`."""
    return {"guest": call.need(GUEST, id)}


@service.route("POST", "/servers/{id}/guest/console")
def _write_to_console(call: Call, id: str) -> None:
    guest = call.need(GUEST, id)
    call.save(GUEST, guest | {"console": guest["console"] + call.body()["text"]})
