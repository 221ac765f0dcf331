"""The quota sets that Nova and Cinder keep alike. A project starts with no limits."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from hotplate.cloud.transport import Json, Response
from hotplate.sandbox.routing import Call, Service
from hotplate.sandbox.tables import Refusal, Table


class Quotas:
    def __init__(
        self,
        service: Service,
        names: str,
        usage: Callable[[Call], Mapping[str, int]],
        limit_fields: Mapping[str, tuple[str, str]],
        refusal_status: int,
    ) -> None:
        """`limit_fields` has the names in `/limits` of what is used and what is allowed."""
        self._table = Table(f"{service.type.replace('-', '_')}_quota")
        self._defaults = dict.fromkeys(names.split(), -1)
        self._usage = usage
        self._limit_fields = limit_fields
        self._refusal_status = refusal_status
        service.route("GET", "/limits")(self._show_limits)
        service.route("GET", "/os-quota-sets/{project}")(self._show)
        service.route("GET", "/os-quota-sets/{project}/defaults")(self._show_defaults)
        service.route("PUT", "/os-quota-sets/{project}")(self._set)
        service.route("DELETE", "/os-quota-sets/{project}")(self._reset)

    def check(self, call: Call, **more: int) -> None:
        """Refuse unless the project has room for this much more."""
        limits = self._limits(call, call.project_id)
        for name, amount in more.items():
            if limits[name] >= 0 and (used := self._usage(call)[name]) + amount > limits[name]:
                raise Refusal(
                    self._refusal_status,
                    f"Quota exceeded for {name}: Requested {amount},"
                    f" but already used {used} of {limits[name]} {name}",
                )

    def _limits(self, call: Call, project: str) -> Json:
        return self._defaults | (call.get(self._table, project) or {"id": project})

    def _show_limits(self, call: Call) -> Json:
        limits, usage = self._limits(call, call.project_id), self._usage(call)
        absolute: Json = {}
        for name, (used, allowed) in self._limit_fields.items():
            absolute |= {used: usage[name], allowed: limits[name]}
        return {"limits": {"absolute": absolute, "rate": []}}

    def _show(self, call: Call, project: str) -> Json:
        return {"quota_set": self._limits(call, project)}

    def _show_defaults(self, call: Call, project: str) -> Json:
        return {"quota_set": self._defaults | {"id": project}}

    def _set(self, call: Call, project: str) -> Json:
        changes = call.body("quota_set")
        if unknown := changes.keys() - self._defaults.keys():
            raise Refusal(400, f"Bad key(s) in quota set: {', '.join(sorted(unknown))}")
        own = call.get(self._table, project) or call.add(self._table, {"id": project})
        call.save(self._table, own | changes)
        return self._show(call, project)

    def _reset(self, call: Call, project: str) -> Response:
        call.remove(self._table, project)
        return Response(202)
