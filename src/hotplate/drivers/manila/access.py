"""A share's access rules, which say who may mount it."""

from __future__ import annotations

from typing import Any, NamedTuple

from hotplate.cloud.transport import Json
from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.lookup import KINDS, MANILA
from hotplate.language.values import Value

SHARES = KINDS["manila.share"].collection

# Queens's, which has IPv6 and a state for each rule. From 2.45 on, rules are listed elsewhere.
_MICROVERSION = "2.42"
_SETTLED = ("active", "error")


class Rule(NamedTuple):
    access_type: str
    access_to: str
    access_level: str

    @classmethod
    def of(cls, fields: Json) -> Rule:
        return cls(fields["access_type"], fields["access_to"], fields.get("access_level") or "rw")


class AccessRules:
    """The property `access_rules`, as a `Part`."""

    async def converge(self, resource: Resource, name: str, item: Json) -> None:
        wanted = _wanted(resource, name)
        # Manila changes no rule's level, and allows a client only one rule. So denials come first.
        for live in await _settled(resource):
            if Rule.of(live) not in wanted or live["state"] == "error":
                await act(resource, "deny_access", {"access_id": live["id"]})
        present = set(map(Rule.of, await _settled(resource)))
        for rule in wanted:
            if rule not in present:
                await act(resource, "allow_access", rule._asdict())
        for live in await _settled(resource):
            if live["state"] == "error":
                raise ResourceError(
                    f"The access rule for {live['access_to']} went to state error",
                    "`openstack share message list` may say why.",
                )

    async def drift(self, resource: Resource, name: str, item: Json) -> Value:
        live = [Rule.of(each) for each in await _listed(resource) if each["state"] != "error"]
        if set(live) == set(_wanted(resource, name)):
            return None
        return [rule._asdict() for rule in sorted(live)]


async def act(resource: Resource, action: str, body: Json | None, idempotent: bool = False) -> Any:
    """Send one of Manila's actions to a share."""
    path = SHARES.path_to(str(resource.id), "action")
    return await resource.host.cloud.post(
        MANILA, path, {action: body}, microversion=_MICROVERSION, idempotent=idempotent
    )


def _wanted(resource: Resource, name: str) -> list[Rule]:
    return list(dict.fromkeys(map(Rule.of, resource.properties.get(name) or ())))


async def _listed(resource: Resource) -> list[Json]:
    return list((await act(resource, "access_list", None, idempotent=True))["access_list"])


async def _settled(resource: Resource) -> list[Json]:
    """The rules, once Manila has applied or removed each one that was asked for."""

    async def probe() -> list[Json] | None:
        rules = await _listed(resource)
        return rules if all(rule["state"] in _SETTLED for rule in rules) else None

    return await resource.host.cloud.wait(probe, f"the access rules of share {resource.id}")
