"""Security groups and their rules."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import ClassVar

from hotplate.catalog.security_rules import rule_key
from hotplate.cloud.transport import Collection, Conflict, Json, NotFound
from hotplate.drivers.base import Observation, Resource
from hotplate.drivers.lookup import KINDS, resolve
from hotplate.drivers.neutron.common import NeutronDriver, maps_in
from hotplate.drivers.rest import APART, Field, claims_of
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value, has_unknown

_GROUP = "neutron.security_group"
_RULES = Collection(
    "network", "/security-group-rules", "security_group_rule", "security_group_rules"
)
_RULE_FIELDS = (
    "description",
    "direction",
    "ethertype",
    "port_range_max",
    "port_range_min",
    "protocol",
    "remote_group_id",
    "remote_ip_prefix",
)
STOCK_RULES = [{"direction": "egress", "ethertype": version} for version in ("IPv4", "IPv6")]


def _fields(rule: Json) -> Json:
    return {name: rule[name] for name in _RULE_FIELDS if rule.get(name) not in (None, "")}


def _same(rule: Json) -> tuple[Value, ...]:
    return rule_key(rule), rule.get("description") or ""


async def _given_rules(group: Resource) -> list[Json]:
    """The template's rules, in its order and in Neutron's terms."""
    rules = []
    for given in group.properties.get("rules", ()):
        rule = _fields(given)
        remote = rule.pop("remote_group_id", None)
        if given.get("remote_mode") == "remote_group_id":
            rule.pop("remote_ip_prefix", None)
            cloud = group.host.cloud
            rule["remote_group_id"] = await resolve(cloud, _GROUP, remote) if remote else group.id
        rules.append(rule)
    return rules


async def _wanted_rules(group: Resource) -> list[Json]:
    """The template's rules, and those that the cloud gives to every new group."""
    rules = await _given_rules(group)
    # As in Heat, one egress rule in the template takes the place of all the stock ones.
    limits_egress = any(rule["direction"] == "egress" for rule in rules)
    stock = group.driver_data.get("stock_rules", STOCK_RULES)
    stock = [rule for rule in stock if not (limits_egress and rule["direction"] == "egress")]
    return list({rule_key(rule): rule for rule in (*stock, *rules)}.values())


class SecurityGroup(NeutronDriver, type="OS::Neutron::SecurityGroup"):
    """A group with the rules of its `rules` property. Rules that are resources are left alone."""

    collection = KINDS[_GROUP].collection
    fields: ClassVar = {
        "description": Field(empty=""),
        "rules": APART,
        "stateful": Field(empty=True),
    }

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        rules = maps_in(properties.get("rules"))
        stock = 0 if any(rule.get("direction") == "egress" for rule in rules) else len(STOCK_RULES)
        return {"network.security_group": 1, "network.security_group_rule": len(rules) + stock}

    async def create_body(self, resource: Resource) -> Json:
        body, cloud = await super().create_body(resource), resource.host.cloud
        if body.get("stateful") and not await cloud.has_extension("stateful-security-group"):
            del body["stateful"]  # there, every group is
        return body

    async def create(self, resource: Resource) -> None:
        await super().create(resource)
        stock = resource.attributes["show"]["security_group_rules"]
        resource.driver_data["stock_rules"] = list(map(_fields, stock))

    @retry_after_lost_reply
    async def complete(self, resource: Resource) -> None:
        await super().complete(resource)
        await self._write_rules(resource, resource.attributes["show"])

    @retry_after_lost_reply
    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        await super().update(resource, previous, changed)
        if "rules" in changed:
            await self._write_rules(resource, await self.need(resource))

    async def _differences(self, resource: Resource, item: Json) -> tuple[list[Json], list[Json]]:
        """The rules that are missing, and those that nobody asked for."""
        wanted = await _wanted_rules(resource)
        asked, present, extra = set(map(_same, wanted)), set(), []
        for rule in item["security_group_rules"]:
            if _same(rule) in asked or resource.host.peer(rule["id"]):
                present.add(rule_key(rule))
            else:
                extra.append(rule)
        return [rule for rule in wanted if rule_key(rule) not in present], extra

    async def _write_rules(self, resource: Resource, item: Json) -> None:
        missing, extra = await self._differences(resource, item)
        if not missing and not extra:
            return
        cloud, coming = resource.host.cloud, set(map(rule_key, missing))
        resource.attributes = {}  # at once, so that a retry reads the rules again
        # Add before removing, so that traffic which both allow is never cut off.
        for rule in extra:
            if rule_key(rule) in coming:
                await cloud.delete("network", _RULES.path_to(rule["id"]))
        if missing:
            body = {_RULES.plural: [rule | {"security_group_id": resource.id} for rule in missing]}
            await cloud.post("network", _RULES.path, body)
        for rule in extra:
            if rule_key(rule) not in coming:
                await cloud.delete("network", _RULES.path_to(rule["id"]))

    async def observe(self, resource: Resource) -> Observation | None:
        """The drift gives an intact rule in the template's words, so that only the rest differ."""
        if (item := await self.fetch(resource)) is None:
            return None
        drift = await self.drift(resource, item)
        missing, extra = await self._differences(resource, item)
        if not missing and not extra:
            return Observation(drift=drift)
        written = resource.properties.get("rules", [])
        keys, gone = list(map(rule_key, await _given_rules(resource))), set(map(rule_key, missing))
        intact = [rule for rule, key in zip(written, keys, strict=True) if key not in gone]
        stock = [rule for rule in missing if rule_key(rule) not in keys]
        drift["rules"] = [*intact, *map(_fields, extra)]
        return Observation(drift=drift, expected={"rules": [*written, *stock]})

    def users(self, id: str) -> Json:
        return {"security_groups": id}


class SecurityGroupRule(NeutronDriver, type="OS::Neutron::SecurityGroupRule"):
    collection = _RULES
    quota = "network.security_group_rule"
    generates_name = False
    description_field = None  # it could not be changed back
    key_filters = ("security_group_id",)
    fields: ClassVar = {
        "remote_group": Field("remote_group_id", _GROUP),
        "security_group": Field("security_group_id", _GROUP),
    }

    def key_of(self, resource: Resource, fields: Json) -> object:
        return rule_key(fields)

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        if has_unknown(properties):
            return set()
        key = rule_key(properties | {"remote_group_id": properties.get("remote_group")})
        return claims_of(("rule", properties["security_group"], repr(key)))

    @retry_after_lost_reply
    async def delete(self, resource: Resource) -> None:
        if resource.id is None:
            return
        if moved := await self._as_its_group_wants_it(resource):
            live, wanted = moved
            if _same(live) == _same(wanted):
                return
            # A description cannot be changed, so the group gets a new rule.
            group = {"security_group_id": live["security_group_id"]}
            resource.private["successor"] = wanted | group
            await resource.host.save(resource)
        await super().delete(resource)
        if successor := resource.private.get("successor"):
            with suppress(Conflict, NotFound):  # an earlier try has made it, or the group is gone
                await resource.host.cloud.post("network", _RULES.path, _RULES.wrap(successor))

    async def _as_its_group_wants_it(self, resource: Resource) -> tuple[Json, Json] | None:
        """The rule as it is and as the group's own `rules` now ask for it, if they do."""
        group_id = resource.driver_data.get("filters", {}).get("security_group_id")
        group = resource.host.peer(group_id) if group_id else None
        wanted = await _wanted_rules(group) if group and group.properties else []
        if not wanted or (live := await self.fetch(resource)) is None:
            return None
        return next(((live, rule) for rule in wanted if rule_key(rule) == rule_key(live)), None)
