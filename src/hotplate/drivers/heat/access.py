"""The credentials and URLs that a resource gives to its guest. Each is made once, and kept.

The `keep_` functions take over those that Heat gave out: a new URL would change `user_data`, and
so replace the server.
"""

from __future__ import annotations

import secrets
from urllib.parse import quote, unquote, urlsplit

from hotplate.drivers.base import HeatRecord, Resource
from hotplate.drivers.guests import Pass
from hotplate.language.values import Properties

# Where Heat keeps a signal URL, by transport. Our own export has "signal_url".
_SIGNAL_URLS = {
    "CFN_SIGNAL": "ec2_signed_url",
    "HEAT_SIGNAL": "heat_signal_url",
    "TOKEN_SIGNAL": "endpoint",
    "TEMP_URL_SIGNAL": "swift_signal_url",
}


def ensure_pass(resource: Resource, url: str | None = None) -> Pass:
    if "pass" not in resource.private:
        guests = resource.host.guests
        issued = guests.issue_pass(resource, url or guests.url())
        resource.private["pass"] = issued._asdict()
        resource.driver_data["caller"] = issued.id
    return pass_of(resource)


def pass_of(resource: Resource) -> Pass:
    return Pass(**resource.private["pass"])


async def ensure_user(resource: Resource) -> Properties:
    """The login of the resource's own Keystone user."""
    private = resource.private
    if "user" not in private:
        password = private.setdefault("password", f"{secrets.token_urlsafe(24)}aZ9")
        resource.driver_data["has_user"] = True
        await resource.host.save(resource)
        user = await resource.host.guests.add_user(resource, password)
        private["user"] = user._asdict() | {"username": resource.name, "password": password}
        resource.driver_data["caller"] = user.user_id
    return dict(private["user"])


async def remove_user(resource: Resource) -> None:
    if resource.driver_data.get("has_user"):
        await resource.host.guests.remove_user(resource)


def api_signal_url(resource: Resource, root: str, project_id: str) -> str:
    """Where the Orchestration API takes the resource's signals, from a Keystone user."""
    return f"{root}/v1/{quote(project_id, safe='')}/{resource.api_path}/signal"


def keep_signal_url(resource: Resource, transport: str, heat_record: HeatRecord) -> None:
    data, private = {**heat_record.data, **heat_record.details}, resource.private
    url = data.get(_SIGNAL_URLS.get(transport, "")) or data.get("endpoint")
    url = url or data.get("signal_url")
    if not url:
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
    """Keep Heat's credential, which lets the guest in once its URL leads to hotplate."""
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
