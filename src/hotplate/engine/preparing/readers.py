"""Keeps a stack from taking away what the stacks that read its outputs stand on."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from hotplate.engine.preparing.prepared import PreparedOperation, listing
from hotplate.engine.reading.reader import load_state
from hotplate.errors import ConflictError
from hotplate.language.values import texts_in
from hotplate.plan.changes import Obstacle, Plan
from hotplate.plan.claims import Claims, cloud_objects
from hotplate.plan.stack_state import StackState
from hotplate.state.records import DELETE, Stack
from hotplate.state.resources import ResourceState
from hotplate.store.database import Transaction
from hotplate.store.readers import Reading, readings_of
from hotplate.store.store import Store


class Readers:
    """The stacks that read one stack. Those named in `together` are in the same stage's plan."""

    def __init__(self, store: Store, stack: Stack) -> None:
        self._store, self._stack = store, stack

    @cached_property
    def _readings(self) -> list[Reading]:
        return self._readings_of(self._stack)

    def _readings_of(self, stack: Stack) -> list[Reading]:
        with self._store.database.reading() as connection:
            return readings_of(connection, stack)

    @property
    def outputs(self) -> set[str]:
        """The names of those that are read."""
        return {each.output for each in self._readings}

    def against_deletion(self, plan: Plan, together: Collection[str] = ()) -> Plan:
        """A plan that empties the stack, with an obstacle for each reader that does not go too."""
        staying = (each for each in self._readings if each.reader.name not in together)
        return _with_obstacles(plan, _left_without(self._stack, "cannot be deleted", staying))

    def against_update(self, plan: Plan, state: StackState, together: Collection[str]) -> Plan:
        """The plan, with an obstacle for each output and each object that a reader would lose."""
        if not self._readings:
            return plan
        stored = self._store.outputs(self._stack.id)
        present = {name for name, value in stored.values.items() if value is not None}
        coming = {name for name, each in plan.outputs.items() if each.value is not None}
        lost = present.union(stored.errors) - coming
        staying = (each for each in self._readings if each.reader.name not in together)
        stranded = (each for each in staying if each.output in lost)
        found = _left_without(self._stack, "would lose an output", stranded)
        return _with_obstacles(plan, found or list(self._in_use(plan, state, together)))

    def _in_use(
        self, plan: Plan, state: StackState, together: Collection[str]
    ) -> Iterator[Obstacle]:
        """The cloud would refuse these deletes only after it had cut the readers' routes."""
        going = _going(plan, state)
        first = Claims(state).holders(plan.claimed) if going else {}
        for reader in self._all_readers() if going else ():
            theirs = _Uses(load_state(self._store, reader))
            for row in going:
                users = theirs.users_of(row, state)
                if users and row in first and theirs.standing_on(row):
                    yield Obstacle(
                        f"{row.address} must be deleted before its successor can be made, and "
                        f"{users[0].address} of stack {reader.name} is on it",
                        "Give the new one a range that does not overlap, so that both can exist.",
                    )
                elif users and reader.name not in together:
                    advice = "Deploy both stacks in one run of `hotplate up --stage`."
                    yield _still_used(row, users[0], reader, advice)

    def using_objects_of(self, operation: int, state: StackState) -> list[str]:
        """The names of those that use an object which this operation has made."""
        made = [row for row in cloud_objects(state) if row.made_by == operation and row.physical_id]
        found = []
        for reader in self._all_readers() if made else ():
            theirs = _Uses(load_state(self._store, reader))
            if any(theirs.users_of(row, state) for row in made):
                found.append(reader.name)
        return found

    def _all_readers(self) -> list[Stack]:
        """With their own readers, to which they may hand an id on."""
        found: dict[str, Stack] = {}
        pending = list(self._readings)
        while pending:
            if (reader := pending.pop().reader).id not in (*found, self._stack.id):
                found[reader.id] = reader
                pending += self._readings_of(reader)
        return list(found.values())


def left_standing(prepared: PreparedOperation, reader: PreparedOperation) -> Iterator[Obstacle]:
    """One for each object that a plan deletes, and that a reader's own plan does not move off."""
    assert prepared.state is not None and reader.state is not None
    if going := _going(prepared.plan, prepared.state):
        theirs, changing = _Uses(reader.state), {each.address for each in reader.plan.changes}
        for row in going:
            users = theirs.users_of(row, prepared.state)
            if staying := [each for each in users if each.address not in changing]:
                advice = "Have that resource name it through an input, so that it follows."
                yield _still_used(row, staying[0], reader.stack, advice)


def _going(plan: Plan, state: StackState) -> list[ResourceState]:
    gone = plan.leaving - plan.retained
    rows = cloud_objects(state) if gone else []
    return [row for row in rows if row.serial in gone and row.physical_id is not None]


def _still_used(row: ResourceState, user: ResourceState, reader: Stack, advice: str) -> Obstacle:
    message = f"{row.address} would be deleted, and {user.address} of stack {reader.name} uses it"
    return Obstacle(message, advice)


class _Uses:
    """What one reader's cloud objects have of another stack's."""

    def __init__(self, state: StackState) -> None:
        self._claims = Claims(state)
        self._by_text: dict[str | None, list[ResourceState]] = {}
        for row in cloud_objects(state):
            # An update that was cut short may have reached the cloud.
            values = [row.contents.properties, row.contents.attempted]
            for text in {text for each in values for text in texts_in(each)}:
                self._by_text.setdefault(text, []).append(row)

    def users_of(self, other: ResourceState, its_state: StackState) -> list[ResourceState]:
        if naming := self._by_text.get(other.physical_id):
            return naming
        standing = self.standing_on(other)
        return standing if standing and _is_only_one(other, its_state) else []

    def standing_on(self, other: ResourceState) -> list[ResourceState]:
        """The rows that keep it from being deleted, as ports do with a subnet."""
        rows = (row for each in self._claims.in_the_way(other) for row in each)
        return sorted(rows, key=lambda row: row.address)


def _is_only_one(subnet: ResourceState, state: StackState) -> bool:
    """Whether its network has no other subnet, so that every port of the network is on it."""
    network = subnet.contents.properties.get("network")
    alike = (row for row in cloud_objects(state) if row.canonical_type == subnet.canonical_type)
    return sum(row.contents.properties.get("network") == network for row in alike) == 1


def _with_obstacles(plan: Plan, found: list[Obstacle]) -> Plan:
    return plan._replace(obstacles=[*found, *plan.obstacles], stranded=found)


def _left_without(stack: Stack, fate: str, readings: Iterable[Reading]) -> list[Obstacle]:
    return [
        Obstacle(
            f"stack {stack.name} {fate}: stack {reader.name} reads its output {output}",
            f"First delete {reader.name}, or deploy it without that input.",
        )
        for reader, output in readings
    ]


def check_readers(connection: Transaction, prepared: PreparedOperation) -> None:
    """Raise if a reader would lose what it stands on. It binds the API too."""
    found, stack = prepared.plan.stranded, prepared.stack
    if prepared.action == DELETE or prepared.options.empty:
        # The API deletes with no plan, and a reader may have come or stayed since one was made.
        found = _left_without(stack, "cannot be deleted", readings_of(connection, stack))
    if found:
        message = listing([each.message for each in found])
        raise ConflictError(message, f"Nothing was changed. {found[0].advice}")
