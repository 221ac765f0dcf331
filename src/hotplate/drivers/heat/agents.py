"""How a server's agent, os-collect-config, finds its deployments. Also OS::Heat::DeployedServer."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress

from hotplate.cloud.transport import SWIFT, NotFound
from hotplate.drivers.base import Driver, HeatRecord, Resource
from hotplate.drivers.heat import access
from hotplate.drivers.heat.temp_urls import Place, close_place, former_places, open_place, place_of
from hotplate.language.values import Properties, Value

TRANSPORT = "software_config_transport"

_LOGIN = ("user_id", "password", "auth_url", "project_id", "region_name")


async def set_up_agent(resource: Resource, collectors: Sequence[str] = ()) -> None:
    """Make the credentials and the settings for the resource's transport, durably."""
    name, settings = await _collector(resource)
    former = resource.private.get("agent", {})
    # An agent merges what it is told, so a collector that it has had must be blanked.
    blanked = {key: dict.fromkeys(old) for key, old in former.items() if key != "collectors"}
    chosen = {name: settings, "collectors": [*collectors, name, "local"]}
    resource.private["agent"] = blanked | chosen
    await resource.host.save(resource)
    # An agent that is to leave Swift, or to poll another object, learns that where it polls now.
    for place in filter(None, [place_of(resource), *former_places(resource)[-1:]]):
        await _write_copy(resource, place)


async def push(server: Resource | None, without: str | None = None) -> None:
    """Bring the copy of a server's metadata in Swift up to date, if it polls one."""
    if server is not None and _polls_swift(server) and (place := place_of(server)):
        await _write_copy(server, place, without)


def _polls_swift(server: Resource) -> bool:
    settings = server.private.get("agent", {}).get("request") or {}
    return bool(settings.get("metadata_url"))


async def _write_copy(server: Resource, place: Place, without: str | None = None) -> None:
    cloud = server.host.cloud
    async with cloud.lock(place):
        configs = server.host.configs_for(server.id) if server.id else []
        metadata = agent_metadata(server, [each for each in configs if each["id"] != without])
        with suppress(NotFound):  # its container has been deleted, and the agent with it is cut off
            await cloud.put(SWIFT, place.path, data=json.dumps(metadata).encode())


async def update_agent(
    resource: Resource, changed: Set[str], collectors: Sequence[str] = ()
) -> None:
    """Tell the agent of an update."""
    if changed.isdisjoint((TRANSPORT, "deployment_swift_data")):
        await push(resource)
        return
    # An object that is no longer to be polled stays, since nothing tells when the agent has left.
    await set_up_agent(resource, collectors)


def _wanted_place(resource: Resource) -> Place:
    given = resource.properties["deployment_swift_data"]
    return Place(
        given.get("container") or resource.idempotency_key,
        given.get("object") or resource.idempotency_key,
    )


async def _collector(resource: Resource) -> tuple[str, Properties]:
    transport, name = resource.properties[TRANSPORT], resource.address.name
    if transport == "POLL_SERVER_CFN":
        issued = access.ensure_pass(resource)
        return "cfn", {
            "metadata_url": f"{issued.url}/v1/",
            "access_key_id": issued.id,
            "secret_access_key": issued.secret,
            "stack_name": resource.stack.name,
            "path": f"{name}.Metadata",
        }
    if transport == "POLL_TEMP_URL":
        place = _wanted_place(resource)
        resource.private["metadata_url"] = await open_place(resource, place, "GET")
        return "request", {"metadata_url": resource.private["metadata_url"]}
    user = await access.ensure_user(resource)
    login = {key: user[key] for key in _LOGIN}
    if transport == "POLL_SERVER_HEAT":
        return "heat", login | {"stack_id": resource.stack.api_path, "resource_name": name}
    return "zaqar", login | {"queue_id": resource.name}


async def remove_agent(resource: Resource) -> None:
    await access.remove_user(resource)
    await close_place(resource)


def agent_settings(resource: Resource) -> Value:
    """The attribute `os_collect_config`: ours, over any that the template's metadata has."""
    written = resource.metadata.get("os-collect-config", {})
    if "agent" not in resource.private:
        return written
    return (written if isinstance(written, dict) else {}) | resource.private["agent"]


def agent_metadata(resource: Resource, deployments: Sequence[Properties]) -> Properties:
    if "agent" not in resource.private:
        return resource.metadata
    own = {"os-collect-config": agent_settings(resource), "deployments": list(deployments)}
    return resource.metadata | own


def current_metadata(resource: Resource) -> Properties:
    deployed = resource.id is not None and "agent" in resource.private
    return agent_metadata(resource, resource.host.configs_for(str(resource.id)) if deployed else ())


class DeployedServer(Driver, type="OS::Heat::DeployedServer"):
    """A machine that exists already. Whoever runs it gives its agent `os_collect_config`."""

    outside_effect = False
    secret_attributes = frozenset({"os_collect_config", "show"})

    def transports(self, properties: Properties) -> Mapping[str, str]:
        return {TRANSPORT: properties[TRANSPORT]}

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {"name": properties["name"]} if properties.get("name") else {}

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"name"} - set(changed)

    async def create(self, resource: Resource) -> None:
        await set_up_agent(resource)
        resource.id = resource.idempotency_key

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        access.keep_agent(resource, heat_record)

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        await update_agent(resource, changed)

    async def delete(self, resource: Resource) -> None:
        await remove_agent(resource)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        settings = {"os_collect_config": agent_settings(resource)}
        name = resource.properties.get("name") or resource.name
        return settings | {"name": name, "show": settings}

    def shown_metadata(self, resource: Resource) -> Properties:
        return current_metadata(resource)

    async def publish_metadata(self, resource: Resource) -> None:
        await push(resource)
