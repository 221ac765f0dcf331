"""What a sandbox service is made of: routes, a starting set, and stand-ins for foreign names."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias, TypeVar
from urllib.parse import unquote

from hotplate.cloud.transport import Json, Request, Response
from hotplate.sandbox.tables import Objects, Origin, Refusal, Table
from hotplate.timestamps import timestamp

USER_ID = "sandbox"

# It takes the call and the path's `{parts}` by name, and gives a body, None or a `Response`.
Handler: TypeAlias = Callable[..., Any]
H = TypeVar("H", bound=Handler)
Seed: TypeAlias = Callable[["Call"], None]
StandIn: TypeAlias = Callable[["Call", str, str], object]

# The modules and packages that hold a service, in the order in which they are seeded.
_SERVICES = "neutron glance cinder nova keystone swift barbican aodh octavia designate manila"
_PAGING = ("limit", "marker", "fields", "sort_key", "sort_dir")


def new_id() -> str:
    return str(uuid.uuid4())


class Call(Objects):
    """One request, with the objects that it may touch."""

    request: Request
    notes: list[str]

    @property
    def timestamp(self) -> str:
        return timestamp(self.now)

    @property
    def filters(self) -> dict[str, Any]:
        return {key: value for key, value in self.request.params.items() if key not in _PAGING}

    def body(self, key: str | None = None) -> Json:
        """The request's JSON, or the map under one of its keys."""
        found = self.request.json
        if key and isinstance(found, dict):
            found = found.get(key)
        if not isinstance(found, dict):
            raise Refusal(400, f"The request has no {key or 'JSON body'}.")
        return found

    def ask(self, service: str, method: str, path: str, json: Any = None, **params: Any) -> Any:
        """The body of another service's reply, within this transaction. It may raise `Refusal`."""
        inner = copy(self)
        inner.request = Request(service, method, path, params, json)
        return inner.dispatch().body

    def dispatch(self) -> Response:
        request = self.request
        if request.unversioned:
            return _description(request)
        for pattern, handler in _routes().get((request.service, request.method), ()):
            if match := pattern.fullmatch(request.path):
                result = handler(self, **{k: unquote(v) for k, v in match.groupdict().items()})
                if isinstance(result, Response):
                    return result
                return Response(204 if result is None else 200, result)
        raise Refusal(404, f"The sandbox has no {request.method} {request.path}.")

    @contextmanager
    def adding(self, origin: Origin, public: bool = False) -> Iterator[None]:
        """What is added inside is not the user's, so `sandbox list` leaves it out."""
        before = self.origin, self.public
        self.origin, self.public = origin, public
        try:
            yield
        finally:
            self.origin, self.public = before

    def stand_in(self, kind: str, name: str) -> str:
        """The id of an object that plays the part of one which only some other cloud has."""
        for service in services():
            if kind in service.stand_ins:
                table, make = service.stand_ins[kind]
                break
        else:
            raise Refusal(404, f"The sandbox has no stand-in for a {kind}.")
        if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", name):
            if self.was_removed(name):
                raise Refusal(404, f"{table.title} {name} could not be found.")
            id = name
        else:
            id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.project_id}/{kind}/{name}"))
        if self.get(table, id) is None:
            with self.adding(Origin.STAND_IN):
                make(self, id, name)
        self.notes.append(f"accepted unknown {table.title.lower()} {name!r}")
        return id


class Service:
    """The routes, starting set and stand-ins of one service. Its modules add to them."""

    def __init__(self, type: str) -> None:
        self.type = type
        self.routes: list[tuple[str, re.Pattern[str], Handler]] = []
        self.descriptions: dict[str, Json] = {}  # by their paths, which start above the version
        self.seeds: list[tuple[Seed, bool]] = []
        self.stand_ins: dict[str, tuple[Table, StandIn]] = {}

    def route(self, method: str, path: str) -> Callable[[H], H]:
        """`{id}` matches one segment, `{name*}` the rest. The first route that matches wins."""
        pattern = re.sub(
            r"\{(\w+)\}", r"(?P<\1>[^/]+)", re.sub(r"\{(\w+)\*\}", r"(?P<\1>.+)", path)
        )

        def register(handler: H) -> H:
            self.routes.append((method, re.compile(pattern), handler))
            return handler

        return register

    def seed_cloud(self, seed: Seed) -> Seed:
        """Adds to the starting set what every project sees."""
        self.seeds.append((seed, True))
        return seed

    def seed_project(self, seed: Seed) -> Seed:
        """Adds to each project's own starting set."""
        self.seeds.append((seed, False))
        return seed

    def stand_in(self, kind: str, table: Table) -> Callable[[StandIn], StandIn]:
        """Register `make(call, id, name)`, which adds a stand-in for a kind of `drivers.lookup`."""

        def register(make: StandIn) -> StandIn:
            self.stand_ins[kind] = table, make
            return make

        return register


_own = Service("sandbox")


@_own.route("GET", "/stand-ins/{kind}/{name}")
def _show_stand_in(call: Call, kind: str, name: str) -> Json:
    return {"id": call.stand_in(kind, name)}


@cache
def services() -> list[Service]:
    return [_own, *map(_load_service, _SERVICES.split())]


def _description(request: Request) -> Response:
    for service in services():
        if service.type == request.service and request.path in service.descriptions:
            return Response(200, service.descriptions[request.path])
    raise Refusal(404, f"The sandbox has no {request.path} above the API.")


def _load_service(name: str) -> Service:
    """The `service` of a module, or of a package's `api` once all its modules have added routes."""
    files = sorted(Path(__file__).parent.glob(f"{name}/[a-z]*.py"))
    for file in files:
        import_module(f"{__package__}.{name}.{file.stem}")
    home = f"{name}.api" if files else name
    service: Service = import_module(f"{__package__}.{home}").service
    return service


@cache
def _routes() -> Mapping[tuple[str, str], list[tuple[re.Pattern[str], Handler]]]:
    routes: dict[tuple[str, str], list[tuple[re.Pattern[str], Handler]]] = {}
    for service in services():
        for method, pattern, handler in service.routes:
            routes.setdefault((service.type, method), []).append((pattern, handler))
    return routes
