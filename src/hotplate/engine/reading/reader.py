"""Looks at a stack's resources in the cloud, through their drivers. It changes nothing."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Set
from functools import cached_property
from typing import TypeVar

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.cloud.client import Cloud
from hotplate.drivers.base import Guests, Resource, StackIdentity
from hotplate.engine.reading.secrets import StackSecrets
from hotplate.errors import HotplateError, NotFoundError
from hotplate.language.values import Properties
from hotplate.large_values import remembering
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.plan.state_values import AttributeCache
from hotplate.state.records import COMPLETE, DELETE, FAILED, SUSPEND, Part, Stack
from hotplate.state.resources import Contents, ResourceState
from hotplate.store.software import Software
from hotplate.store.store import Store

T = TypeVar("T")


def load_state(store: Store, stack: Stack) -> StackState:
    rows = store.rows(stack.id) if stack.last_serial else []
    return StackState(rows, lambda value: store.vault.key.digest(value))


class StateReader:
    """A `Host` for drivers that only read."""

    def __init__(self, store: Store, stack: Stack, state: StackState, cloud: Cloud) -> None:
        self.store = store
        self.stack = stack
        self.state = state
        self.cloud = cloud
        self.cache = AttributeCache()
        self._outgoing: dict[str, set[str]] = {}
        self._others: dict[str, StateReader] = {}  # of the project's other stacks, by id
        self._by_id: dict[str | None, list[ResourceState]] | None = None

    def scope_identity(self, row: ResourceState) -> StackIdentity:
        """The stack that holds the row."""
        stack, parent = self.stack, self.state.rows.get(row.parent)
        if parent is None:
            return StackIdentity(stack.id, stack.name, stack.project_id)
        return StackIdentity(
            parent.physical_id or parent.idempotency_key, parent.name, stack.project_id
        )

    def resource(self, row: ResourceState) -> Resource:
        """The row as a driver sees it. The two share `driver_data` and `private`."""
        kind, contents = (
            resource_type(row.canonical_type),
            row.contents if row.readable else Contents(),
        )
        assert kind is not None
        return Resource(
            self,
            kind,
            row.address,
            self.scope_identity(row),
            row.idempotency_key,
            row.name,
            contents.properties,
            contents.metadata,
            row.physical_id,
            contents.reference,
            row.driver_data,
            contents.private,
            {} if driver_of(row).outside_effect else dict(contents.attributes),
        )

    def resource_of_part(self, part: Part, id: str | None) -> Resource:
        """The resource that has saved a part of a snapshot, though its row may be gone."""
        kind, stack = resource_type(part.canonical_type), self.stack
        assert kind is not None
        owner = StackIdentity(stack.id, stack.name, stack.project_id)
        address = Address.parse(part.address)
        return Resource(self, kind, address, owner, part.idempotency_key, part.name, {}, id=id)

    async def save(self, resource: Resource) -> None:
        raise AssertionError(f"{resource.address} was saved by a call that must only read")

    def note(self, resource: Resource, text: str) -> None:
        """Looking leaves no events."""

    @cached_property
    def secrets(self) -> StackSecrets:
        return StackSecrets(self.state.rows.values())

    def mask(self, text: str) -> str:
        return self.secrets.mask(text)

    async def sleep(self, seconds: float) -> None:
        await self.cloud.sleep(seconds)

    def _rows_with(self, id: str) -> list[ResourceState]:
        if self._by_id is None:
            self._by_id = {}
            for each in self.state.rows.values():
                self.index(each)
        return [row for row in self._by_id.get(id, ()) if row in self.state]

    def manages(self, id: str) -> bool:
        return any(driver_of(row).holds_data and not row.external for row in self._rows_with(id))

    @property
    def is_suspended(self) -> bool:
        return self.stack.action == SUSPEND

    def expect_deletion(self, row: ResourceState) -> None:
        if row.physical_id is not None:
            self._outgoing.setdefault(row.canonical_type, set()).add(row.physical_id)

    @property
    def follows_heat(self) -> bool:
        return False

    def outgoing(self, type: str) -> Set[str]:
        return self._outgoing.get(type, frozenset())

    def owner_of(self, id: str) -> tuple[StateReader, ResourceState] | None:
        """The resource that a cloud object is, in this stack or in another of the project."""
        # A volume's attachment has the id of the volume.
        if rows := sorted(self._rows_with(id), key=lambda row: not driver_of(row).holds_data):
            return self, rows[0]
        found = self.store.row_with_id(id, self.stack.project_id) if _is_id(id) else None
        if found is None or found[0] == self.stack.id:
            return None
        if (other := self._others.get(found[0])) is None:
            stack = self.store.stack(found[0])
            other = StateReader(self.store, stack, load_state(self.store, stack), self.cloud)
            self._others[stack.id] = other
        return next(((other, row) for row in other._rows_with(id)), None)

    def peer(self, reference: str) -> Resource | None:
        if row := self._usable(self._rows_with(reference)):
            return self.resource(row)
        found = (
            self.store.row_with_id(reference, self.stack.project_id) if _is_id(reference) else None
        )
        if found and found[0] != self.stack.id and resource_type(found[1].canonical_type):
            stack = self.store.stack(found[0])
            return StateReader(self.store, stack, load_state(self.store, stack), self.cloud).peer(
                reference
            )
        rows = (row for row in self.state.rows.values() if row.readable and not row.nests)
        if "://" in reference:  # the one kind of reference that is no id and is looked up
            row = self._usable(each for each in rows if each.contents.reference == reference)
        return None if row is None else self.resource(row)

    @property
    def guests(self) -> Guests:
        raise AssertionError("guests were asked for by a call that must only read")

    def stored_config(self, id: str) -> Properties | None:
        try:
            return Software(self.store).config(self.stack.project_id, id)
        except NotFoundError:
            return None

    def configs_for(self, server_id: str) -> list[Properties]:
        return Software(self.store).configs_for(self.stack.project_id, server_id)

    def index(self, row: ResourceState) -> None:
        if self._by_id is not None and row.physical_id is not None:
            self._by_id.setdefault(row.physical_id, []).append(row)

    def _usable(self, rows: Iterable[ResourceState]) -> ResourceState | None:
        present = (row for row in rows if row in self.state and row.intent != DELETE)
        return next((row for row in present if resource_type(row.canonical_type)), None)

    async def evaluate(self, evaluate: Callable[[], T]) -> T:
        """The result of an evaluation, once all that it asks of the cloud has been read."""
        while True:
            with remembering():
                result = evaluate()
            if not self.cache:
                return result
            wanted, self.cache.wanted = self.cache.wanted, {}
            reads = [self._read(row, names) for row, names in wanted.items()]
            if self.cache.zones_wanted:
                self.cache.zones_wanted = False
                reads.append(self._read_zones())
            await asyncio.gather(*reads)

    async def _read(self, row: ResourceState, names: Set[str]) -> None:
        try:
            found = await driver_of(row).read(self.resource(row), names)
        except HotplateError as error:
            said = self.mask(error.message)
            self.cache.errors[row] = f"cannot read the attributes of {row.address}: {said}"
        else:
            self.cache.values.setdefault(row, {}).update({n: found.get(n) for n in names})

    async def _read_zones(self) -> None:
        zones = await self.cloud.list("compute", "/os-availability-zone", "availabilityZoneInfo")
        self.cache.zones = [zone["zoneName"] for zone in zones]

    async def health_of_failed(self) -> dict[int, bool]:
        """Whether each failed row has a cloud object worth keeping, where the cloud will say."""
        healthy = {}

        async def look(row: ResourceState) -> None:
            try:
                seen = await driver_of(row).observe(self.resource(row))
            except HotplateError:
                return
            healthy[row.serial] = seen is not None and not seen.is_beyond_repair

        async def look_after_delete(row: ResourceState) -> None:
            healthy[row.serial] = await driver_of(row).is_intact(self.resource(row))

        looks = []
        for row in self.state.rows.values():
            if row.status == COMPLETE or not (row.physical_id and driver_of(row).outside_effect):
                continue
            if row.intent == DELETE:
                looks.append(look_after_delete(row))
            elif row.status == FAILED and not (row.intent or row.unhealthy):
                looks.append(look(row))
        await asyncio.gather(*looks)
        return healthy


def _is_id(text: str) -> bool:
    return len(text) <= 255 and text.isprintable()
