"""Hooks: points at which an environment has a resource wait until someone lets it go on."""

from __future__ import annotations

import math
import time
from typing import Literal

from hotplate.address import Address
from hotplate.engine.runtime.cancellation import Stop
from hotplate.engine.runtime.host import DriverHost
from hotplate.engine.runtime.succession import note_step
from hotplate.state.records import Action
from hotplate.state.resources import ResourceState, Wait


class Hooks:
    """Pauses one operation's resources at their hooks, and lets them go on."""

    def __init__(self, host: DriverHost) -> None:
        self._host = host
        self._cleared: set[tuple[Address, str]] = set()

    async def pause_at(
        self, row: ResourceState, moment: Literal["pre", "post"], action: Action
    ) -> None:
        """Return at once or, if the environment sets this hook, when somebody has cleared it."""
        host = self._host
        if not host.store.vault.is_open:  # the environment cannot be read, and a delete must go on
            return
        registry, hook = host.program.environment.registry, f"{moment}-{action.lower()}"
        if not registry.has_resource_entries or hook not in registry.hooks(row.address):
            return
        if (row.address, hook) in self._cleared:  # while nobody was at work
            self._cleared.remove((row.address, hook))
            return
        self._show(row, Wait(f"the hook {hook} to be cleared", time.time(), hook))
        text = f"{action} paused until Hook {hook} is cleared"
        host.reporter.emit_event(row, row.action, row.status, text)
        try:
            with host.waiting_up_to(math.inf):
                await host.cancellation.wait_until(lambda: row.waiting is None)
            note_step(row.address)
        finally:
            self._cleared.discard((row.address, hook))
            # A stack that is handed over keeps the wait, so that it can be cleared meanwhile.
            if host.cancellation.stop is not Stop.HANDED_OVER:
                self._show(row, None)

    def clear(self, row: ResourceState, hook: str) -> None:
        if row.waits_at(hook):
            self._cleared.add((row.address, hook))
            self._show(row, None)
            self._host.reporter.emit_event(row, row.action, row.status, f"Hook {hook} is cleared")

    def _show(self, row: ResourceState, wait: Wait | None) -> None:
        row.waiting = wait
        self._host.journal.write(row)
