"""A plan, for people."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.cli.terminal import plain
from hotplate.engine.propose import Proposal


def plan_lines(proposal: Proposal) -> Iterator[str]:
    for change in proposal.plan.changes:
        yield f"{change.action} {plain(change.address)}"
