"""Threshold alarms, which query Ceilometer's API. Aodh had them up to Wallaby."""

from __future__ import annotations

import re
from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.drivers.aodh.alarms import COMMON_FIELDS, Alarm
from hotplate.drivers.base import Resource
from hotplate.drivers.rest import APART, agrees, without_nulls
from hotplate.language.values import Properties, Value

# The meters of servers, whose samples have the server's metadata under `user_metadata`.
_NOVA_METER = re.compile(
    r"instance|vcpus|cpu(_util)?|memory(\.usage|\.resident)?|disk\.(root|ephemeral)\.size"
    r"|disk\.(device\.)?(read|write)\.(requests|bytes)(\.rate)?"
    r"|network\.(incoming|outgoing)\.(bytes|packets)(\.rate)?"
)
_PREFIXES = re.compile(r"^(metadata\.)?((metering|user_metadata)\.)?")


class ThresholdAlarm(Alarm, type="OS::Aodh::Alarm"):
    kind = "threshold"
    rule = (
        "comparison_operator",
        "evaluation_periods",
        "meter_name",
        "period",
        "statistic",
        "threshold",
    )
    fields: ClassVar = {**COMMON_FIELDS, "matching_metadata": APART, "query": APART}

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        if query := _query(resource.properties):
            body["threshold_rule"]["query"] = query
        return body

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        drift, wanted = await super().drift(resource, item), _query(resource.properties)
        live = item.get("threshold_rule", {}).get("query", [])
        if all(term.get("field") != "project_id" for term in wanted):  # then Aodh adds that term
            live = [term for term in live if term["field"] != "project_id"]
        return drift if agrees(wanted, live) else drift | {"query": live}


def _query(properties: Properties) -> list[Json]:
    """The terms of `query`, and one more for each key of `matching_metadata`."""
    is_of_servers = _NOVA_METER.fullmatch(properties.get("meter_name", ""))
    section = "user_metadata" if is_of_servers else "metering"
    matching = [
        {"field": f"metadata.{section}.{_PREFIXES.sub('', key)}", "op": "eq", "value": str(value)}
        for key, value in properties.get("matching_metadata", {}).items()
    ]
    return [*without_nulls(properties.get("query", [])), *matching]
