"""Keeps the credentials and URLs that guests already hold, when a resource is taken over.

A new URL would change `user_data`, and so replace the server.
"""

from __future__ import annotations

from urllib.parse import unquote, urlsplit

from hotplate.drivers.base import HeatRecord, Resource
from hotplate.drivers.guests import Pass

# Where Heat keeps a signal URL, by transport. Our own export has "signal_url".
_SIGNAL_URLS = {
    "CFN_SIGNAL": "ec2_signed_url",
    "HEAT_SIGNAL": "heat_signal_url",
    "TOKEN_SIGNAL": "endpoint",
    "TEMP_URL_SIGNAL": "swift_signal_url",
}


def keep_signal_url(resource: Resource, transport: str, heat_record: HeatRecord) -> None:
    data, private = {**heat_record.data, **heat_record.details}, resource.private
    url = data.get(_SIGNAL_URLS.get(transport, "")) or data.get("endpoint")
    if not (url := url or data.get("signal_url")):
        return
    private["signal_url"] = url
    if data.get("token"):
        private["token"] = data["token"]
    if "temp_url_sig=" in url:
        _keep_place(resource, url)
    root, _, route = url.partition("?")[0].rpartition("/v1/")
    _keep_pass(resource, heat_record, root, unquote(route.partition("/")[2]))


def keep_agent(resource: Resource, heat_record: HeatRecord) -> None:
    """The settings with which a server polls for its deployments."""
    agent = heat_record.data.get("agent") or heat_record.metadata.get("os-collect-config")
    if not isinstance(agent, dict) or "collectors" not in agent:
        return
    resource.private["agent"] = agent
    if url := (agent.get("request") or {}).get("metadata_url"):
        resource.private["metadata_url"] = url
        _keep_place(resource, url)
    if url := (agent.get("cfn") or {}).get("metadata_url"):
        stack, name = resource.stack, resource.address.name
        path = f"stacks/{stack.name}/{stack.id}/resources/{name}"
        arn = f"arn:openstack:heat::{stack.project_id}:{path}"
        _keep_pass(resource, heat_record, url.rstrip("/").removesuffix("/v1"), arn)


def _keep_pass(resource: Resource, heat_record: HeatRecord, root: str, arn: str) -> None:
    """So that the guest is let in, once the address that it calls leads to hotplate."""
    data = heat_record.data
    if "pass" in data:
        given = Pass(**data["pass"])
    elif data.get("access_key") and data.get("secret_key") and arn.startswith("arn:"):
        given = Pass(data["access_key"], data["secret_key"], root, arn)
    else:
        return
    resource.private["pass"], resource.driver_data["caller"] = given._asdict(), given.id
    resource.host.guests.honour_pass(resource, given)


def _keep_place(resource: Resource, url: str) -> None:
    _, container, name = unquote(urlsplit(url).path).rpartition("/v1/")[2].split("/", 2)
    resource.driver_data["swift"] = [container, name]
