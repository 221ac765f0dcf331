"""Takes over a stack that Heat abandons.

The pending import's `asked` is made durable before Heat is asked to abandon: until then the stored
stack can simply be forgotten, and from then on it never is, unless Heat has said no.
"""

from __future__ import annotations

import json

from msgspec.structs import astuple

from hotplate.cloud.transport import CloudError, Json, LostReply
from hotplate.errors import ConflictError, HotplateError
from hotplate.importing import heat_api
from hotplate.importing.heat_export import bundle_of, entries_of
from hotplate.importing.stored import Proof, StoredImport
from hotplate.state.records import ADOPT, FAILED, Stack


class Takeover(StoredImport):
    """One import: `prepare`, then `finish` or `give_up`. After an interruption, start again."""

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
        digest = self._digest(export)
        if self.pending is None or self.pending.digest != digest or self._stack.status == FAILED:
            entries = self._ask(heat_api.with_details, entries_of(export, stack_ids=True))
            self._submit(bundle_of(export), entries, export.get("tags") or (), digest)
        self._converge()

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
        self._set_pending(None)
        return self._stack

    def _abandon(self) -> Json | None:
        self._note(asked=True)
        try:
            return self._ask(heat_api.abandon, self._source)
        except LostReply:
            return None
        except CloudError as error:
            if error.status in (400, 403) and not self._is_abandoned():
                self._forget()
                raise heat_api.AbandonRefusedError(error.message) from None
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
