"""Hooks: points at which an environment has a resource wait until someone lets it go on."""

from __future__ import annotations

import time

from hotplate.engine.control import Stop
from hotplate.engine.site import Site
from hotplate.store.rows import Row, Wait


async def pause_at(site: Site, row: Row, moment: str, action: str) -> None:
    """`moment` is "pre" or "post"."""
    if not site.store.vault.is_open:  # the environment cannot be read, and a delete must go on
        return
    registry, hook = site.program.environment.registry, f"{moment}-{action.lower()}"
    if not registry.has_resource_entries or hook not in registry.hooks(row.address):
        return
    if (row.address, hook) in site.cleared_hooks:  # while nobody was at work
        site.cleared_hooks.remove((row.address, hook))
        return
    row.waiting = Wait(f"the hook {hook} to be cleared", time.time(), hook)
    site.journal.write(row)
    site.tell(row, row.action, row.status, f"{action} paused until Hook {hook} is cleared")
    try:
        await site.control.wait_until(lambda: row.waiting is None)
    finally:
        site.cleared_hooks.discard((row.address, hook))
        if site.control.stop is not Stop.HANDED_OVER:  # else it can be cleared in the meantime
            row.waiting = None
            site.journal.write(row)


def waits_at(row: Row, hook: str) -> bool:
    return row.waiting is not None and row.waiting.hook == hook


async def clear_hook(site: Site, row: Row, hook: str) -> None:
    if waits_at(row, hook):
        site.cleared_hooks.add((row.address, hook))
        row.waiting = None
        site.journal.write(row)
        site.tell(row, row.action, row.status, f"Hook {hook} is cleared")
