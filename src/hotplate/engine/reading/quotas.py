"""Compares a plan with the project's quotas. The cloud is asked only if the plan takes more."""

from __future__ import annotations

from collections import Counter

from hotplate.cloud.client import Cloud
from hotplate.drivers.quota import expand_usage, headroom
from hotplate.errors import HotplateError
from hotplate.plan.capacity import QuotaUse, Shift, Usage, compared, dropped, growth, shifts
from hotplate.plan.changes import Plan
from hotplate.plan.stack_state import StackState


async def quota_use(cloud: Cloud, plan: Plan, state: StackState) -> list[QuotaUse]:
    """The use of each limited quota that the plan draws on."""
    return await _compared(cloud, shifts(plan, state)) if plan.wanted else []


async def with_turns(cloud: Cloud, plan: Plan, state: StackState) -> Plan:
    """The plan, with the quotas that have room for it only if old objects go as new ones come."""
    counted = shifts(plan, state) if plan.leaving and plan.wanted else Counter()
    if not any(shift.before and not shift.in_place for shift in counted):
        return plan
    turns = [each.name for each in await _compared(cloud, counted) if each.in_turns]
    return plan._replace(turns=turns, dropped=sorted(dropped(plan))) if turns else plan


async def _compared(cloud: Cloud, counted: Counter[Shift]) -> list[QuotaUse]:
    if not growth(counted)[0]:
        return []
    usages = {usage for shift in counted for usage in (shift.before, shift.after)}
    sized = {usage: await with_flavors(cloud, usage) for usage in usages}
    expanded: Counter[Shift] = Counter()
    for shift, times in counted.items():
        expanded[shift._replace(before=sized[shift.before], after=sized[shift.after])] += times
    return list(compared(expanded, await headroom(cloud, growth(expanded)[0])))


async def with_flavors(cloud: Cloud, usage: Usage) -> Usage:
    """The usage, with the cores and RAM of each flavor in the place of its name."""
    try:
        return tuple((await expand_usage(cloud, dict(usage))).items())
    except HotplateError:  # the stack itself may be about to make the flavor
        return usage
