"""Where stacks are kept and which cloud they go to, as the environment says."""

from __future__ import annotations

import math
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import platformdirs

from hotplate.cloud.transport import AccessError, Transport
from hotplate.engine.preparing.identity import check_cloud, identity_of, new_stack
from hotplate.errors import ConflictError, UsageError
from hotplate.limits import Limits
from hotplate.state.records import Outputs, Stack
from hotplate.store.opening import open_store
from hotplate.store.store import Store

if TYPE_CHECKING:
    from hotplate.engine.engine import Engine
    from hotplate.project.stages import Stage
    from hotplate.sandbox import Sandbox


class CloudChoice(NamedTuple):
    """`--sandbox`, `--os-cloud NAME`, or neither."""

    sandbox: bool = False
    name: str | None = None


class Target(NamedTuple):
    """A stack with the login to its cloud: the first three arguments of most use cases."""

    engine: Engine
    stack: Stack  # a new one has version 0
    transport: Transport


class Workspace:
    """The store, its engine and the sandbox. Each is loaded and opened on first use."""

    def __init__(
        self,
        home: Path | None,
        database_url: str | None = None,
        key_file: Path | None = None,
        limits: Limits | None = None,
        sandbox_latency: float = 0,
    ) -> None:
        self.home, self.home_is_default = home or platformdirs.user_data_path("hotplate"), not home
        self.database_url = database_url
        self.key_file = key_file
        self.limits = limits or Limits()
        self.sandbox_latency = sandbox_latency

    @classmethod
    def from_environment(cls) -> Self:
        return cls(
            _path_in("HOTPLATE_HOME"),
            os.environ.get("HOTPLATE_DATABASE_URL") or None,
            _path_in("HOTPLATE_KEY_FILE"),
            Limits.from_environment(),
            _seconds_in("HOTPLATE_SANDBOX_LATENCY"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for opened in ("store", "sandbox"):
            if opened in vars(self):
                getattr(self, opened).close()

    @cached_property
    def store(self) -> Store:
        return open_store(self.home, self.database_url, self.key_file)

    @cached_property
    def engine(self) -> Engine:
        from hotplate.app.authors import local_user
        from hotplate.engine.engine import Engine

        return Engine(self.store, self.limits, user=local_user())

    @cached_property
    def sandbox(self) -> Sandbox:
        from hotplate.sandbox import open_sandbox

        return open_sandbox(self.home, self.sandbox_latency)

    def stack(self, name_or_id: str) -> Stack:
        return self.store.named(name_or_id)

    def outputs(self, stack: Stack) -> Outputs:
        """The stored outputs, with every secret one marked. Only old ones need the engine."""
        stored = self.store.outputs(stack.id)
        return stored if stored.marks_all else self.engine.outputs(stack)

    def target(self, name_or_id: str, choice: CloudChoice) -> Target:
        """A stack that exists, logged in to its cloud."""
        return self.target_of(self.stack(name_or_id), choice)

    def target_of(self, stack: Stack | str, choice: CloudChoice) -> Target:
        """The same for a stack that has been read or, given a name, for a new one."""
        if isinstance(stack, Stack):
            return Target(self.engine, stack, self.cloud(stack, choice))
        transport = self.cloud(None, choice)
        return Target(self.engine, new_stack(stack, transport.identity), transport)

    def cloud(self, stack: Stack | None = None, choice: CloudChoice | None = None) -> Transport:
        """Log in to the stack's own cloud or, with no stack, to the one for a new stack."""
        if choice is not None and (choice.sandbox or choice.name):
            transport = self.sandbox if choice.sandbox else self._log_in(choice.name)
            if stack is not None:
                check_cloud(stack, transport.identity)
            return transport
        return self._default_cloud() if stack is None else self._remembered_cloud(stack)

    def _default_cloud(self) -> Transport:
        if _environment_names_a_cloud():
            return self._log_in(None)
        raise UsageError(
            "no cloud is named",
            "Give --os-cloud NAME or source an openrc for a real cloud, or --sandbox to rehearse.",
        )

    def _log_in(self, name: str | None) -> Transport:
        from hotplate.cloud.openstack import open_cloud

        if os.environ.get("CI") and self.home_is_default and self.database_url is None:
            raise UsageError(
                f"CI is set, and the state would be kept in {self.home}, which a runner forgets",
                "The next run would then make everything a second time. Name a database in "
                "HOTPLATE_DATABASE_URL, or a folder that outlives the job in HOTPLATE_HOME.",
            )
        return open_cloud(name)

    def _remembered_cloud(self, stack: Stack) -> Transport:
        """A colleague may know the same cloud under another name, or through an openrc."""
        own = identity_of(stack)
        if own.kind == "sandbox":
            return self.sandbox
        names: list[str | None] = [] if own.auth_url == f"{own.name}/v3" else [own.name]
        if _environment_names_a_cloud() and os.environ.get("OS_CLOUD") not in names:
            names.append(None)
        refusals: list[Exception] = []
        for name in names:
            try:
                transport = self._log_in(name)
                check_cloud(stack, transport.identity)
            except (AccessError, ConflictError) as refusal:
                refusals.append(refusal)
            else:
                return transport
        if refusals:
            raise refusals[0]
        raise AccessError(
            f"stack {stack.name} is on {own.auth_url}, and no login to it is given",
            "Source its openrc, or give --os-cloud NAME.",
        )


def open_workspace(stage: Stage | None) -> Workspace:
    """The environment's workspace, with the stage's own state if it names one."""
    workspace = Workspace.from_environment()
    if stage is not None and stage.state is not None:
        workspace.database_url = stage.state
    return workspace


def _environment_names_a_cloud() -> bool:
    # Half an openrc counts, so that the error says what it lacks.
    names = ("CLOUD", "AUTH_URL", "USERNAME", "PASSWORD", "TOKEN", "APPLICATION_CREDENTIAL_ID")
    return any(os.environ.get(f"OS_{name}") for name in names)


def _path_in(variable: str) -> Path | None:
    text = os.environ.get(variable)
    return Path(text).expanduser().absolute() if text else None


def _seconds_in(variable: str) -> float:
    text = os.environ.get(variable) or "0"
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise UsageError(f"{variable} must be a number of seconds, not {text!r}")
    return seconds
