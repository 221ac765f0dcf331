"""Hooks: points at which an environment has a resource wait until someone lets it go on."""

from __future__ import annotations

import time

from hotplate.engine.runtime.cancellation import Stop
from hotplate.engine.runtime.context import OperationContext
from hotplate.state.records import Action
from hotplate.state.resources import ResourceState, Wait


async def pause_at(
    context: OperationContext, row: ResourceState, moment: str, action: Action
) -> None:
    """`moment` is "pre" or "post"."""
    if not context.store.vault.is_open:  # the environment cannot be read, and a delete must go on
        return
    registry, hook = context.program.environment.registry, f"{moment}-{action.lower()}"
    if not registry.has_resource_entries or hook not in registry.hooks(row.address):
        return
    if (row.address, hook) in context.cleared_hooks:  # while nobody was at work
        context.cleared_hooks.remove((row.address, hook))
        return
    row.waiting = Wait(f"the hook {hook} to be cleared", time.time(), hook)
    context.journal.write(row)
    context.emit_event(row, row.action, row.status, f"{action} paused until Hook {hook} is cleared")
    try:
        await context.cancellation.wait_until(lambda: row.waiting is None)
    finally:
        context.cleared_hooks.discard((row.address, hook))
        if (
            context.cancellation.stop is not Stop.HANDED_OVER
        ):  # else it can be cleared in the meantime
            row.waiting = None
            context.journal.write(row)


def waits_at(row: ResourceState, hook: str) -> bool:
    return row.waiting is not None and row.waiting.hook == hook


async def clear_hook(context: OperationContext, row: ResourceState, hook: str) -> None:
    if waits_at(row, hook):
        context.cleared_hooks.add((row.address, hook))
        row.waiting = None
        context.journal.write(row)
        context.emit_event(row, row.action, row.status, f"Hook {hook} is cleared")
