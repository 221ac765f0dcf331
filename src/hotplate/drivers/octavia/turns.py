"""A load balancer takes one change at a time, to itself or to any of its parts."""

from __future__ import annotations

import re
from typing import Any, ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.polling import pauses
from hotplate.cloud.transport import Conflict, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import KINDS, look_up, resolve
from hotplate.drivers.rest import RestDriver

BALANCERS = KINDS["octavia.loadbalancer"].collection

_BUSY = re.compile(r"immutable|PENDING_|Invalid state")


def _is_idle(item: Json) -> bool:
    return not item["provisioning_status"].startswith("PENDING")


async def _balancer_of(cloud: Cloud, kind: str, name_or_id: str) -> str:
    if kind == "loadbalancer":
        return await resolve(cloud, "octavia.loadbalancer", name_or_id)
    part = await look_up(cloud, f"octavia.{kind}", name_or_id)
    if kind == "l7policy":
        return await _balancer_of(cloud, "listener", part["listener_id"])
    return str(part["loadbalancers"][0]["id"])


class TakesTurns(RestDriver):
    allows_empty_name = True
    status_field = "provisioning_status"
    ready = frozenset({"ACTIVE"})
    deletes_slowly = True
    filled_in_later = frozenset({"pools", "default_pool_id", "healthmonitor_id", "rules"})

    # The properties that can lead to its balancer. Each is named for the kind that it names.
    belongs_to: ClassVar[tuple[str, ...]] = ()

    async def prepare(self, resource: Resource) -> None:
        await super().prepare(resource)
        await self._find_balancer(resource)

    async def adopt(self, resource: Resource) -> None:
        await super().adopt(resource)
        await self._find_balancer(resource)

    async def _find_balancer(self, resource: Resource) -> None:
        for kind in self.belongs_to:
            if given := resource.properties.get(kind):
                resource.driver_data["balancer"] = await _balancer_of(
                    resource.host.cloud, kind, given
                )
                return

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        if project := body.pop("tenant_id", None):
            body["project_id"] = project
        return body

    async def send(self, resource: Resource, method: str, path: str, body: Json | None) -> Any:
        cloud, id = resource.host.cloud, resource.driver_data.get("balancer", resource.id)
        if id is None:
            return await super().send(resource, method, path, body)
        # The lock lines up this operation's changes; the retries make way for anybody else's.
        async with cloud.lock(("load balancer", id)):
            waits = pauses()
            while True:
                balancer = await cloud.watch(BALANCERS, id, _is_idle)
                try:
                    return await super().send(resource, method, path, body)
                except Conflict as error:
                    if not _BUSY.search(error.said) or not balancer or self.has_failed(balancer):
                        raise
                await cloud.sleep(next(waits))

    async def fetch(self, resource: Resource) -> Json | None:
        item = await super().fetch(resource)
        return None if item is None or item[self.status_field] == "DELETED" else item
