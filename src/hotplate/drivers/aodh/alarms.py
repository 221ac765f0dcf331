"""Alarms. They differ only in their rule, which is a map inside the alarm."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Set
from contextlib import suppress
from typing import ClassVar

from hotplate.cloud.transport import Collection, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.rest import APART, Field, RestDriver
from hotplate.language.values import Properties, Value

_STATES = ("alarm", "ok", "insufficient_data")
_GNOCCHI = (
    "aggregation_method",
    "comparison_operator",
    "evaluation_periods",
    "granularity",
    "threshold",
)
_URLS = Field(convert=lambda urls: [url for url in urls if url], empty=[])
COMMON_FIELDS = {
    **{f"{state}_actions": _URLS for state in _STATES},
    **{f"{state}_queues": APART for state in _STATES},
}


class Alarm(RestDriver):
    """An alarm whose rule is of the `kind` that Aodh calls its type."""

    collection = Collection("alarming", "/alarms", None, None)
    kind: ClassVar[str]
    rule: ClassVar[tuple[str, ...]] = ()  # the fields that belong in the rule
    fields: ClassVar[Mapping[str, Field]] = COMMON_FIELDS

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        queues = [f"{state}_queues" for state in _STATES]
        return {name: "Zaqar is not supported" for name in queues if properties.get(name)}

    def id_of(self, item: Json) -> str:
        return str(item["alarm_id"])

    async def _matching(self, resource: Resource) -> list[str]:
        query = {"q.field": "name", "q.op": "eq", "q.value": resource.name}
        listed = await resource.host.cloud.search(self.collection, query)
        return [self.id_of(alarm) for alarm in listed if alarm["name"] == resource.name]

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        rule = {field: body.pop(field) for field in self.rule if field in body}
        return {"type": self.kind, f"{self.kind}_rule": rule} | body

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if changed:
            await self._replace(resource, {})

    async def suspend(self, resource: Resource) -> None:
        await self._replace(resource, {"enabled": False})

    async def resume(self, resource: Resource) -> None:
        await self._replace(resource, {})

    async def _replace(self, resource: Resource, overrides: Json) -> None:
        """Send the whole alarm, as Aodh demands, with the state that it would otherwise forget."""
        live = await self.wait_until_ready(resource)
        kept = {key: live[key] for key in ("name", "state")}
        body, rule = await self.create_body(resource), f"{self.kind}_rule"
        for field in map(self.field_name, resource.ignored):
            sent, present = (body[rule], live[rule]) if field in self.rule else (body, live)
            if field in present:
                sent[field] = present[field]
        await self.write(resource, body | kept | overrides)

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        actions = {
            name: [_without_trust(url) for url in item[name]]
            for name in (f"{state}_actions" for state in _STATES)
        }
        rule = self.as_given(resource, item.get(f"{self.kind}_rule") or {})
        return await super().drift(resource, item | actions | rule)

    def as_given(self, resource: Resource, rule: Json) -> Json:
        """The fields of a stored rule, without what Aodh has added to them."""
        return rule


def _without_trust(url: str) -> str:
    """The URL without the id of the trust that Aodh writes into each one that asks for it."""
    return re.sub(r"^(trust\+\w+://)[^@/]*@", r"\1", url)


class EventAlarm(Alarm, type="OS::Aodh::EventAlarm"):
    kind = "event"
    rule = ("event_type", "query")


class PrometheusAlarm(Alarm, type="OS::Aodh::PrometheusAlarm"):
    kind = "prometheus"
    rule = ("comparison_operator", "query", "threshold")


class LBMemberHealthAlarm(Alarm, type="OS::Aodh::LBMemberHealthAlarm"):
    kind = "loadbalancer_member_health"
    rule = ("autoscaling_group_id", "pool_id", "stack_id")
    fields: ClassVar = {
        **COMMON_FIELDS,
        "pool": Field("pool_id", "octavia.pool"),
        "stack": Field("stack_id"),
    }


class GnocchiResourcesAlarm(Alarm, type="OS::Aodh::GnocchiResourcesAlarm"):
    kind = "gnocchi_resources_threshold"
    rule = (*_GNOCCHI, "metric", "resource_id", "resource_type")


class GnocchiMetricsAlarm(Alarm, type="OS::Aodh::GnocchiAggregationByMetricsAlarm"):
    kind = "gnocchi_aggregation_by_metrics_threshold"
    rule = (*_GNOCCHI, "metrics")


class GnocchiQueryAlarm(Alarm, type="OS::Aodh::GnocchiAggregationByResourcesAlarm"):
    """An alarm on the resources that a query finds, which is how a group's load is watched."""

    kind = "gnocchi_aggregation_by_resources_threshold"
    rule = (*_GNOCCHI, "metric", "query", "resource_type")

    def as_given(self, resource: Resource, rule: Json) -> Json:
        given = resource.properties.get("query", "")
        with suppress(ValueError):  # a query that is no JSON is not the one that Aodh has
            if _is_scoped(json.loads(rule.get("query", "")), json.loads(given)):
                return rule | {"query": given}
        return rule


def _is_scoped(stored: Value, given: Value) -> bool:
    """Whether a stored query is the given one. At each write, Aodh confines it to the project."""
    match stored:
        case {"and": [scope, inner]} if stored != given and "created_by_project_id" in str(scope):
            return _is_scoped(inner, given)
    return bool(stored == given)


class CompositeAlarm(Alarm, type="OS::Aodh::CompositeAlarm"):
    kind = "composite"
    fields: ClassVar = {
        **COMMON_FIELDS,
        "composite_rule": Field(convert=lambda rule: {rule["operator"]: rule["rules"]}),
    }
