"""Barbican. The keys that an order makes are random text, of no use for encrypting."""

from __future__ import annotations

import secrets
from base64 import b64decode, b64encode

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import Call, Service, new_id
from hotplate.sandbox.tables import Refusal, Table

service = Service("key-manager")

TABLES = {
    "secret": Table("secret"),
    "container": Table("secret_container"),
    "order": Table("secret_order"),
}
_ONE = "/(?P<kind>" + "|".join(TABLES) + ")s"
_SECRET = dict.fromkeys(("name", "algorithm", "bit_length", "mode", "expiration"))


def _add(call: Call, kind: str, fields: Json) -> Json:
    """The reference of the new object, under its key."""
    id, now = new_id(), call.timestamp.removesuffix("Z")
    reference = {f"{kind}_ref": f"http://sandbox.invalid/key-manager/{kind}s/{id}"}
    common = {"id": id, "status": "ACTIVE", "created": now, "updated": now}
    call.add(TABLES[kind], fields | common | reference)
    return reference


def _add_secret(call: Call, fields: Json) -> Json:
    secret = _SECRET | {key: fields[key] for key in _SECRET if key in fields}
    secret["secret_type"] = fields.get("secret_type", "opaque")
    if "payload" in fields:
        if "payload_content_type" not in fields:
            raise Refusal(400, "If 'payload' is supplied, 'payload_content_type' must also be.")
        payload = fields["payload"].strip()
        encoded = fields.get("payload_content_encoding") == "base64"
        secret["_payload"] = payload if encoded else b64encode(payload.encode()).decode()
        secret["content_types"] = {"default": fields["payload_content_type"]}
    return _add(call, "secret", secret)


def _view(item: Json) -> Json:
    return {key: value for key, value in item.items() if key not in ("id", "_payload")}


@service.route("POST", "/secrets")
def _create_secret(call: Call) -> Response:
    return Response(201, _add_secret(call, call.body()))


@service.route("GET", "/secrets/{id}/payload")
def _show_payload(call: Call, id: str) -> Response:
    secret = call.need(TABLES["secret"], id)
    if "_payload" not in secret:
        raise Refusal(404, "Not Found. Sorry but your secret has no payload.")
    return Response(200, b64decode(secret["_payload"]))


@service.route("POST", "/containers")
def _create_container(call: Call) -> Response:
    fields: Json = {"name": None, "secret_refs": [], "consumers": []} | call.body()
    for each in fields["secret_refs"]:
        call.need(TABLES["secret"], each["secret_ref"].rpartition("/")[2])
    needed = {"rsa": {"public_key", "private_key"}, "certificate": {"certificate"}}
    if not needed.get(fields["type"], set()) <= {each["name"] for each in fields["secret_refs"]}:
        raise Refusal(400, f"A container of type {fields['type']} lacks a secret that it needs.")
    return Response(201, _add(call, "container", fields))


@service.route("POST", "/orders")
def _create_order(call: Call) -> Response:
    order, meta = call.body(), call.body("meta")
    if not (meta.get("algorithm") and meta.get("bit_length")):
        raise Refusal(400, "'algorithm' and 'bit_length' are required for this type of order.")

    def generate(secret_type: str) -> Json:
        made = {"payload": secrets.token_hex(16), "payload_content_type": "text/plain"}
        return _add_secret(call, meta | made | {"secret_type": secret_type})

    if order["type"] == "key":
        order |= generate("symmetric")
    else:
        halves = [{"name": f"{half}_key"} | generate(half) for half in ("public", "private")]
        pair = {"name": meta.get("name"), "type": "rsa", "secret_refs": halves, "consumers": []}
        order |= _add(call, "container", pair)
    return Response(202, _add(call, "order", order))


@service.route("GET", _ONE)
def _list(call: Call, kind: str) -> Json:
    return {f"{kind}s": [_view(item) for item in call.find(TABLES[kind], call.filters)]}


@service.route("GET", _ONE + "/{id}")
def _show(call: Call, kind: str, id: str) -> Json:
    return _view(call.need(TABLES[kind], id))


@service.route("DELETE", _ONE + "/{id}")
def _delete(call: Call, kind: str, id: str) -> None:
    call.remove(TABLES[kind], call.need(TABLES[kind], id)["id"])
