"""What Neutron's objects share: tags, `value_specs`, and deletes that something blocks."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Set
from contextlib import suppress
from ipaddress import ip_address
from typing import ClassVar

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Conflict, Json
from hotplate.drivers.base import Resource
from hotplate.drivers.blockers import blocked_by
from hotplate.drivers.lookup import KINDS, resolve
from hotplate.drivers.rest import APART, Field, RestDriver, agrees
from hotplate.language.values import Properties, Value

FLOATING_IPS = KINDS["neutron.floatingip"].collection
NETWORKS = KINDS["neutron.network"].collection
PORTS = KINDS["neutron.port"].collection
ROUTERS = KINDS["neutron.router"].collection
SUBNETS = KINDS["neutron.subnet"].collection

COMMON_FIELDS = {"tags": APART, "value_specs": APART}
NETWORK_FIELD = Field("network_id", "neutron.network")
QOS_FIELD = Field("qos_policy_id", "neutron.qos_policy")
BUILT = frozenset({"ACTIVE", "DOWN"})
NO_AGENTS = "hotplate does not place objects on agents; leave that to Neutron's scheduler"


class NeutronDriver(RestDriver):
    """A Neutron object, with tags, `value_specs`, and a delete that names what blocks it."""

    allows_empty_name = True
    failed = frozenset({"ERROR", "DEGRADED"})
    recovers = True  # a status is an agent's last report, and agents synchronise again

    # For each attribute that can be stable, the properties whose update changes it.
    changed_by: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    echoed: ClassVar[tuple[str, ...]] = ()  # attributes that equal the property of their name
    # Properties that the schema lets change in place, and Neutron does not.
    unchangeable: ClassVar[tuple[str, ...]] = ()

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {
            name
            for name, causes in self.changed_by.items()
            if not causes or changed.isdisjoint((*causes, "value_specs"))
        }

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        if properties.get("value_specs"):
            return {}
        return {name: properties[name] for name in self.echoed if properties.get(name, "") != ""}

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        return {
            name: "Neutron sets it only when it creates the object"
            for name in self.unchangeable
            if old.get(name) != new.get(name)
        }

    async def create_body(self, resource: Resource) -> Json:
        body = await super().create_body(resource)
        # Templates pass '' for "not given", which Neutron refuses for most fields.
        given = {key: value for key, value in body.items() if value != "" or key == "name"}
        return {**given, **resource.properties.get("value_specs", {})}

    async def complete(self, resource: Resource) -> None:
        await super().complete(resource)
        if resource.properties.get("tags"):
            await self._write_tags(resource)

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        body = await super().update_body(resource, previous, changed)
        if "value_specs" in changed:
            live = await self.need(resource)
            for key, value in resource.properties.get("value_specs", {}).items():
                if key == "binding:profile" and value:  # Nova keeps keys of its own in there
                    merged = (live.get(key) or {}) | value
                    body[key] = {name: each for name, each in merged.items() if each is not None}
                elif key not in live or not agrees(value, live[key]):
                    body[key] = value
        return body

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        await super().update(resource, previous, changed)
        if "tags" in changed:
            await self._write_tags(resource)

    async def _write_tags(self, resource: Resource) -> None:
        path = self.collection.path_to(self.object_id(resource), "tags")
        await self.send(resource, "PUT", path, {"tags": resource.properties.get("tags", [])})
        await self.wait_until_ready(resource)

    async def wait_until_ready(self, resource: Resource) -> Json:
        # Neutron is nearly always done when it replies, so one plain read comes before any polling.
        item = await self.need(resource)
        if not self.is_ready(item):
            return await super().wait_until_ready(resource)
        self.note_attributes(resource, item)
        return item

    async def need(self, resource: Resource) -> Json:
        item = await self.fetch(resource)
        if item is None:
            raise self.vanished(resource)
        return item

    def compares(self, resource: Resource, name: str) -> bool:
        schema = resource.type.properties.get(name)
        changeable = schema is not None and schema.update_allowed and name not in self.unchangeable
        return changeable and super().compares(resource, name)

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        drift = await super().drift(resource, item)
        if not agrees(resource.properties.get("tags", item.get("tags")), item.get("tags")):
            drift["tags"] = item["tags"]
        specs = resource.properties.get("value_specs", {})
        live = {key: item.get(key, value) for key, value in specs.items()}
        if not agrees(specs, live):
            drift["value_specs"] = live
        return drift

    def users(self, id: str) -> Json | None:
        """The filter for the ports that would keep this object from being deleted."""
        return None

    async def delete(self, resource: Resource) -> None:
        cloud, plain_delete = resource.host.cloud, super().delete

        async def blockers() -> list[str]:
            filters = self.users(self.object_id(resource))
            return list(map(describe_port, await cloud.search(PORTS, filters))) if filters else []

        await delete_or_name_blockers(cloud, lambda: plain_delete(resource), blockers)


async def delete_or_name_blockers(
    cloud: Cloud,
    delete: Callable[[], Awaitable[object]],
    blockers: Callable[[], Awaitable[list[str]]],
) -> None:
    # A real Nova or Octavia lets go of its ports a moment after it reports a delete as done.
    for pause in (1, 2, 4) if cloud.transport.settle_seconds else ():
        with suppress(Conflict):
            await delete()
            return
        await cloud.sleep(pause)
    try:
        await delete()
    except Conflict as error:
        if found := await blockers():
            raise blocked_by(found, error) from error
        raise


def describe_port(port: Json) -> str:
    facts = [
        repr(port["name"]) if port["name"] else "",
        *(ip["ip_address"] for ip in port["fixed_ips"]),
        f"{port['device_owner']} {port['device_id']}".strip(),
    ]
    return f"port {port['id']} ({', '.join(filter(None, facts))})"


def canonical_address(text: str) -> str:
    """An address as Neutron spells it."""
    try:
        return str(ip_address(text))
    except ValueError:
        return text


async def fixed_ips(cloud: Cloud, wishes: Iterable[Json]) -> list[Json]:
    result = []
    for wish in wishes:
        ip = {"ip_address": canonical_address(wish["ip_address"])} if wish.get("ip_address") else {}
        if wish.get("subnet"):
            ip["subnet_id"] = await resolve(cloud, "neutron.subnet", wish["subnet"])
        if ip:
            result.append(ip)
    return result


def has_addresses(wanted: list[Json], live: list[Json]) -> bool:
    """Whether a port has the wanted addresses, apart from IPv6 ones that Neutron adds itself."""
    asked_for = [
        ip for ip in live if ":" not in ip["ip_address"] or any(agrees(w, ip) for w in wanted)
    ]
    return agrees(wanted, asked_for)


def maps_in(value: Value) -> list[Json]:
    """The known maps of a list property, which may itself be absent or unknown."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
