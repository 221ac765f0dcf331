"""Static routes of a router."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json, NotFound
from hotplate.drivers.base import Driver, Observation, Resource, ResourceError
from hotplate.drivers.lookup import resolve
from hotplate.drivers.neutron.common import ROUTERS, canonical_address, maps_in
from hotplate.drivers.rest import claims_of
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value


async def change_routes(cloud: Cloud, router: str, verb: str, routes: list[Json]) -> None:
    """Add or remove routes. One that is already so is no error."""
    if not routes:
        return
    if await cloud.has_extension("extraroute-atomic"):
        path = ROUTERS.path_to(router, f"{verb}_extraroutes")
        await cloud.put("network", path, {"router": {"routes": routes}})
        return
    # Before Train, only the whole list can be written.
    async with cloud.lock(("routes", router)):
        live = ROUTERS.unwrap(await cloud.get("network", ROUTERS.path_to(router)))["routes"]
        others = [route for route in live if route not in routes]
        wanted = others + routes if verb == "add" else others
        if len(wanted) != len(live):
            await cloud.put("network", ROUTERS.path_to(router), {"router": {"routes": wanted}})


class ExtraRouteSet(Driver, type="OS::Neutron::ExtraRouteSet"):
    """`driver_data` lists each route before it is added, so that a delete finds all of ours."""

    router_property = "router"

    def given(self, properties: Properties) -> list[Json]:
        return maps_in(properties.get("routes"))

    def id_of(self, resource: Resource) -> str:
        return str(resource.driver_data["router"])

    def predict_reference(self, properties: Properties) -> Value:
        return Unknown(STRING)

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        router = properties.get(self.router_property)
        ends = [
            (route.get("destination"), route.get("nexthop")) for route in self.given(properties)
        ]
        return claims_of(*(("route", router, *pair) for pair in ends))

    def _wanted(self, resource: Resource) -> list[Json]:
        return [_route(r["destination"], r["nexthop"]) for r in self.given(resource.properties)]

    async def prepare(self, resource: Resource) -> None:
        router = resource.properties[self.router_property]
        resource.driver_data["router"] = await resolve(
            resource.host.cloud, "neutron.router", router
        )

    async def adopt(self, resource: Resource) -> None:
        await self.prepare(resource)
        resource.driver_data["routes"] = self._wanted(resource)

    async def create(self, resource: Resource) -> None:
        await self._hold(resource, self._wanted(resource))
        resource.id = self.id_of(resource)

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if changed:
            await self._hold(resource, self._wanted(resource))

    async def delete(self, resource: Resource) -> None:
        with suppress(NotFound):
            await self._call(resource, "remove", resource.driver_data.get("routes", []))

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        freed = [_route(*claim[2:]) for claim in claims]
        await self._hold(resource, [r for r in resource.driver_data["routes"] if r not in freed])
        return True

    async def detach(self, resource: Resource) -> None:
        await self._hold(resource, [])

    async def reclaim(self, resource: Resource) -> None:
        await self._hold(resource, self._wanted(resource))

    async def _hold(self, resource: Resource, wanted: list[Json]) -> None:
        held = resource.driver_data.get("routes", [])
        if new := [route for route in wanted if route not in held]:
            for route in await self._live(resource) or ():
                if route in new:
                    raise ResourceError(
                        f"The router already has a route to {route['destination']}"
                        f" through {route['nexthop']}"
                    )
            resource.driver_data["routes"] = held + new
            await resource.host.save(resource)
        await self._call(resource, "remove", [route for route in held if route not in wanted])
        await self._call(resource, "add", wanted)
        resource.driver_data["routes"] = wanted

    async def _call(self, resource: Resource, verb: str, routes: list[Json]) -> None:
        await change_routes(resource.host.cloud, resource.driver_data["router"], verb, routes)

    async def _live(self, resource: Resource) -> list[Json] | None:
        router = await resource.host.cloud.fetch(ROUTERS, resource.driver_data["router"])
        return None if router is None else router["routes"]

    async def observe(self, resource: Resource) -> Observation | None:
        live, wanted = await self._live(resource), self._wanted(resource)
        if live is None:
            return None
        present = [route for route in wanted if route in live]
        return Observation(drift={} if present == wanted else {"routes": present})

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        return {}


class ExtraRoute(ExtraRouteSet, type="OS::Neutron::ExtraRoute"):
    router_property = "router_id"

    def given(self, properties: Properties) -> list[Json]:
        return [properties]

    def id_of(self, resource: Resource) -> str:
        given = resource.properties
        return f"{resource.driver_data['router']}:{given['destination']}:{given['nexthop']}"

    async def observe(self, resource: Resource) -> Observation | None:
        seen = await super().observe(resource)
        if seen is None or seen.drift:
            return None
        return seen


def _route(destination: str, nexthop: str) -> Json:
    address, slash, length = destination.partition("/")
    destination = canonical_address(address) + slash + length
    return {"destination": destination, "nexthop": canonical_address(nexthop)}
