"""Keystone as the authority: it validates tokens, and lends jobs their callers' rights."""

from __future__ import annotations

import hashlib
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from http.cookiejar import DefaultCookiePolicy
from typing import Any, Generic, TypeVar

from keystoneauth1 import access, exceptions
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.session import Session

from hotplate.cloud.openstack import OpenStackTransport
from hotplate.cloud.transport import AccessError, Transport
from hotplate.server.identity import Caller, Grant, UnauthorizedError
from hotplate.server.trusts import Trusts
from hotplate.store.database import Database

T = TypeVar("T")

_CACHE_SIZE = 4096
_TRANSPORT_SECONDS = 3600
# A service may go on using a token after it has answered, as Nova does while it builds a server.
_LEAST_LIFE_SECONDS = 600


class Keystone:
    def __init__(
        self, account: OpenStackTransport, database: Database, cache_seconds: float
    ) -> None:
        """`account` is the service's own."""
        self.account = account
        self.url, self.region = account.identity.auth_url, account.identity.region
        self.challenge = f'Keystone uri="{self.url}"'
        self.trusts = Trusts(account, database)
        self._cache_seconds = cache_seconds
        self._callers = _Cache[Caller]()
        self._transports = _Cache[OpenStackTransport]()
        # All callers share its connections, and so must not share cookies.
        account.session.session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))

    def remembered(self, token: str) -> Caller | None:
        return self._callers.get(token)

    def authenticate(self, token: str, project_id: str) -> Caller:
        body = self._validate(token)
        info = access.AccessInfoV3(body, token)
        roles = frozenset(name.lower() for name in info.role_names or ())
        caller = Caller(
            info.user_id or "",
            info.username or "",
            info.project_id or "",
            roles,
            is_admin="admin" in roles and bool(info.project_id) and info.is_admin_project,
            grant={"token": token, "access": body},
        )
        expires = info.expires.timestamp() if info.expires else 0
        self._callers.put(token, caller, min(expires, time.time() + self._cache_seconds))
        return caller

    def _validate(self, token: str) -> dict[str, Any]:
        try:
            reply = self.account.session.get(
                f"{self.url}/auth/tokens",
                headers={"X-Subject-Token": token},
                raise_exc=False,
                log=False,
            )
        except exceptions.ClientException:
            raise AccessError(f"Cannot reach Keystone at {self.url}") from None
        if reply.status_code in (400, 404, 413, 414, 431):
            raise UnauthorizedError("The request you have made requires authentication.")
        if not reply.ok:
            raise AccessError(f"Keystone does not validate tokens (HTTP {reply.status_code})")
        body: dict[str, Any] = reply.json()
        return body

    def delegate(self, caller: Caller) -> Grant:
        session = self._transport(caller.grant).session
        trust = self.trusts.obtain(session, caller.grant["access"]["token"])
        return {**caller.grant, "trust": trust}

    def transport(self, grant: Grant, project_id: str) -> Transport:
        if not grant:
            raise AccessError(
                "the server holds no credentials for this stack",
                "Update it once through the API, as a member of its project.",
            )
        return self._transport(grant)

    def prune(self) -> None:
        self.trusts.prune()

    def _transport(self, grant: Grant) -> OpenStackTransport:
        key = f"{grant['token']} {grant.get('trust')}"
        if (transport := self._transports.get(key)) is None:
            transport = self.account.acting_as(_Delegated(self.url, grant, self.trusts.log_in))
            self._transports.put(key, transport, time.time() + _TRANSPORT_SECONDS)
        return transport


class _Delegated(BaseIdentityPlugin):
    """The caller's token while that is good, which costs no login; then the trust."""

    MIN_TOKEN_LIFE_SECONDS = _LEAST_LIFE_SECONDS

    def __init__(
        self, auth_url: str, grant: Grant, log_in: Callable[[str], access.AccessInfo]
    ) -> None:
        super().__init__(auth_url, reauthenticate=bool(grant.get("trust")))
        self.auth_ref = access.AccessInfoV3(grant["access"], grant["token"])
        self._trust, self._log_in = grant.get("trust"), log_in

    def invalidate(self) -> bool:
        return bool(self._trust) and super().invalidate()

    def get_auth_ref(self, session: Session) -> access.AccessInfo:
        assert self._trust
        return self._log_in(self._trust)


class _Cache(Generic[T]):
    """Keeps the newest entries until they expire."""

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[T, float]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> T | None:
        entry = self._entries.get(_digest(key))
        return entry[0] if entry and entry[1] > time.time() else None

    def put(self, key: str, value: T, until: float) -> None:
        with self._lock:
            self._entries[_digest(key)] = value, until
            if len(self._entries) > _CACHE_SIZE:
                self._entries.popitem(last=False)


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
