"""Keystone as the authority: it validates tokens, and lends jobs their callers' rights."""

from __future__ import annotations

import hashlib
import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.cookiejar import DefaultCookiePolicy
from typing import Any, Generic, TypeVar

from keystoneauth1 import access, exceptions
from keystoneauth1.identity import v3
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.session import Session

from hotplate.cloud.openstack import OpenStackTransport
from hotplate.cloud.transport import AccessError, Transport
from hotplate.server.access_rules import SERVICE, AccessRule
from hotplate.server.identity import Caller, UnauthorizedError
from hotplate.store.credentials import Grant, Trustor, find_trust, forget_idle_trusts, replace_trust
from hotplate.store.database import Database

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Each run of a client brings a new token, and each entry holds a whole catalog of services.
_MOST_CALLERS = 4096
_MOST_TRANSPORTS = 512
_TRANSPORT_SECONDS = 3600
# A service may go on using a token after it has answered, as Nova does while it builds a server.
_LEAST_LIFE_SECONDS = 600
_CONFIRM_SECONDS = 300  # for which a trust is taken to exist without asking
_IDLE_SECONDS = 3600
_RENEW_SECONDS = 1800


class Keystone:
    """The `Authority` of a real cloud. `account` is the service's own."""

    def __init__(
        self, account: OpenStackTransport, database: Database, cache_seconds: float
    ) -> None:
        self.account = account
        self.url, self.region = account.identity.auth_url, account.identity.region
        self.challenge = f'Keystone uri="{self.url}"'
        self.trusts = Trusts(account, database)
        self._cache_seconds = cache_seconds
        self._callers = _Cache[Caller](_MOST_CALLERS)
        self._transports = _Cache[OpenStackTransport](_MOST_TRANSPORTS)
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
            access_rules=_access_rules(body),
        )
        expires = info.expires.timestamp() if info.expires else 0
        self._callers.put(token, caller, min(expires, time.time() + self._cache_seconds))
        return caller

    def _validate(self, token: str) -> dict[str, Any]:
        try:
            reply = self.account.session.get(
                f"{self.url}/auth/tokens",
                # Keystone calls a token with access rules invalid, unless we say that we keep them.
                headers={"X-Subject-Token": token, "OpenStack-Identity-Access-Rules": "1"},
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
        if caller.access_rules is not None:  # a trust has no rules, and outlives the credential
            return {**caller.grant, "trust": None}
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
            login = _Delegated(self.url, grant, self.trusts.log_in, self.account.session)
            transport = self.account.acting_as(login)
            self._transports.put(key, transport, time.time() + _TRANSPORT_SECONDS)
        return transport


def _access_rules(validated: Mapping[str, Any]) -> list[AccessRule] | None:
    """A token's rules for this service, or None if it has no rules for any."""
    rules = validated["token"].get("application_credential", {}).get("access_rules")
    if rules is None:
        return None
    return [
        AccessRule(each["method"], each["path"]) for each in rules if each["service"] == SERVICE
    ]


class Trusts:
    """Keystone trusts, which let a job go on after its caller's token has expired or is revoked.

    One trust serves all the stacks of one user with one set of roles in one project, so only the
    first request pays for it.
    """

    def __init__(self, account: OpenStackTransport, database: Database) -> None:
        self._account, self._database = account, database
        self._url = f"{account.identity.auth_url}/OS-TRUST/trusts"

    def obtain(self, session: Session, token: Mapping[str, Any]) -> str | None:
        """The id of a trust for the rights of a validated token, or None if it may not make one."""
        trust = token.get("OS-TRUST:trust", {})
        if trust.get("trustee_user", {}).get("id") == self._account.user_id:
            return str(trust["id"])
        roles = sorted(role["id"] for role in token["roles"])
        trustor = Trustor(token["project"]["id"], token["user"]["id"], " ".join(roles))
        known = find_trust(self._database, trustor)
        if known and known.confirmed_at > time.time() - _CONFIRM_SECONDS:
            return known.id
        trust_id = known.id if known and self._exists(known.id) else self._create(session, trustor)
        replace_trust(self._database, trustor, known, trust_id)
        return trust_id

    def _exists(self, trust_id: str) -> bool:
        reply = self._account.session.get(f"{self._url}/{trust_id}", raise_exc=False)
        return reply.status_code != 404

    def _create(self, session: Session, trustor: Trustor) -> str | None:
        trust = {
            "trustor_user_id": trustor.user_id,
            "trustee_user_id": self._account.user_id,
            "project_id": trustor.project_id,
            "roles": [{"id": role} for role in trustor.roles.split()],
            "impersonation": True,  # key pairs and secrets belong to a user, not to a project
        }
        try:
            return str(session.post(self._url, json={"trust": trust}).json()["trust"]["id"])
        except (exceptions.Forbidden, exceptions.NotFound, exceptions.BadRequest) as error:
            # As with a restricted application credential, or a trust that cannot be passed on.
            logger.warning("user %s cannot give a trust: %s", trustor.user_id, error)
            return None

    def log_in(self, trust_id: str) -> access.AccessInfo:
        """A token for a trust. It expires with the service's own, which is therefore kept fresh."""
        session = self._account.session
        own = getattr(session.auth, "auth_ref", None)
        if own is not None and own.will_expire_soon(_RENEW_SECONDS):
            session.invalidate()
        login = v3.Token(
            self._account.identity.auth_url, session.get_token() or "", trust_id=trust_id
        )
        return login.get_auth_ref(session)

    def prune(self) -> None:
        """Delete the trusts of projects that have been left without a stack."""
        for trust_id in forget_idle_trusts(self._database, time.time() - _IDLE_SECONDS):
            # Only the trustor may delete it, and the trust lets us be the trustor.
            with suppress(exceptions.ClientException):
                headers = {"X-Auth-Token": self.log_in(trust_id).auth_token or ""}
                self._account.session.delete(
                    f"{self._url}/{trust_id}", headers=headers, authenticated=False
                )


class _Delegated(BaseIdentityPlugin):
    """The caller's token while that is good, which costs no login; then the trust."""

    MIN_TOKEN_LIFE_SECONDS = _LEAST_LIFE_SECONDS

    def __init__(
        self,
        auth_url: str,
        grant: Grant,
        log_in: Callable[[str], access.AccessInfo],
        service: Session,
    ) -> None:
        super().__init__(auth_url, reauthenticate=bool(grant.get("trust")))
        self.auth_ref = access.AccessInfoV3(grant["access"], grant["token"])
        self._trust, self._log_in = grant.get("trust"), log_in
        self._service = service if _access_rules(grant["access"]) is not None else None

    def get_headers(self, session: Session) -> dict[str, str] | None:
        """Access rules bind a user's own calls. The service's token says that this one follows."""
        headers = super().get_headers(session)
        if headers and self._service is not None:
            return headers | {"X-Service-Token": self._service.get_token() or ""}
        return headers

    def invalidate(self) -> bool:
        return bool(self._trust) and super().invalidate()

    def get_auth_ref(self, session: Session) -> access.AccessInfo:
        assert self._trust
        return self._log_in(self._trust)


class _Cache(Generic[T]):
    """Keeps the newest entries until they expire."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._entries: OrderedDict[bytes, tuple[T, float]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str) -> T | None:
        entry = self._entries.get(_digest(key))
        return entry[0] if entry and entry[1] > time.time() else None

    def put(self, key: str, value: T, until: float) -> None:
        with self._lock:
            self._entries.pop(_digest(key), None)  # so that it counts as the newest
            while len(self._entries) >= self._most or self._oldest_has_expired():
                self._entries.popitem(last=False)
            self._entries[_digest(key)] = value, until

    def _oldest_has_expired(self) -> bool:
        oldest = next(iter(self._entries.values()), None)
        return oldest is not None and oldest[1] <= time.time()


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
