"""Who is calling, and in whose name a stack's jobs reach the cloud."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol

from hotplate.cloud.transport import Transport
from hotplate.errors import HotplateError
from hotplate.server.access_rules import AccessRule
from hotplate.state.records import Stack
from hotplate.store.credentials import Grant, load_grant, save_grant
from hotplate.store.database import Transaction
from hotplate.store.store import Store


class UnauthorizedError(HotplateError):
    """The token is missing, wrong or expired."""


@dataclass(frozen=True)
class Caller:
    """Who has sent a request, as their token says."""

    user_id: str
    user_name: str
    project_id: str  # empty if the token is not scoped to a project
    roles: frozenset[str]
    is_admin: bool = False  # of the whole cloud
    grant: Grant = field(default_factory=dict, repr=False)  # lasts as long as the token
    access_rules: Sequence[AccessRule] | None = None  # all that the token may ask, if it is limited


class Authority(Protocol):
    """Validates tokens, and lends jobs their callers' rights. All but `remembered` may block."""

    @property
    def challenge(self) -> str:
        """The value of `WWW-Authenticate`."""

    @property
    def region(self) -> str: ...

    def remembered(self, token: str) -> Caller | None: ...

    def authenticate(self, token: str, project_id: str) -> Caller:
        """The caller whose token this is. `project_id` is the one that the request addresses."""

    def delegate(self, caller: Caller) -> Grant:
        """A grant that outlives the caller's token, where the caller may give one."""

    def transport(self, grant: Grant, project_id: str) -> Transport: ...

    def prune(self) -> None:
        """Give back the grants that no stack needs any more."""


class Credentials:
    """The grant that is kept with each stack, so that any process can work on it at any time."""

    def __init__(self, store: Store, authority: Authority) -> None:
        self._store, self._authority = store, authority

    def keep(self, transaction: Transaction, stack_id: str, grant: Grant) -> None:
        save_grant(self._store, transaction, stack_id, grant)

    def transport(self, stack: Stack) -> Transport:
        """The cloud, as whoever last changed the stack. Hand this method itself to the engine."""
        return self._authority.transport(load_grant(self._store, stack.id), stack.project_id)


class SandboxAuthority:
    """Takes any token, for a member and administrator of whichever project is addressed."""

    challenge = 'Keystone uri="any token will do"'
    region = "RegionOne"

    def __init__(self, open_project: Callable[[str], Transport]) -> None:
        self.open_project = lru_cache(maxsize=256)(open_project)

    def remembered(self, token: str) -> Caller | None:
        return None

    def authenticate(self, token: str, project_id: str) -> Caller:
        roles = frozenset({"admin", "member", "reader"})
        return Caller(self.open_project(project_id).user_id, "sandbox", project_id, roles)

    def delegate(self, caller: Caller) -> Grant:
        return {}

    def transport(self, grant: Grant, project_id: str) -> Transport:
        return self.open_project(project_id)

    def prune(self) -> None:
        """Its grants are empty."""
