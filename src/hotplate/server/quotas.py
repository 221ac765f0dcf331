"""How much each project may keep, and have under way."""

from __future__ import annotations

import sqlalchemy as sa

from hotplate.errors import HotplateError
from hotplate.server.config import Config
from hotplate.state.records import IN_PROGRESS
from hotplate.store.database import Database
from hotplate.store.tables import operations, software_configs, software_deployments, stacks

# By setting: what it counts, the column that names the project, and the rows that count.
_COUNTED: dict[str, tuple[str, sa.Column[str], list[sa.ColumnElement[bool]]]] = {
    "max_stacks_per_project": ("stacks", stacks.c.project_id, [stacks.c.deleted_at.is_(None)]),
    "max_operations_per_project": (
        "operations under way",
        stacks.c.project_id,
        [operations.c.stack_id == stacks.c.id, operations.c.status == IN_PROGRESS],
    ),
    "max_software_configs_per_project": (
        "software configs",
        software_configs.c.project_id,
        [software_configs.c.stack_id.is_(None)],
    ),
    "max_software_deployments_per_project": (
        "software deployments",
        software_deployments.c.project_id,
        [software_deployments.c.stack_id.is_(None)],
    ),
}
_COUNTS = {
    setting: (what, sa.select(sa.func.count()).where(project == sa.bindparam("project"), *rows))
    for setting, (what, project, rows) in _COUNTED.items()
}


class QuotaError(HotplateError):
    """The project would have more of something than it may."""


class Quotas:
    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._database = config, database

    def hold(self, connection: sa.Connection, project_id: str, setting: str) -> None:
        """Called by a transaction that has just added one. Rivals wait for its end to count."""
        own = self._config.projects.get(project_id, {})
        if not (most := own.get(setting, getattr(self._config, setting))):
            return
        self._database.lock(connection, f"project {project_id}")
        what, count = _COUNTS[setting]
        if connection.execute(count, {"project": project_id}).scalar_one() > most:
            raise QuotaError(
                f"The project has as many {what} as it may: the limit {setting} is {most:,}."
            )
