"""Gathers the remarks on a plan."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from hotplate.cloud.transport import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.preparing.prepared import PreparedOperation
from hotplate.engine.reading.quotas import quota_use
from hotplate.plan.capacity import QuotaUse
from hotplate.plan.review import Fallback, Rename, Size, fallbacks, renames, sizes
from hotplate.plan.state_values import root_parameters
from hotplate.state.records import COMPLETE, UPDATE


class Review(NamedTuple):
    """What a reader of a plan should know beyond its changes."""

    fallbacks: Sequence[Fallback] = ()
    renames: Sequence[Rename] = ()
    quotas: Sequence[QuotaUse] = ()
    sizes: Sequence[Size] = ()
    other_project: str | None = None  # the folder from which the stack was last deployed


def review(engine: Engine, transport: Transport, prepared: PreparedOperation) -> Review:
    plan, state, program = prepared.plan, prepared.state, prepared.program
    if state is None or program is None:
        return Review()
    quotas = asyncio.run(quota_use(engine.cloud(transport), plan, state)) if plan.wanted else []
    if (previous := prepared.previous) is None or prepared.action != UPDATE:
        return Review(quotas=quotas, sizes=sizes(plan, state))
    dropped = fallbacks(previous, program, root_parameters(previous), root_parameters(program))
    other = _other_project(engine, prepared) if plan.destroys else None
    return Review(list(dropped), renames(plan, state), quotas, sizes(plan, state), other)


def _other_project(engine: Engine, prepared: PreparedOperation) -> str | None:
    """The folder of the stack's last project, if it is another. That may be just another clone."""
    now = prepared.stack.settings.membership
    before = now and engine.store.stack(prepared.stack.id).settings.membership
    return before.folder if now and before and before.folder != now.folder else None


def has_changes(prepared: PreparedOperation) -> bool:
    """Whether the operation would change anything about the stack, in the cloud or in the state."""
    plan, stack, declared = prepared.plan, prepared.stack, prepared.plan.declared
    if not stack.version or stack.status != COMPLETE or plan.changes or prepared.options.moves:
        return True
    return bool(plan.restated or declared.protects or declared.ignores or declared.heeds)
