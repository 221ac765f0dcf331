"""How a server's agent, os-collect-config, finds its deployments. Also OS::Heat::DeployedServer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set

from hotplate.drivers.base import Driver, Resource
from hotplate.drivers.heat import access
from hotplate.language.values import Properties, Value

TRANSPORT = "software_config_transport"

_LOGIN = ("user_id", "password", "auth_url", "project_id", "region_name")


async def enrol(resource: Resource, collectors: Sequence[str] = ()) -> None:
    """Make the credentials and the settings for the resource's transport, durably."""
    name, settings = await _collector(resource)
    former = resource.private.get("agent", {})
    # An agent merges what it is told, so a collector that it has had must be blanked.
    blanked = {key: dict.fromkeys(old) for key, old in former.items() if key != "collectors"}
    chosen = {name: settings, "collectors": [*collectors, name, "local"]}
    resource.private["agent"] = blanked | chosen
    await resource.host.save(resource)


async def _collector(resource: Resource) -> tuple[str, Properties]:
    transport, name = resource.properties[TRANSPORT], resource.address.name
    if transport == "POLL_SERVER_CFN":
        given = access.ensure_pass(resource)
        return "cfn", {
            "metadata_url": f"{given.url}/v1/",
            "access_key_id": given.id,
            "secret_access_key": given.secret,
            "stack_name": resource.stack.name,
            "path": f"{name}.Metadata",
        }
    user = await access.ensure_user(resource)
    login = {key: user[key] for key in _LOGIN}
    if transport == "POLL_SERVER_HEAT":
        return "heat", login | {"stack_id": access.stack_path(resource), "resource_name": name}
    return "zaqar", login | {"queue_id": resource.name}


async def dismiss(resource: Resource) -> None:
    await access.remove_user(resource)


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


class DeployedServer(Driver):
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
        await enrol(resource)
        resource.id = resource.token

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if TRANSPORT in changed:
            await enrol(resource)

    async def delete(self, resource: Resource) -> None:
        await dismiss(resource)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        settings = {"os_collect_config": agent_settings(resource)}
        name = resource.properties.get("name") or resource.name
        return settings | {"name": name, "show": settings}

    def shown_metadata(self, resource: Resource) -> Properties:
        return current_metadata(resource)
