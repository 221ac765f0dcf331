"""Key pairs. Each user has names of their own."""

from __future__ import annotations

from base64 import b64decode
from hashlib import md5

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.nova.api import KEYPAIR, service
from hotplate.sandbox.routing import USER_ID, Call
from hotplate.sandbox.tables import Refusal


def _id(name: str, user_id: str | None) -> str:
    return name if user_id in (None, USER_ID) else f"{user_id}/{name}"


def _named(call: Call, name: str) -> Json:
    return call.need(KEYPAIR, _id(name, call.request.params.get("user_id")))


def need_key(call: Call, name: str) -> None:
    if call.get(KEYPAIR, name) is None:
        call.stand_in("nova.keypair", name)


@service.stand_in("nova.keypair", KEYPAIR)
def _foreign_key(call: Call, id: str, name: str) -> None:
    if call.was_removed(name):
        raise Refusal(404, f"Key pair {name} could not be found.")
    call.add(KEYPAIR, {"id": id, "name": name, "public_key": "", "type": "ssh"})


def _fingerprint(call: Call, public_key: str) -> str:
    try:
        blob = b64decode(public_key.split()[1], validate=True)
    except (IndexError, ValueError):
        blob = public_key.encode()
        if "BEGIN CERTIFICATE" not in public_key:  # as a rehearsal's made-up parameter would be
            call.notes.append("accepted a public key that Nova would refuse")
    return md5(blob, usedforsecurity=False).digest().hex(":")


@service.route("GET", "/os-keypairs")
def _list(call: Call) -> Json:
    owner = {"user_id": call.request.params.get("user_id", USER_ID)}
    return {"keypairs": [{"keypair": key} for key in call.find(KEYPAIR, owner)]}


@service.route("POST", "/os-keypairs")
def _create(call: Call) -> Response:
    key = {"type": "ssh", "user_id": USER_ID} | call.body("keypair")
    if not key.get("public_key"):
        raise Refusal(400, "'public_key' is a required property")
    key |= {"id": _id(key["name"], key["user_id"]), "created_at": call.timestamp}
    key["fingerprint"] = _fingerprint(call, key["public_key"])
    return Response(201, {"keypair": call.add(KEYPAIR, key)})


@service.route("GET", "/os-keypairs/{name}")
def _show(call: Call, name: str) -> Json:
    return {"keypair": _named(call, name)}


@service.route("DELETE", "/os-keypairs/{name}")
def _delete(call: Call, name: str) -> None:
    call.remove(KEYPAIR, _named(call, name)["id"])
