"""Parts of a load balancer whose protocols do not fit together."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.catalog.limits import POOL_PROTOCOLS
from hotplate.catalog.relations import either, is_set
from hotplate.check.model import CheckModel, Resource
from hotplate.language.diagnostics import Diagnostic

_CODE = "cloud-refuses"


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for pool in model.of_type("OS::Octavia::Pool"):
        if listener := model.origin(pool.properties.get("listener"), "OS::Octavia::Listener"):
            yield from _behind(pool, listener)
    for monitor in model.of_type("OS::Octavia::HealthMonitor"):
        kind = monitor.properties["type"]
        for name in ("url_path", "http_method", "expected_codes"):
            speaks_no_http = isinstance(kind, str) and kind not in ("HTTP", "HTTPS")
            if speaks_no_http and is_set(monitor.properties.get(name)):
                message = f"Octavia takes {name} only for a monitor of type HTTP or HTTPS"
                yield monitor.error(_CODE, message, (name,), "Remove it, or change the type.")


def _behind(pool: Resource, listener: Resource) -> Iterator[Diagnostic]:
    own, outer = pool.properties["protocol"], listener.properties["protocol"]
    allowed = POOL_PROTOCOLS.get(outer) if isinstance(outer, str) else None
    if allowed and isinstance(own, str) and own not in allowed and not listener.is_secret:
        message = (
            f"Octavia puts no {pool.shown(own, 'protocol')} pool behind"
            f" the {outer} listener {listener.label}"
        )
        yield pool.error(_CODE, message, ("protocol",), f"Give the pool {either(allowed)}.")
