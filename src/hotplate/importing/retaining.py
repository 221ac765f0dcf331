"""Takes over a stack that Heat does not abandon: Heat retains every resource, and deletes the rest.

The pending import's `updated` is made durable before Heat's templates are edited, and its `asked`
before the delete is sent. The edits can be undone only between the two, because a delete that
arrived late would otherwise destroy everything. No delete is sent on the strength of an earlier
run: each follows a reading of all that it would reach.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from hotplate.address import ROOT, Address
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudError, Json, Transport
from hotplate.engine.engine import Engine
from hotplate.engine.operations.adopt import Entry, unsealed
from hotplate.engine.reading.reader import StateReader
from hotplate.errors import ConflictError, HotplateError
from hotplate.importing import hazards, heat_api, hidden, retention
from hotplate.importing.entries import read_entries
from hotplate.importing.heat_api import SERVICE, HeatStack
from hotplate.importing.heat_export import TEMPLATE_NAME, bundle_of
from hotplate.importing.hidden import Hidden
from hotplate.importing.reading import (
    StackTree,
    definitions_in,
    is_deployment,
    read_history,
    read_inputs,
    read_tree,
)
from hotplate.importing.stored import Proof, Retention, StoredImport
from hotplate.language.program import Program
from hotplate.language.registry import Registry
from hotplate.language.values import Value
from hotplate.plan.changes import Obstacle
from hotplate.state.records import DELETE, Stack

# Gives the user's values for hidden parameters. Those in the second list cannot be read, and are
# asked for if need be.
HiddenValues = Callable[[Sequence[Hidden], Sequence[Hidden]], Mapping[Hidden, Value]]

_UNTOUCHED = "Nothing was changed."
_WHOLE = "Heat's stack is whole. Run the import again later, or undo its edits with --give-up."


class RetainingTakeover(StoredImport):
    """One import: `prepare`, then `finish` or `give_up`. After an interruption, start again."""

    def __init__(
        self, engine: Engine, transport: Transport, name: str, source: str, values: HiddenValues
    ) -> None:
        super().__init__(engine, transport, name, source)
        self._values = values

    @property
    def has_touched_heat(self) -> bool:
        return self.pending is not None and self.pending.updated

    def _reader(self) -> StateReader:
        return self._engine.reader(self._stack, self._transport)

    def _registry(self, inputs: Json) -> Registry:
        return Program(bundle_of(inputs), self._engine.limits).environment.registry

    def _is_being_deleted(self) -> bool:
        state = self._ask(heat_api.state_of, self._source)
        return self.has_touched_heat and state.status.startswith(DELETE)

    def _read(self) -> tuple[Json, StackTree]:
        """Heat's inputs and its tree, once any update of an earlier run has ended."""
        while True:
            inputs = self._ask(read_inputs, self._source)
            tree = self._ask(read_tree, self._source, self._registry(inputs))
            busy = (each for each in tree.stacks() if each.state.status.endswith("IN_PROGRESS"))
            if not self.has_touched_heat or (first := next(busy, None)) is None:
                return inputs, tree
            self._ask(heat_api.state_at_rest, first.stack)

    def _digest(self, inputs: Json, tree: StackTree, original: Json) -> str:
        """What must stay the same from the first reading to the delete. Our edits do not count."""
        environment = retention.without_restriction(inputs["environment"])
        unedited = {"template": retention.undone(tree, original), "environment": environment}
        bundle = bundle_of(inputs | unedited)
        texts = {
            name: json.loads(text) if name in (bundle.template, *bundle.environments) else text
            for name, text in bundle.files.items()
        }
        ids = {str(each.address): each.id for each in tree.everything()}
        facts = json.dumps([texts, bundle.parameters, ids], sort_keys=True)
        return self._store.vault.key.digest(facts)

    # Storing and proving.

    def prepare(self) -> Proof | None:
        """Store the stack and prove it. None if only the wait for Heat is left."""
        if self._is_being_deleted():
            return None
        if self.has_touched_heat:
            _, tree = self._read_unchanged()
            return self._prove(self._entries())._replace(retention=self._retention(tree))
        try:
            return self._store_and_prove()
        except HotplateError:
            if self._stack.version:
                self._forget()
            raise

    def _store_and_prove(self) -> Proof:
        inputs, tree = self._read()
        self._refuse_foreign_edits(inputs)
        hazards.refuse(hazards.incomplete(tree), _UNTOUCHED)
        history = self._ask(read_history, tree)
        found = [*hazards.unsettled(history), *hazards.in_templates(tree, self._registry(inputs))]
        hazards.refuse([*found, *self._ask(hazards.beside_the_stack, tree)], _UNTOUCHED)
        outputs = self._ask(heat_api.outputs_of, self._source)
        entries = self._ask(read_entries, tree, history, outputs)
        shown = hidden.from_history(inputs, tree, history, outputs, entries)
        values, unconfirmed = self._hidden_values(inputs, shown)
        bundle = bundle_of(hidden.unmasked(inputs, values, self._engine.limits))
        digest = self._digest(inputs, tree, inputs["template"])
        self._submit(bundle, entries, tree.state.tags, digest, retains=True)
        self._converge()
        proof, reader = self._prove(entries), self._reader()
        found = [
            *hazards.scaled_below_the_root(tree, reader.state),
            *hazards.in_resources(reader.state, entries, proof),
            *hazards.in_properties(reader.state, history, unconfirmed),
            *asyncio.run(hazards.missing_objects(reader)),
        ]
        hazards.refuse(found, _UNTOUCHED)
        others = hazards.other_properties(reader.state, history)
        secrets = (
            row for row in reader.state.rows.values() if row.contents.secret and not row.nests
        )
        is_borne_out = all(row.address in history.properties for row in secrets)
        remarks = self._retention(tree)._replace(
            unconfirmed=() if is_borne_out else unconfirmed,
            other_properties={row.address: names for row, names in others.items()},
        )
        return proof._replace(retention=remarks)

    def _refuse_foreign_edits(self, inputs: Json) -> None:
        if retention.forbids_replacement(inputs["environment"]):
            raise ConflictError(
                f"Heat's stack {self._source.name} has the edits of an import into another state",
                "Finish that import or give it up, with its state. If that is lost, update the "
                "stack in Heat with your own templates, and without --existing. The members of "
                "autoscaling groups then stay retained, until the stack is imported.",
            )

    def _hidden_values(
        self, inputs: Json, shown: dict[Hidden, Value]
    ) -> tuple[dict[Hidden, Value], list[str]]:
        """The value of each hidden parameter, and the names of those that Heat did not show."""
        masked = hidden.masked_in(inputs)
        values = hidden.from_environment_files(inputs, self._engine.limits) | shown
        values |= self._values(masked, [each for each in masked if each not in values])
        if missing := [each.name for each in masked if each not in values]:
            raise HotplateError(
                f"Heat does not show the value of the hidden parameter {', '.join(missing)}",
                f"{_UNTOUCHED} Give it with -P, --parameter-file or -e.",
            )
        return values, [each.name for each in masked if str(values[each]) != str(shown.get(each))]

    def _retention(self, tree: StackTree) -> Retention:
        return Retention(len(list(tree.stacks())), self._deployments_with_update(), (), {})

    def _deployments_with_update(self) -> list[Address]:
        rows = (
            row for row in self._reader().state.rows.values() if is_deployment(row.canonical_type)
        )
        return sorted(row.address for row in rows if "UPDATE" in row.contents.properties["actions"])

    def _entries(self) -> dict[str, Entry]:
        [adoption] = self._store.operations(self._stack.id, since=self._stack.operation)
        return unsealed(self._store, self._stack.id, adoption.options)

    def _original_template(self) -> Json:
        bundle = self._store.bundle(self._stack.id, self._stack.revision)
        template: Json = json.loads(bundle.files[TEMPLATE_NAME])
        return template

    def _has_changed(self, inputs: Json, tree: StackTree) -> bool:
        assert self.pending is not None
        return self._digest(inputs, tree, self._original_template()) != self.pending.digest

    def _read_unchanged(self) -> tuple[Json, StackTree]:
        """Heat's inputs and its tree, if they are complete and are what is stored."""
        inputs, tree = self._read()
        outcome = _WHOLE if self.has_touched_heat else _UNTOUCHED
        hazards.refuse(hazards.incomplete(tree), outcome)
        if self._has_changed(inputs, tree):
            raise ConflictError(
                f"Heat's stack {self._source.name} has changed since it was read",
                "It is whole. Run the command with --give-up, and then import the stack again.",
            )
        hazards.refuse(self._ask(hazards.beside_the_stack, tree), outcome)
        return inputs, tree

    # Letting go.

    def finish(self) -> Stack:
        """Have Heat retain every resource and delete its stack, and wait until it has."""
        with self._masking():
            if not self._is_being_deleted():
                self._retain()
                self._delete_root()
            elif (
                self._asked and self._ask(heat_api.state_of, self._source).status == "DELETE_FAILED"
            ):
                self._delete_rest(self._source, ROOT)
            self._ask(heat_api.wait_until_gone, self._source)
            # A nested stack outlives its parent where the user has given it Retain.
            for stack, address, _ in self._survivors():
                self._delete_rest(stack, address)
                self._ask(heat_api.wait_until_gone, stack)
        self._set_pending(None)
        return self._stack

    def _retain(self) -> None:
        inputs, tree = self._read_unchanged()
        was_touched = self.has_touched_heat
        self._note(updated=True)
        try:
            self._ask(retention.retain, tree, inputs["environment"])
        except retention.UpdateFailedError as error:
            raise HotplateError(error.message, _WHOLE) from None
        except CloudError as error:
            environment = self._ask(read_inputs, self._source)["environment"]
            if was_touched or retention.forbids_replacement(environment):
                raise HotplateError(error.message, _WHOLE) from None
            message = self._reader().mask(error.message)
            self._forget()
            raise HotplateError(message, _UNTOUCHED) from None

    def _delete_root(self) -> None:
        _, tree = self._read_unchanged()
        hazards.refuse(_unretained(tree), _WHOLE)
        was_asked = self._asked
        self._note(asked=True)
        try:
            hazards.refuse(self._ask(_updated_since, tree), _WHOLE)
            self._ask(_delete, self._source)
        except (ConflictError, CloudError):  # unlike a lost reply, these say that nothing was done
            self._note(asked=was_asked)
            raise

    def _survivors(self) -> Iterator[tuple[HeatStack, Address, str]]:
        """The nested stacks that Heat still has, each before those in it, with their statuses."""
        rows = {row.address: row for row in self._store.rows(self._stack.id) if row.nests}
        listed = self._ask(heat_api.all_states) if rows else {}
        for address, row in sorted(rows.items()):
            stack = HeatStack(row.name, str(row.physical_id))
            if stack.id in listed:
                status = self._ask(heat_api.state_at_rest, stack).status
                if status != "DELETE_COMPLETE":
                    yield stack, address, status

    def _delete_rest(self, stack: HeatStack, address: Address) -> None:
        """Delete what is left of a stack. One whose delete has begun can no longer be updated."""
        for below, where, status in self._survivors():
            if address.contains(where) and not status.startswith(DELETE):
                self._read_retained(below, where)
        self._ask(_delete, stack)

    def _read_retained(self, stack: HeatStack, address: Address) -> None:
        """Raise unless Heat would delete nothing along with this nested stack."""
        bundle = self._store.bundle(self._stack.id, self._stack.revision)
        registry = Program(bundle, self._engine.limits).environment.registry
        tree = self._ask(read_tree, stack, registry, address)
        found = [*hazards.incomplete(tree), *_unretained(tree)]
        advice = (
            f"Heat still has {stack.name}. Give each resource in it `deletion_policy: Retain`, "
            "with `openstack stack update --existing -t`, and run the import again."
        )
        hazards.refuse(found or self._ask(_updated_since, tree), advice)

    @contextmanager
    def _masking(self) -> Iterator[None]:
        """Heat's reasons quote the values of properties."""
        mask = self._reader().mask
        try:
            yield
        except HotplateError as error:
            if (masked := mask(error.message)) == error.message:
                raise
            raise HotplateError(masked, error.advice) from None

    # Going back.

    def give_up(self, approve: Callable[[Sequence[Address]], None]) -> list[Address]:
        """Put Heat's templates back, and forget the stored stack.

        `approve` is given the deployments that Heat will then run again, and raises to refuse.
        Returns the groups whose desired capacity stays out, since it would resize them.
        """
        scaled: list[Address] = []
        if not self._stack.version:
            self._refuse_foreign_edits(self._ask(read_inputs, self._source))
        if self.has_touched_heat:
            is_going = self._is_being_deleted()
            if is_going or (self._asked and not self._has_changed(*self._read())):
                raise ConflictError(
                    f"Heat has been asked to delete {self._source.name}, and may yet do so",
                    "Run the import again, to finish it.",
                )
            with self._masking():
                scaled = self._restore(approve)
        if self._stack.version:
            self._forget()
        return scaled

    def _restore(self, approve: Callable[[Sequence[Address]], None]) -> list[Address]:
        inputs, tree = self._read()
        state = self._reader().state
        templates = {
            Address.parse(address): entry.details["template"]
            for address, entry in self._entries().items()
            if "template" in entry.details
        }
        scaled = list(hazards.scaled_groups(tree, state))
        if retention.forbids_replacement(inputs["environment"]):
            hazards.refuse(hazards.scaled_below_the_root(tree, state), _UNTOUCHED)
            templates[ROOT] = self._original_template()
        else:  # Heat never took the edits, or has been given other templates since
            scaled = []
        stacks = {each.address: each for each in tree.stacks()}
        held = (at for at in self._deployments_with_update() if at.parent in stacks)
        if again := [at for at in held if _is_edited(stacks[at.parent], at.name)]:
            approve(again)
        try:
            originals = retention.Originals(templates, scaled)
            self._ask(retention.restore, tree, inputs["environment"], originals)
        except retention.UpdateFailedError as error:
            raise HotplateError(
                error.message,
                "It is whole. Update it in Heat with your own templates and without --existing, "
                "which also lifts the ban on replacements. Then give up again.",
            ) from None
        return scaled


def _is_edited(stack: StackTree, name: str) -> bool:
    return definitions_in(stack.template).get(name) == definitions_in(retention.edited(stack)).get(
        name
    )


def _unretained(tree: StackTree) -> list[Obstacle]:
    return [Obstacle(f"Heat would not retain {address}") for address in retention.unretained(tree)]


async def _updated_since(cloud: Cloud, tree: StackTree) -> list[Obstacle]:
    """The stacks that Heat has worked on since they were read, which may have taken minutes."""
    now = await heat_api.all_states(cloud)
    return [
        Obstacle(f"Heat's stack {each.stack.name} was updated while it was being read")
        for each in tree.stacks()
        if (state := now.get(each.stack.id)) is None
        or (state.status, state.updated) != (each.state.status, each.state.updated)
    ]


async def _delete(cloud: Cloud, stack: HeatStack) -> None:
    """It is never sent twice without another reading."""
    await cloud.delete(SERVICE, stack.path, idempotent=False)
