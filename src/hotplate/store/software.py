"""Software configs and deployments, in the shapes that Heat's API gives them.

They are kept by project and server, since one stack may deploy onto another's server. Those
that a resource publishes belong to its row and go with it; the API's belong to no row.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hotplate.errors import ConflictError, NotFoundError
from hotplate.state.records import storable
from hotplate.state.shared_values import StoredValues, ValuesToWrite, cut
from hotplate.store.database import Transaction
from hotplate.store.queries import Condition, in_project, read_all
from hotplate.store.shared_values import read_documents, write_values
from hotplate.store.store import Store
from hotplate.store.tables import software_configs as configs
from hotplate.store.tables import software_deployments as deployments
from hotplate.timestamps import timestamp

Check = Callable[[Transaction], None]  # may refuse what has just been added
Record = dict[str, Any]

_CONFIG_CONTENTS: Record = {"config": None, "inputs": [], "outputs": [], "options": {}}
_DEPLOYMENT_CONTENTS = {"input_values": None, "output_values": None, "status_reason": None}
_DEPLOYMENT_COLUMNS = ("server_id", "config_id", "action", "status")


class Owner(NamedTuple):
    """The row that has published a record."""

    stack_id: str
    serial: int


class ConfigInUseError(ConflictError):
    """A deployment needs the config."""


class Software:
    """Reads and writes configs and deployments. A project id of None stands for all projects."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database

    # Configs.

    def add_config(
        self, project_id: str, fields: Mapping[str, Any], check: Check | None = None
    ) -> Record:
        id = str(uuid.uuid4())
        with self._database.writing() as connection:
            connection.execute(configs.insert(), self._config_columns(project_id, id, fields))
            if check is not None:
                check(connection)
        return self.config(project_id, id)

    def config(self, project_id: str | None, id: str) -> Record:
        query = sa.select(configs).where(*_one(configs, project_id, id))
        for config in self._read(query, _config_from):
            return config
        raise NotFoundError(f"Software config with id {id} not found")

    def configs(self, project_id: str | None) -> list[Record]:
        """The configs without their contents, newest first."""
        query = sa.select(*configs.c["id", "name", "group", "project_id", "created_at"])
        query = query.where(*in_project(configs, project_id)).order_by(configs.c.created_at.desc())
        return [
            _summary(found) | {"project": found.project_id}
            for found in read_all(self._database, query)
        ]

    def delete_config(self, project_id: str | None, id: str) -> None:
        self.config(project_id, id)
        unused = ~sa.exists().where(deployments.c.config_id == id)
        with self._database.writing() as connection:
            if not connection.execute(configs.delete().where(configs.c.id == id, unused)).rowcount:
                raise ConfigInUseError(
                    f"Software config with id {id} can not be deleted as it is referenced."
                )

    def configs_for(self, project_id: str, server_id: str) -> list[Record]:
        """What a server is to run, in the order of the configs' names."""
        mine = deployments.c.project_id == project_id, deployments.c.server_id == server_id
        joined = configs.join(deployments, deployments.c.config_id == configs.c.id)
        query = sa.select(configs).select_from(joined).where(*mine).order_by(configs.c.created_at)
        return sorted(self._read(query, _config_from), key=lambda each: each["name"] or "")

    def _config_columns(
        self,
        project_id: str,
        id: str,
        fields: Mapping[str, Any],
        values: ValuesToWrite | None = None,
    ) -> Record:
        contents = {name: fields.get(name, empty) for name, empty in _CONFIG_CONTENTS.items()}
        return {
            "id": id,
            "project_id": project_id,
            "name": _storable(fields.get("name")),
            "group": _storable(fields.get("group")),
            "created_at": time.time(),
            **self._sealed(contents, id, values),
        }

    def _sealed(self, contents: Record, id: str, values: ValuesToWrite | None) -> Record:
        """Large values are shared only in what a stack's own operation writes."""
        if values is None:
            return {"contents": self._store.vault.key.seal(contents, id), "shared": None}
        sealed, shared = values.seal(cut(contents), id)
        return {"contents": sealed, "shared": shared}

    def _read(
        self, query: sa.Select[Any], make: Callable[[Any, StoredValues], Record]
    ) -> list[Record]:
        return read_documents(self._database, self._store.vault, query, make)

    # Deployments.

    def add_deployment(
        self, project_id: str, fields: Mapping[str, Any], check: Check | None = None
    ) -> Record:
        id = str(uuid.uuid4())
        self.config(project_id, fields["config_id"])
        columns = self._deployment_columns(id, fields)
        with self._database.writing() as connection:
            first = {"id": id, "project_id": project_id, "created_at": time.time()}
            connection.execute(deployments.insert(), columns | first)
            if check is not None:
                check(connection)
        return self.deployment(project_id, id)

    def deployment(self, project_id: str | None, id: str) -> Record:
        query = sa.select(deployments).where(*_one(deployments, project_id, id))
        for deployment in self._read(query, _deployment_from):
            return deployment
        raise _no_deployment(id)

    def owner(self, project_id: str | None, id: str) -> Owner | None:
        found = self._stored_deployment(project_id, id)
        return None if found.stack_id is None else Owner(found.stack_id, found.serial)

    def deployments(self, project_id: str | None, server_id: str | None = None) -> list[Record]:
        query = sa.select(deployments).where(*in_project(deployments, project_id))
        if server_id is not None:
            query = query.where(deployments.c.server_id == server_id)
        return self._read(query.order_by(deployments.c.created_at), _deployment_from)

    def update_deployment(
        self, project_id: str | None, id: str, fields: Mapping[str, Any]
    ) -> Record:
        """The updated deployment. As in Heat, an empty field stays, and so does the server."""
        found = self._stored_deployment(project_id, id)
        given = {name: value for name, value in fields.items() if value and name != "server_id"}
        if "config_id" in given:
            self.config(found.project_id, given["config_id"])
        columns = self._deployment_columns(id, self.deployment(project_id, id) | given)
        with self._database.writing() as connection:
            update = deployments.update().where(deployments.c.id == id)
            connection.execute(update, columns | {"updated_at": time.time()})
        return self.deployment(project_id, id)

    def delete_deployment(self, project_id: str | None, id: str) -> None:
        self._stored_deployment(project_id, id)
        with self._database.writing() as connection:
            connection.execute(deployments.delete().where(deployments.c.id == id))

    def _stored_deployment(self, project_id: str | None, id: str) -> sa.Row[Any]:
        query = sa.select(deployments).where(*_one(deployments, project_id, id))
        found: Sequence[sa.Row[Any]] = read_all(self._database, query)
        if found:
            return found[0]
        raise _no_deployment(id)

    def _deployment_columns(
        self, id: str, fields: Mapping[str, Any], values: ValuesToWrite | None = None
    ) -> Record:
        contents = {name: fields.get(name, empty) for name, empty in _DEPLOYMENT_CONTENTS.items()}
        columns = {name: _storable(fields.get(name)) for name in _DEPLOYMENT_COLUMNS}
        return columns | self._sealed(contents, id, values)

    # For the holder of a stack's lease, in its transaction.

    def publish(
        self,
        connection: Transaction,
        project_id: str,
        owner: Owner,
        deployment: Mapping[str, Any],
        config: Mapping[str, Any] | None,
    ) -> None:
        """Write a resource's deployment. A new config takes the place of its last one."""
        id, now = deployment["id"], time.time()
        values = ValuesToWrite(self._store.vault, owner.stack_id)
        columns = self._deployment_columns(id, deployment, values)
        write_values(connection, values)
        ours = deployments.c.project_id == project_id  # an adopted resource brings its own id
        if config is None:
            update = deployments.update().where(deployments.c.id == id, ours)
            connection.execute(update, columns | {"updated_at": now})
            return
        own = self._config_columns(project_id, config["id"], config, values)
        write_values(connection, values)
        connection.execute(configs.insert(), own | owner._asdict())
        insert = self._database.insert(deployments).values(
            id=id, project_id=project_id, created_at=now, **owner._asdict(), **columns
        )
        changes = columns | {"updated_at": now}
        connection.execute(
            insert.on_conflict_do_update(index_elements=["id"], set_=changes, where=ours)
        )
        owned = configs.c.stack_id == owner.stack_id, configs.c.serial == owner.serial
        connection.execute(configs.delete().where(*owned, configs.c.id != config["id"]))


def _one(table: sa.Table, project_id: str | None, id: str) -> list[Condition]:
    return [table.c.id == _storable(id), *in_project(table, project_id)]


def _config_from(found: sa.Row[Any], values: StoredValues) -> Record:
    return {**_summary(found), **values.open(found.contents, found.id)}


def _deployment_from(found: sa.Row[Any], values: StoredValues) -> Record:
    return {
        "id": found.id,
        **{name: getattr(found, name) for name in _DEPLOYMENT_COLUMNS},
        **values.open(found.contents, found.id),
        "creation_time": timestamp(found.created_at),
        **({"updated_time": timestamp(found.updated_at)} if found.updated_at else {}),
    }


def _no_deployment(id: str) -> NotFoundError:
    return NotFoundError(f"Deployment with id {id} not found")


def _summary(found: sa.Row[Any]) -> Record:
    created = timestamp(found.created_at)
    return {"id": found.id, "name": found.name, "group": found.group, "creation_time": created}


def _storable(value: Any) -> str | None:
    return None if value is None else storable(str(value))
