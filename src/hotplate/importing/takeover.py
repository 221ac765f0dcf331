"""Takes a stack over from Heat, so that at every moment exactly one of the two may change it.

The stack is stored with a `PendingImport`, which forbids every change. Its `asked` is made
durable before Heat is asked to abandon: until then the stored stack can simply be forgotten,
and from then on it never is, unless Heat has said no. That record goes once Heat has let go.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from msgspec.structs import astuple

from hotplate.cloud.transport import CloudError, Json, LostReply, Transport
from hotplate.engine.engine import Engine
from hotplate.engine.operations.adopt import Entry
from hotplate.engine.preparing.preparer import new_stack
from hotplate.engine.reading.drift import Drift, find_drift
from hotplate.errors import ConflictError, HotplateError
from hotplate.importing import heat_api
from hotplate.importing.heat_api import HeatStack
from hotplate.importing.heat_export import bundle_of, entries_of
from hotplate.plan.changes import Change
from hotplate.plan.diff import ALWAYS_REPLACED, UNHEALTHY
from hotplate.state.options import PlanOptions
from hotplate.state.records import ADOPT, COMPLETE, FAILED, PendingImport, Settings, Stack
from hotplate.store.lease import refuse_if_leased

T = TypeVar("T")

_DUE_ANYWAY = (ALWAYS_REPLACED, UNHEALTHY)
_CALLERS = ("ec2_signed_url", "heat_signal_url", "endpoint")  # in Heat's data on a resource


class Proof(NamedTuple):
    """How the stored stack compares with Heat's and with the cloud."""

    resources: int
    due: Sequence[Change]  # what Heat's next update would have done as well
    drift: Sequence[Drift]
    other_outputs: Sequence[str]
    callers: Mapping[str, str]  # the address of each resource whose guest calls Heat, and where


class Takeover:
    """One import: `prepare`, then `finish` or `give_up`. After an interruption, start again."""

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
    def _asked(self) -> bool:
        pending = self._stack.settings.pending_import
        return pending is not None and pending.asked

    def _ask(self, call: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        async def ask() -> T:
            return await call(self._engine.cloud(self._transport), *arguments)

        return asyncio.run(ask())

    def _is_abandoned(self) -> bool:
        """Whether Heat has begun to let go. If not, its stack must be at rest."""
        name, state = self._source.name, self._ask(heat_api.state_of, self._source).status
        if state.startswith("DELETE") and self._asked:
            return True
        if state.startswith(("DELETE", "SUSPEND")) or not (
            state.endswith("COMPLETE") or state == "CHECK_FAILED"
        ):
            raise ConflictError(
                f"Heat's stack {name} is {state}, so its resources may not be as its template says",
                "Bring it to a complete state in Heat first, and resume it if it is suspended.",
            )
        return False

    # Storing and proving.

    def prepare(self) -> Proof | None:
        """Store the stack and prove it. None if only the wait for Heat is left."""
        try:
            if self._is_abandoned():
                return None
            export = self._ask(heat_api.export, self._source)
            if self._is_abandoned():  # an earlier request has landed, so the export may have gaps
                return None
            self._store_from(export)
            return self._prove(entries_of(export))
        except HotplateError:
            if self._stack.version and not self._asked:
                self.give_up()
            raise

    def _digest(self, export: Json) -> str:
        """Heat lists resources in no fixed order."""
        entries = {
            at: astuple(each.evolve(members=None)) for at, each in entries_of(export).items()
        }
        made_from = [export.get(part) for part in ("template", "files", "environment")]
        return self._store.vault.key.digest(json.dumps([entries, made_from], sort_keys=True))

    def _store_from(self, export: Json) -> None:
        engine, digest, old = self._engine, self._digest(export), self._stack
        pending = old.settings.pending_import
        if pending is None or pending.digest != digest or old.status == FAILED:
            entries = self._ask(heat_api.with_details, entries_of(export, stack_ids=True))
            url = asyncio.run(self._transport.endpoint(heat_api.SERVICE))
            settings = Settings(
                pending_import=PendingImport(self._source.name, url, digest, self._asked),
                imported_from=self._source.name,
                tags=",".join(export.get("tags") or ()),
            )
            stack = new_stack(old.name, self._transport.identity)
            stack = stack._replace(id=self._source.id, settings=settings)
            preparer = engine.preparer(stack, self._transport)
            prepared = asyncio.run(preparer.adoption(bundle_of(export), entries, PlanOptions()))
            refuse_if_leased(self._store.database, old.id)
            with self._store.database.writing() as connection:
                if old.version:
                    self._store.forget(connection, self._stack)
                stack = engine.submit(connection, prepared)
            self._stack = stack
        self._converge()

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
        return Proof(
            len(reader.state.rows),
            changes,
            asyncio.run(find_drift(reader)),
            sorted(name for name, value in theirs.items() if ours.values.get(name) != value),
            {at: place for at, entry in sorted(entries.items()) if (place := _called(entry))},
        )

    # Letting go.

    def finish(self) -> Stack:
        """Have Heat abandon its stack, and wait until it has."""
        abandoned = self._is_abandoned()
        if not abandoned or self._ask(heat_api.state_of, self._source).status == "DELETE_FAILED":
            final = self._abandon()
            # An alarm may have scaled a group since the export.
            if not abandoned and final is not None and final["action"] != "DELETE":
                self._store_from(final)
        self._ask(heat_api.wait_until_gone, self._source)
        if self._stack.status == FAILED:  # on Heat's last export, which is stored with it
            [last] = self._store.operations(self._stack.id, since=self._stack.operation)
            with self._store.database.writing() as connection:
                self._store.begin(connection, self._stack, ADOPT, last.revision, last.options)
        self._converge()
        self._ask(heat_api.abandon_leftovers, self._nested_stacks())
        self._stack = self._store.set_settings(
            self._stack, self._stack.settings.evolve(pending_import=None)
        )
        return self._stack

    def _nested_stacks(self) -> list[list[HeatStack]]:
        """The nested stacks as Heat knows them, in a list for each depth."""
        levels: dict[int, list[HeatStack]] = {}
        for row in (each for each in self._store.rows(self._stack.id) if each.nests):
            levels.setdefault(len(row.address), []).append(
                HeatStack(row.name, str(row.physical_id))
            )
        return [levels[depth] for depth in sorted(levels)]

    def _abandon(self) -> Json | None:
        settings = self._stack.settings
        assert settings.pending_import is not None
        self._stack = self._store.set_settings(
            self._stack, settings.evolve(pending_import=settings.pending_import.evolve(asked=True))
        )
        try:
            return self._ask(heat_api.abandon, self._source)
        except LostReply:
            return None
        except CloudError as error:
            if error.status in (400, 403) and not self._is_abandoned():
                self._forget()
                raise HotplateError(error.message, "Heat keeps the stack.") from None
            raise

    def give_up(self) -> None:
        """Forget the stored stack, and leave it to Heat."""
        if self.is_done or self._asked:
            raise ConflictError(
                f"Heat has been asked to abandon {self._source.name}, and may have done so",
                "Run the import again, to finish it.",
            )
        if self._stack.version:
            self._forget()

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
    has_login = "access_key" in entry.data or (agent.get("heat") or {}).get("user_id")
    return "Heat's API" if has_login else None
