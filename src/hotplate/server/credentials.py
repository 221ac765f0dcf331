"""The grant that is kept with each stack, so that any process can work on it at any time."""

from __future__ import annotations

import sqlalchemy as sa

from hotplate.cloud.transport import Transport
from hotplate.server.identity import Authority, Grant
from hotplate.state.records import Stack
from hotplate.store import statements as sql
from hotplate.store.store import Store


class Credentials:
    def __init__(self, store: Store, authority: Authority) -> None:
        self._store, self._authority = store, authority

    def keep(self, connection: sa.Connection, stack_id: str, grant: Grant) -> None:
        sealed = self._store.vault.key.seal(grant, f"credentials {stack_id}")
        connection.execute(sql.UPDATE_STACK, {"stack": stack_id, "credentials": sealed})

    def transport(self, stack: Stack) -> Transport:
        """The cloud, as whoever last changed the stack. Hand this method itself to the engine."""
        with self._store.database.reading() as connection:
            sealed = connection.scalar(sql.CREDENTIALS, {"stack": stack.id})
        grant = self._store.vault.key.open(sealed, f"credentials {stack.id}") if sealed else {}
        return self._authority.transport(grant, stack.project_id)
