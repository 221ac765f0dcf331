"""import: takes a stack over from Heat, by whichever way that Heat allows."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol

from hotplate.address import Address
from hotplate.cloud.transport import Transport
from hotplate.engine.engine import Engine
from hotplate.errors import ConflictError, HotplateError, UsageError
from hotplate.importing import heat_api
from hotplate.importing.heat_api import AbandonRefusedError
from hotplate.importing.hidden import Hidden
from hotplate.importing.retaining import RetainingTakeover
from hotplate.importing.stored import Proof, StoredImport
from hotplate.importing.takeover import Takeover
from hotplate.language.values import Value
from hotplate.state.records import Stack


class Importer(Protocol):
    """The person who imports a stack. A refusal is an exception."""

    def hidden_values(
        self, masked: Sequence[Hidden], unreadable: Sequence[Hidden]
    ) -> Mapping[Hidden, Value]:
        """Their values for any of the masked parameters. The unreadable ones are needed."""

    def approve(self, proof: Proof) -> bool:
        """Agree to Heat's letting go. True if the answer may have been long in coming."""

    def approve_reruns(self, deployments: Sequence[Address]) -> None:
        """Agree that Heat runs these deployments again, as it takes its own templates back."""


def with_heat(transport: Transport, url: str | None) -> Transport:
    """The same login, with Heat at this URL or else where the catalog says."""
    from hotplate.cloud.openstack import OpenStackTransport

    if not isinstance(transport, OpenStackTransport):
        raise UsageError("the sandbox has no Heat", "Name the stack's cloud with --os-cloud.")
    if url is not None and not url.startswith(("http://", "https://")):
        raise UsageError("--heat-url must start with http:// or https://")
    url = url or asyncio.run(transport.endpoint(heat_api.SERVICE))
    whole = heat_api.completed(url, transport.identity.project_id)
    return transport.redirected(heat_api.SERVICE, whole)


def import_stack(
    engine: Engine, transport: Transport, name: str, source: str, user: Importer
) -> Stack:
    """Take Heat's stack `source` over as `name`, or finish doing so."""
    abandoning = Takeover(engine, transport, name, source)
    if abandoning.is_done:
        return abandoning.stack
    if abandoning.pending is None or not abandoning.pending.retains:
        try:
            return _by_abandoning(abandoning, user)
        except AbandonRefusedError:
            if abandoning.pending is not None:  # an earlier request to abandon may yet land
                raise
    retaining = RetainingTakeover(engine, transport, name, source, user.hidden_values)
    if (proof := retaining.prepare()) is not None:
        try:
            user.approve(proof)
        except BaseException:
            if not retaining.has_touched_heat:
                retaining.give_up(user.approve_reruns)
            raise
    with _advising(retaining):
        return retaining.finish()


def _by_abandoning(takeover: Takeover, user: Importer) -> Stack:
    if (proof := takeover.prepare()) is not None:
        try:
            is_stale = user.approve(proof)
        except BaseException:
            takeover.give_up()
            raise
        if is_stale:
            takeover.prepare()
    with _advising(takeover):
        return takeover.finish()


@contextmanager
def _advising(takeover: StoredImport) -> Iterator[None]:
    """A failed call's own error does not say that the import is left half done."""
    try:
        yield
    except HotplateError as error:
        if takeover.pending is not None and not error.advice:
            error.advice = (
                "The import is not finished, and no resource is lost. Run the same command again, "
                "and do not update or delete the stack in Heat."
            )
        raise


def give_up_import(
    engine: Engine, transport: Transport, name: str, source: str, user: Importer
) -> list[Address]:
    """Leave the stack to Heat. Returns the scaled groups whose desired capacity stays out."""
    abandoning = Takeover(engine, transport, name, source)
    if abandoning.is_done:
        raise ConflictError(f"the import of {name} is finished, and Heat no longer has the stack")
    if abandoning.pending is None or abandoning.pending.retains:
        retaining = RetainingTakeover(engine, transport, name, source, user.hidden_values)
        return retaining.give_up(user.approve_reruns)
    abandoning.give_up()
    return []
