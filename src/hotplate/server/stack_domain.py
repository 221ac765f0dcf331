"""Keystone users for guests, in a domain of their own: a project to a stack, a user to a resource.

Keystone is the only record. Names say whose each is, so every step can be repeated.
"""

from __future__ import annotations

import asyncio
from weakref import WeakKeyDictionary

from keystoneauth1.identity import v3

from hotplate.cloud.client import Cloud
from hotplate.cloud.openstack import OpenStackTransport
from hotplate.cloud.transport import AccessError, Conflict, Json, path_of
from hotplate.drivers.guests import StackUser
from hotplate.server.config import Config
from hotplate.state.records import Stack

_KEYSTONE = "identity"


class StackDomain:
    """Creates and deletes the guests' users, as the administrator of the stack domain."""

    def __init__(self, account: OpenStackTransport, config: Config) -> None:
        self._identity, self._role = account.identity, config.stack_user_role
        login = v3.Password(
            self._identity.auth_url,
            username=config.stack_domain_admin,
            password=config.stack_domain_admin_password,
            user_domain_name=config.stack_domain,
            domain_name=config.stack_domain,
        )
        self._transport = account.acting_as(login)
        self._domain_id = lambda: login.get_access(self._transport.session).domain_id or ""
        self._locks: WeakKeyDictionary[object, asyncio.Lock] = WeakKeyDictionary()

    async def create(self, stack: Stack, name: str, password: str) -> StackUser:
        cloud, domain_id = await self._open()
        user = await _ensure(cloud, "user", name, domain_id, password=password)
        roles = await cloud.get(_KEYSTONE, "/roles", params={"name": self._role})
        if not roles["roles"]:
            raise AccessError(f"Keystone has no role {self._role}", "The operator must create it.")
        async with self._lock:
            project = await _ensure(cloud, "project", _project_name(stack), domain_id)
            grant = path_of("projects", project, "users", user, "roles", roles["roles"][0]["id"])
            await cloud.put(_KEYSTONE, grant)
        return StackUser(user, project, domain_id, self._identity.auth_url, self._identity.region)

    async def delete(self, stack: Stack, name: str) -> None:
        cloud, domain_id = await self._open()
        if user := await _find(cloud, "user", name, domain_id):
            await cloud.delete(_KEYSTONE, path_of("users", user))
        async with self._lock:
            if project := await _find(cloud, "project", _project_name(stack), domain_id):
                on_it = {"scope.project.id": project}
                left = await cloud.get(_KEYSTONE, "/role_assignments", params=on_it)
                if not left["role_assignments"]:
                    await cloud.delete(_KEYSTONE, path_of("projects", project))

    async def _open(self) -> tuple[Cloud, str]:
        await self._transport.endpoint(_KEYSTONE)  # it logs in, and explains a refusal
        return Cloud(self._transport), await asyncio.to_thread(self._domain_id)

    @property
    def _lock(self) -> asyncio.Lock:
        """The lock that keeps a project from being deleted while a user is added to it.

        Each operation has an event loop of its own, so this is a lock on one stack.
        """
        return self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())


def _project_name(stack: Stack) -> str:
    return f"stack-{stack.id}"


async def _find(cloud: Cloud, kind: str, name: str, domain_id: str) -> str | None:
    found = await cloud.get(_KEYSTONE, f"/{kind}s", params={"name": name, "domain_id": domain_id})
    return next((each["id"] for each in found[f"{kind}s"]), None)


async def _ensure(cloud: Cloud, kind: str, name: str, domain_id: str, **fields: str) -> str:
    body: Json = {kind: {"name": name, "domain_id": domain_id, **fields}}
    try:
        return str((await cloud.post(_KEYSTONE, f"/{kind}s", body))[kind]["id"])
    except Conflict:
        if (found := await _find(cloud, kind, name, domain_id)) is None:
            raise
        return found
