"""What a process that works jobs also does, at intervals."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hotplate.errors import HotplateError
from hotplate.server.config import Config
from hotplate.server.identity import Authority
from hotplate.server.logs import facts
from hotplate.store.database import Database, StoreError
from hotplate.store.purging import purge_files, purge_stacks
from hotplate.store.workers import REPORT_SECONDS, Presence

logger = logging.getLogger(__name__)

_PURGE_SECONDS = 3600
_STOP_SECONDS = 5


class Chore:
    """Work that a thread does at the start, and then at intervals, however it went."""

    def __init__(self, name: str, seconds: float, work: Callable[[], None]) -> None:
        self._name, self._seconds, self._work = name, seconds, work
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """End it, waiting only briefly: a chore is safe to break off."""
        self._stopped.set()
        self._thread.join(_STOP_SECONDS)

    def _repeat(self) -> None:
        while not self._stopped.is_set():
            try:
                self._work()
            except HotplateError as error:
                logger.warning("%s failed", self._name, extra=facts(cause=error.message))
            except Exception:
                logger.exception("%s failed", self._name)
            self._stopped.wait(self._seconds)


@contextmanager
def housekeeping(config: Config, database: Database, authority: Authority) -> Iterator[None]:
    """Within the block, report to the roster of workers, and purge what is no longer needed."""

    def purge() -> None:
        days = config.purge_deleted_after_days
        stacks = purge_stacks(database, days) if days else 0
        files = purge_files(database)
        if stacks or files:
            logger.info("purged", extra=facts(stacks=stacks, files=files))
        authority.prune()

    presence = Presence(database)
    chores = (
        Chore("reporting", REPORT_SECONDS, presence.report),
        Chore("purging", _PURGE_SECONDS, purge),
    )
    for chore in chores:
        chore.start()
    try:
        yield
    finally:
        for chore in chores:
            chore.stop()
        with suppress(StoreError):
            presence.leave()
