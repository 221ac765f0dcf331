"""Gathers the remarks on a plan. The cloud is asked only if the plan takes more of a quota."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Transport
from hotplate.drivers.quota import expand_usage, headroom
from hotplate.engine.engine import Engine
from hotplate.engine.preparing.prepared import PreparedOperation
from hotplate.errors import HotplateError
from hotplate.plan.capacity import QuotaUse, Shift, Usage, compared, growth, shifts
from hotplate.plan.review import Fallback, Rename, Size, fallbacks, renames, sizes
from hotplate.plan.state_values import root_parameters
from hotplate.state.records import COMPLETE, UPDATE


class Review(NamedTuple):
    """What a reader of a plan should know beyond its changes."""

    fallbacks: Sequence[Fallback] = ()
    renames: Sequence[Rename] = ()
    quotas: Sequence[QuotaUse] = ()
    sizes: Sequence[Size] = ()


def review(engine: Engine, transport: Transport, prepared: PreparedOperation) -> Review:
    plan, state, program = prepared.plan, prepared.state, prepared.program
    if state is None or program is None:
        return Review()
    quotas = (
        asyncio.run(_quotas(engine.cloud(transport), shifts(plan, state))) if plan.wanted else []
    )
    if (previous := prepared.previous) is None or prepared.action != UPDATE:
        return Review(quotas=quotas, sizes=sizes(plan, state))
    dropped = fallbacks(previous, program, root_parameters(previous), root_parameters(program))
    return Review(list(dropped), renames(plan, state), quotas, sizes(plan, state))


def has_changes(prepared: PreparedOperation) -> bool:
    """Whether the operation would change anything about the stack, in the cloud or in the state."""
    plan, stack, declared = prepared.plan, prepared.stack, prepared.plan.declared
    if not stack.version or stack.status != COMPLETE or plan.changes or prepared.options.moves:
        return True
    return bool(declared.protects or declared.ignores or declared.heeds)


async def _quotas(cloud: Cloud, counted: Counter[Shift]) -> list[QuotaUse]:
    if not growth(counted)[0]:
        return []
    usages = {usage for shift in counted for usage in (shift.before, shift.after)}
    sized = {usage: await _with_flavors(cloud, usage) for usage in usages}
    expanded: Counter[Shift] = Counter()
    for (before, after, in_place), times in counted.items():
        expanded[Shift(sized[before], sized[after], in_place)] += times
    peak, final = growth(expanded)
    return list(compared(peak, final, await headroom(cloud, peak)))


async def _with_flavors(cloud: Cloud, usage: Usage) -> Usage:
    try:
        return tuple((await expand_usage(cloud, dict(usage))).items())
    except HotplateError:  # the stack itself may be about to make the flavor
        return usage
