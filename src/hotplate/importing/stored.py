"""The stored side of an import, whichever way Heat is made to let go.

At every moment exactly one of Heat and hotplate may change the stack. It is stored with a
`PendingImport`, which forbids every change, and which goes once Heat has let go. Each step that
cannot simply be forgotten is noted there before Heat is asked to take it.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from hotplate.address import Address
from hotplate.cloud.transport import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.operations.adopt import Entry
from hotplate.engine.preparing.identity import new_stack
from hotplate.engine.reading.drift import Drift, find_drift
from hotplate.errors import ConflictError, HotplateError
from hotplate.importing import heat_api
from hotplate.importing.heat_api import HeatStack
from hotplate.language.bundle import Bundle
from hotplate.plan.changes import Change
from hotplate.plan.diff import ALWAYS_REPLACED, UNHEALTHY
from hotplate.state.options import PlanOptions
from hotplate.state.records import COMPLETE, PendingImport, Settings, Stack
from hotplate.store.lease import refuse_if_leased

T = TypeVar("T")

_DUE_ANYWAY = (ALWAYS_REPLACED, UNHEALTHY)
_CALLERS = ("ec2_signed_url", "heat_signal_url", "endpoint")  # in Heat's data on a resource


class Retention(NamedTuple):
    """What it takes to have Heat let go of a stack that it does not abandon."""

    stacks: int  # that Heat is to update, and then to delete
    deployments: Sequence[Address]  # which Heat would run again if the import were given up
    unconfirmed: Sequence[str]  # the hidden parameters whose values no event of Heat's bears out
    other_properties: Mapping[Address, Sequence[str]]  # that Heat last gave other values


class Proof(NamedTuple):
    """How the stored stack compares with Heat's and with the cloud."""

    resources: int
    due: Sequence[Change]  # what Heat's next update would have done as well
    drift: Sequence[Drift]
    other_outputs: Sequence[str]
    callers: Mapping[str, str]  # the address of each resource whose guest calls Heat, and where
    retention: Retention | None = None  # None where Heat abandons the stack


class StoredImport:
    """The stored copy of one of Heat's stacks, from its first commit until hotplate owns it."""

    def __init__(self, engine: Engine, transport: Transport, name: str, source: str) -> None:
        self._engine, self._store, self._transport = engine, engine.store, transport
        self._stack = stack = self._store.find(name) or new_stack(name, transport.identity)
        if not stack.version:
            self._source = self._ask(heat_api.find, source)
            if twin := self._store.find(self._source.id):
                raise ConflictError(f"Heat's stack {source} is already here, as {twin.name}")
        elif (known := stack.settings.imported_from) and source in (known, stack.id):
            self._source = HeatStack(known, stack.id)
        else:
            raise ConflictError(f"there is already a stack {name}", "Choose another name.")

    @property
    def stack(self) -> Stack:
        return self._stack

    @property
    def is_done(self) -> bool:
        return bool(self._stack.version) and self._stack.settings.pending_import is None

    @property
    def pending(self) -> PendingImport | None:
        return self._stack.settings.pending_import

    @property
    def _asked(self) -> bool:
        return self.pending is not None and self.pending.asked

    def _ask(self, call: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        async def ask() -> T:
            return await call(self._engine.cloud(self._transport), *arguments)

        return asyncio.run(ask())

    def _note(self, **progress: bool) -> None:
        """Make a change to the pending import durable."""
        assert self.pending is not None
        self._set_pending(self.pending.evolve(**progress))

    def _set_pending(self, pending: PendingImport | None) -> None:
        settings = self._stack.settings.evolve(pending_import=pending)
        self._stack = self._store.set_settings(self._stack, settings)

    def _submit(
        self,
        bundle: Bundle,
        entries: Mapping[str, Entry],
        tags: Iterable[str],
        digest: str,
        *,
        retains: bool = False,
    ) -> None:
        """Record the stack's adoption, in place of any earlier one."""
        engine, old, name = self._engine, self._stack, self._source.name
        url = asyncio.run(self._transport.endpoint(heat_api.SERVICE))
        pending = PendingImport(name, url, digest, self._asked, retains)
        settings = Settings(pending_import=pending, imported_from=name, tags=",".join(tags))
        stack = new_stack(old.name, self._transport.identity)
        stack = stack._replace(id=self._source.id, settings=settings)
        preparer = engine.preparer(stack, self._transport)
        prepared = asyncio.run(preparer.adoption(bundle, entries, PlanOptions()))
        refuse_if_leased(self._store.database, old.id)
        with self._store.database.writing() as connection:
            if old.version:
                self._store.forget(connection, old)
            stack = engine.submit(connection, prepared)
        self._stack = stack

    def _converge(self) -> None:
        outcome = self._engine.converge(self._stack.id, self._transport)
        self._stack = self._store.stack(self._stack.id)
        if self._stack.status != COMPLETE:
            advice = next((each.advice for each in outcome.failures), "")
            raise HotplateError(f"cannot import the stack: {self._stack.reason}", advice)

    def _prove(self, entries: Mapping[str, Entry]) -> Proof:
        stack = self._stack
        preparer = self._engine.preparer(stack, self._transport)
        changes = asyncio.run(preparer.rollback(stack.revision, PlanOptions())).plan.changes
        if changes and not any(each.reason in _DUE_ANYWAY for each in changes):
            listed = ", ".join(f"{each.action} {each.address}" for each in changes[:10])
            raise HotplateError(
                f"the plan for the imported stack is not empty: {listed}",
                "Run `openstack stack update --existing` on it, and import it then.",
            )
        reader = self._engine.reader(stack, self._transport)
        theirs, ours = self._ask(heat_api.outputs_of, self._source), self._store.outputs(stack.id)
        # Heat makes a user even for a handle that takes no signal, and no guest is given it.
        silent = {
            str(row.address)
            for row in reader.state.rows.values()
            if not row.nests and row.contents.properties.get("signal_transport") == "NO_SIGNAL"
        }
        called = ((at, _called(entry)) for at, entry in sorted(entries.items()) if at not in silent)
        return Proof(
            len(reader.state.rows),
            changes,
            asyncio.run(find_drift(reader)),
            sorted(name for name, value in theirs.items() if ours.values.get(name) != value),
            {at: place for at, place in called if place},
        )

    def _nested_stacks(self) -> list[list[HeatStack]]:
        """The nested stacks as Heat knows them, in a list for each depth."""
        levels: dict[int, list[HeatStack]] = {}
        for row in (each for each in self._store.rows(self._stack.id) if each.nests):
            levels.setdefault(len(row.address), []).append(
                HeatStack(row.name, str(row.physical_id))
            )
        return [levels[depth] for depth in sorted(levels)]

    def _forget(self) -> None:
        refuse_if_leased(self._store.database, self._stack.id)
        with self._store.database.writing() as connection:
            self._store.forget(connection, self._stack)
        self._stack = new_stack(self._stack.name, self._transport.identity)


def _called(entry: Entry) -> str | None:
    """The host in the URL that Heat has given to a resource's guest."""
    agent = entry.metadata.get("os-collect-config") or {}
    urls = [(agent.get("cfn") or {}).get("metadata_url"), *map(entry.data.get, _CALLERS)]
    for url in urls:
        if url and "temp_url_sig=" not in url:
            return urlsplit(str(url)).netloc
    logins = (entry.data, agent.get("heat") or {}, agent.get("zaqar") or {})
    has_login = "access_key" in entry.data or any(each.get("user_id") for each in logins)
    return "Heat's API" if has_login else None
