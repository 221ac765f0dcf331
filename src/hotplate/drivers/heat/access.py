"""The credentials that a resource gives to its guest. Each is made once, and kept."""

from __future__ import annotations

import secrets
from urllib.parse import quote

from hotplate.drivers.base import Resource
from hotplate.drivers.guests import Pass
from hotplate.language.values import Properties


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
