"""Swift: one account for each project, with containers, objects and their older versions."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from contextlib import suppress
from hashlib import md5
from typing import Any

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import Call, Service
from hotplate.sandbox.tables import Refusal, Table

service = Service("object-store")
service.descriptions["/info"] = {
    "swift": {},
    "tempurl": {"allowed_digests": ["sha1", "sha256", "sha512"]},
    "versioned_writes": {"allowed_flags": ["x-versions-location"]},
}

ACCOUNT = Table("account", listed=False)
CONTAINER = Table("container")
OBJECT = Table("object", ("container",))

_KEPT_ON_CONTAINERS = ("x-container-meta-", "x-container-read", "x-container-write", "x-versions-")
_LONGEST_LISTING = 10_000


@service.seed_project
def account(call: Call) -> None:
    call.add(ACCOUNT, {"id": "account", "headers": {}})


def _with_headers(call: Call, item: Json, prefixes: tuple[str, ...]) -> Json:
    """An empty header removes the stored one."""
    given = {name.lower(): text for name, text in call.request.headers.items()}
    merged = item["headers"] | {name: given[name] for name in given if name.startswith(prefixes)}
    return item | {"headers": {name: text for name, text in merged.items() if text}}


def _listing(call: Call, entries: list[Json], headers: dict[str, str]) -> Response:
    if call.request.method == "HEAD":
        return Response(204, None, headers)
    params = call.request.params
    prefix, marker = params.get("prefix", ""), params.get("marker", "")
    wanted = [each for each in entries if each["name"].startswith(prefix) and each["name"] > marker]
    wanted.sort(key=lambda each: each["name"])
    return Response(200, wanted[: int(params.get("limit", _LONGEST_LISTING))], headers)


@service.route("GET", "/?")
@service.route("HEAD", "/?")
def _show_account(call: Call) -> Response:
    names = [{"name": container["name"]} for container in call.find(CONTAINER)]
    headers = call.need(ACCOUNT, "account")["headers"]
    return _listing(call, names, headers | {"x-account-container-count": str(len(names))})


@service.route("POST", "/?")
def _update_account(call: Call) -> None:
    call.save(ACCOUNT, _with_headers(call, call.need(ACCOUNT, "account"), ("x-account-meta-",)))


@service.route("GET", "/{name}")
@service.route("HEAD", "/{name}")
def _show_container(call: Call, name: str) -> Response:
    objects = call.find(OBJECT, {"container": name})
    headers = call.need(CONTAINER, name)["headers"] | {
        "x-container-object-count": str(len(objects)),
        "x-container-bytes-used": str(sum(each["bytes"] for each in objects)),
    }
    listed = ("name", "bytes", "hash", "content_type", "last_modified")
    return _listing(call, [{key: each[key] for key in listed} for each in objects], headers)


@service.route("PUT", "/{name}")
def _put_container(call: Call, name: str) -> Response:
    existed = call.get(CONTAINER, name) is not None
    if not existed:
        call.add(CONTAINER, {"id": name, "name": name, "headers": {}})
    _update_container(call, name)
    return Response(202 if existed else 201)


@service.route("POST", "/{name}")
def _update_container(call: Call, name: str) -> None:
    call.save(CONTAINER, _with_headers(call, call.need(CONTAINER, name), _KEPT_ON_CONTAINERS))


@service.route("DELETE", "/{name}")
def _delete_container(call: Call, name: str) -> None:
    if call.find(OBJECT, {"container": call.need(CONTAINER, name)["id"]}):
        raise Refusal(409, "There was a conflict when trying to complete your request.")
    call.remove(CONTAINER, name)


def _store(call: Call, item: Json, container: str, name: str) -> None:
    place = {"id": f"{container}/{name}", "container": container, "name": name}
    call.remove(OBJECT, place["id"])
    call.add(OBJECT, item | place)


def _archive(call: Call, container: str, name: str) -> tuple[str | None, str]:
    """The container of an object's older versions, if it has one, and the start of their names."""
    headers = call.need(CONTAINER, container)["headers"]
    return headers.get("x-versions-location"), f"{len(name):03x}{name}/"


@service.route("PUT", "/{container}/{name*}")
def _put_object(call: Call, container: str, name: str) -> Response:
    request, (archive, prefix) = call.request, _archive(call, container, name)
    if archive and (old := call.get(OBJECT, f"{container}/{name}")):
        _store(call, old, archive, f"{prefix}{old['stamp']:016.5f}")
    data = request.data or (b"" if request.json is None else json.dumps(request.json).encode())
    item = _with_headers(call, {"headers": {}}, ("x-object-meta-", "content-type"))
    fallback = "application/octet-stream" if request.json is None else "application/json"
    before = call.get(OBJECT, f"{container}/{name}") or {"stamp": 0}
    item |= {
        "data": b64encode(data).decode(),
        "bytes": len(data),
        "hash": md5(data, usedforsecurity=False).hexdigest(),
        "content_type": item["headers"].setdefault("content-type", fallback),
        "last_modified": call.timestamp,
        "stamp": max(call.now, before["stamp"] + 0.0001),  # in order, even if the clock stands
    }
    _store(call, item, container, name)
    return Response(201, None, {"etag": item["hash"]})


@service.route("GET", "/{container}/{name*}")
@service.route("HEAD", "/{container}/{name*}")
def _get_object(call: Call, container: str, name: str) -> Response:
    item = call.need(OBJECT, f"{container}/{name}")
    body: Any = b64decode(item["data"]) or None
    if body and "json" in item["content_type"]:
        with suppress(ValueError):
            body = json.loads(body)
    headers = item["headers"] | {"etag": item["hash"], "content-length": str(item["bytes"])}
    return Response(200, body if call.request.method == "GET" else None, headers)


@service.route("DELETE", "/{container}/{name*}")
def _delete_object(call: Call, container: str, name: str) -> None:
    """Delete an object. Where versions are kept, the one before comes back."""
    call.remove(OBJECT, call.need(OBJECT, f"{container}/{name}")["id"])
    archive, prefix = _archive(call, container, name)
    kept = call.find(OBJECT, {"container": archive}) if archive else []
    if versions := [each for each in kept if each["name"].startswith(prefix)]:
        call.remove(OBJECT, versions[-1]["id"])
        _store(call, versions[-1], container, name)
