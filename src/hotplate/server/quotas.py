"""How much each project may keep, and have under way."""

from __future__ import annotations

from hotplate.errors import HotplateError
from hotplate.server.config import Config
from hotplate.store.counts import Counted, count_in_project
from hotplate.store.database import Database, Transaction


class QuotaError(HotplateError):
    """The project would have more of something than it may."""


class Quotas:
    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._database = config, database

    def enforce(self, transaction: Transaction, project_id: str, what: Counted) -> None:
        """Raise `QuotaError` if the one that this transaction has just added is one too many."""
        setting = f"max_{what}_per_project"
        own = self._config.projects.get(project_id, {})
        most = own.get(setting, getattr(self._config, setting))
        if most and count_in_project(self._database, transaction, project_id, what) > most:
            noun = "operations under way" if what == "operations" else what.replace("_", " ")
            raise QuotaError(
                f"The project has as many {noun} as it may: the limit {setting} is {most:,}."
            )
