"""Refuses a plan that needs more than its cloud has."""

from __future__ import annotations

import asyncio

from hotplate.cloud.client import Cloud
from hotplate.language.diagnostics import Diagnostic
from hotplate.plan.changes import Plan

_ADVICE = "leave it out, or deploy to a cloud that has it"


async def missing_features(cloud: Cloud, plan: Plan) -> list[Diagnostic]:
    """An error at the first place that needs each. A plan that needs none calls nothing."""
    reasons = await asyncio.gather(*map(cloud.lack_of, plan.features))
    return [
        Diagnostic("cloud-lacks-feature", reason, span, _ADVICE)
        for reason, span in zip(reasons, plan.features.values(), strict=True)
        if reason
    ]
