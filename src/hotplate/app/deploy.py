"""up, down, rollback, restore and adoption.

Each is prepared here, and bound to its plan in `approval`. Then a command or the library runs it
with `Engine.apply`, and the API records it for a worker with `Engine.submit`.
"""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Iterable, Mapping

from hotplate.cloud.transport import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.operations.adopt import Entry
from hotplate.engine.preparing.prepared import PreparedOperation, Request
from hotplate.engine.preparing.preparer import check_owned
from hotplate.language.bundle import Bundle
from hotplate.project.settings import settings_for
from hotplate.state.options import PlanOptions
from hotplate.state.records import Settings, Snapshot, Stack
from hotplate.store.lease import refuse_if_leased

_PLAIN = PlanOptions()


def prepare_up(
    engine: Engine, stack: Stack, transport: Transport, request: Request
) -> PreparedOperation:
    """Check and plan an update or, for a stack that is not stored yet, its create."""
    return asyncio.run(engine.preparer(stack, transport).change(request))


def with_ignored_codes(request: Request, settings: Settings, given: Iterable[str] = ()) -> Request:
    """A request from a user's files, with the codes of check that its stack is to keep silenced.

    Those are the given ones and those of `hotplate.toml`. They last for `scale` and `--existing`.
    """
    codes = {*given, *(settings.ignored_codes if request.existing else ())}
    if request.bundle is not None and request.bundle.template:
        codes.update(settings_for(request.bundle.origin).ignore)
    return request._replace(settings=settings.evolve(ignored_codes=sorted(codes)))


def prepare_down(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    options: PlanOptions = _PLAIN,
    together: Collection[str] = (),
) -> PreparedOperation:
    """A delete. `together` has the names of the stacks that will have been deleted before it."""
    return asyncio.run(engine.preparer(stack, transport).deletion(options, together))


def prepare_rollback(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    revision: int | None = None,
    options: PlanOptions = _PLAIN,
) -> PreparedOperation:
    """A return to a revision: by default the last good one, or for a sound stack the one before."""
    return asyncio.run(engine.preparer(stack, transport).rollback(revision, options))


def prepare_restore(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    snapshot: Snapshot,
    options: PlanOptions = _PLAIN,
) -> PreparedOperation:
    """An update to the snapshot's revision, in which servers and volumes get their contents."""
    return asyncio.run(engine.preparer(stack, transport).restore(snapshot, options))


def prepare_adoption(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    bundle: Bundle,
    entries: Mapping[str, Entry],
    options: PlanOptions = _PLAIN,
) -> PreparedOperation:
    """A new stack whose resources exist. A nested stack with no id gets a new one."""
    return asyncio.run(engine.preparer(stack, transport).adoption(bundle, entries, options))


def refuse_if_busy(engine: Engine, stack: Stack) -> None:
    """Raise what `Engine.apply` would, before a user is asked anything."""
    refuse_if_leased(engine.store.database, stack.id)
    check_owned(stack)
