"""Pieces together what Heat's export would say of each resource, from what Heat shows to anyone."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from hotplate.catalog import resource_type
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json, path_of
from hotplate.engine.operations.adopt import Entry
from hotplate.importing import heat_api
from hotplate.importing.heat_api import SERVICE, HeatStack
from hotplate.importing.reading import (
    HeatResource,
    History,
    StackTree,
    is_deployment,
    is_scaling_group,
)
from hotplate.language.values import texts_in
from hotplate.plan.stack_state import is_deployable

# For each type, the keys of Heat's data on it, with the attributes that show them.
_SHOWN_DATA: Mapping[str, Mapping[str, str]] = {
    "OS::Heat::RandomString": {"value": "value"},
    "OS::Heat::SwiftSignalHandle": {"endpoint": "endpoint"},
    "OS::Heat::TestResource": {"value": "output"},
    "OS::Heat::WaitConditionHandle": {"token": "token", "endpoint": "endpoint", "signal": "signal"},
    "OS::Nova::KeyPair": {"private_key": "private_key"},
}
_CFN_HANDLES = ("AWS::CloudFormation::WaitConditionHandle", "OS::Heat::UpdateWaitConditionHandle")
HANDLES = ("OS::Heat::WaitConditionHandle", *_CFN_HANDLES)
_WITH_AGENTS = ("OS::Nova::Server", "OS::Heat::DeployedServer")
_HANDLE_URL = re.compile(r"""https?://[^\s"'?]{1,200}/waitcondition/([^\s"'?]+)\?[\w%&=.+-]+""")


async def read_entries(
    cloud: Cloud, tree: StackTree, history: History, outputs: Mapping[str, Any]
) -> dict[str, Entry]:
    """An entry for the root stack and for each resource, by address."""
    # Heat shows the URL of a CloudFormation handle only where a template has used it.
    texts = texts_in([*history.properties.values(), dict(outputs)])
    urls = {unquote(found[1]): found[0] for text in texts for found in _HANDLE_URL.finditer(text)}
    reader = _EntryReader(cloud, history, urls, await cloud.transport.endpoint(SERVICE))
    places = [(one.stack, each) for one in tree.stacks() for each in one.resources.values()]
    found = await asyncio.gather(*(reader.entry(*place) for place in places))
    entries = {str(each.address): entry for (_, each), entry in zip(places, found, strict=True)}
    root = Entry("", tree.stack.id, tree.stack.name, list(tree.resources))
    entries = await heat_api.with_details(cloud, {str(tree.address): root, **entries})
    return {address: _with_signal_of_deployment(entry) for address, entry in entries.items()}


class _EntryReader:
    def __init__(self, cloud: Cloud, history: History, urls: Mapping[str, str], heat: str) -> None:
        self._cloud, self._history, self._urls, self._heat = cloud, history, urls, heat

    async def entry(self, stack: HeatStack, resource: HeatResource) -> Entry:
        type, inside = resource.mapped_type, resource.inside
        if inside is not None:
            # Heat keeps the definitions of such members only in the template that it generates.
            details = {"template": inside.template} if is_scaling_group(type) else {}
            members = list(inside.resources)
            return Entry(type, inside.stack.id, inside.stack.name, members, details=details)
        entry = Entry(type, resource.id, state=resource.state)
        if resource.id is None:
            return entry
        path = stack.path + path_of("resources", resource.address.name)
        metadata: Json = {}
        if type in HANDLES or type in _WITH_AGENTS:
            metadata = (await self._cloud.get(SERVICE, f"{path}/metadata"))["metadata"] or {}
        data = await self._data(stack, resource, f"{self._heat}{path}/signal")
        if keys := (metadata.get("os-collect-config") or {}).get("cfn"):
            data["access_key"] = keys.get("access_key_id")
            data["secret_key"] = keys.get("secret_access_key")
        data = {key: value for key, value in data.items() if value}
        return entry.evolve(data=data, metadata=metadata)

    async def _data(self, stack: HeatStack, resource: HeatResource, signal_url: str) -> Json:
        """`signal_url` stands in for a URL that Heat does not show."""
        type, name = resource.mapped_type, resource.address.name
        if type in _CFN_HANDLES:
            ending = f"/{stack.id}/resources/{name}"
            known = (url for arn, url in self._urls.items() if arn.endswith(ending))
            return {"ec2_signed_url": next(known, signal_url)}
        if type.endswith("::ScalingPolicy"):
            return {"endpoint": signal_url}
        if type == "AWS::EC2::Instance":
            return {"port_id": await self._port_made_for(resource)}
        if (kind := resource_type(type)) is not None and not is_deployable(type):
            shown = await heat_api.attributes_of(self._cloud, stack, name, *kind.attributes)
            return {"attributes": shown}
        if (sources := _SHOWN_DATA.get(type)) is None:
            return {}
        shown = await heat_api.attributes_of(self._cloud, stack, name, *sources.values())
        data = {key: shown.get(attribute) for key, attribute in sources.items()}
        if signal := json.loads(data.pop("signal", None) or "null"):
            data["endpoint"] = signal.get("alarm_url")
        return data

    async def _port_made_for(self, instance: HeatResource) -> str | None:
        """Heat makes an unnamed port for an instance that is given only a subnet."""
        given = self._history.properties.get(instance.address, {})
        if not given.get("SubnetId") or given.get("NetworkInterfaces"):
            return None
        attached = {"device_id": instance.id}
        ports: Sequence[Json] = await self._cloud.list(
            "network", "/ports", "ports", params=attached
        )
        unnamed = [each["id"] for each in ports if not each["name"]]
        return unnamed[0] if len(unnamed) == 1 else None


def _with_signal_of_deployment(entry: Entry) -> Entry:
    """A deployment's URL or login is among the inputs of the config that its server is given."""
    if not is_deployment(entry.type) or not (config := entry.details.get("derived")):
        return entry
    inputs = {each["name"]: each.get("value") for each in config.get("inputs") or ()}
    if url := inputs.get("deploy_signal_id"):
        return entry.evolve(data={"endpoint": url})
    if user := inputs.get("deploy_user_id"):
        return entry.evolve(data={"user_id": user})
    return entry
