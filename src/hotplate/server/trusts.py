"""Keystone trusts, which let a job go on after its caller's token has expired or been revoked.

One trust serves all the stacks of one user with one set of roles in one project, so only the
first request pays for it.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from keystoneauth1 import access, exceptions
from keystoneauth1.identity import v3
from keystoneauth1.session import Session

from hotplate.cloud.openstack import OpenStackTransport
from hotplate.store.database import Database
from hotplate.store.tables import stacks, trusts

logger = logging.getLogger(__name__)

_CONFIRM_SECONDS = 300  # for which a trust is taken to exist without asking
_IDLE_SECONDS = 3600
_RENEW_SECONDS = 1800
_HOLDER = {name: sa.bindparam(name, type_=sa.Text) for name in ("project_id", "user_id", "roles")}
_HELD = sa.select(trusts).filter_by(**_HOLDER).limit(1)


class Trusts:
    def __init__(self, account: OpenStackTransport, database: Database) -> None:
        self._account, self._database = account, database
        self._url = f"{account.identity.auth_url}/OS-TRUST/trusts"

    def obtain(self, session: Session, token: Mapping[str, Any]) -> str | None:
        """The id of a trust for the rights of a validated token, or None if it may not make one."""
        trust = token.get("OS-TRUST:trust", {})
        if trust.get("trustee_user", {}).get("id") == self._account.user_id:
            return str(trust["id"])
        roles = sorted(role["id"] for role in token["roles"])
        holder = {
            "project_id": token["project"]["id"],
            "user_id": token["user"]["id"],
            "roles": " ".join(roles),
        }
        with self._database.reading() as connection:
            known = connection.execute(_HELD, holder).first()
        if known and known.confirmed_at > time.time() - _CONFIRM_SECONDS:
            return str(known.id)
        trust_id = known.id if known and self._exists(known.id) else self._create(session, holder)
        with self._database.writing() as connection:
            if known:
                connection.execute(trusts.delete().where(trusts.c.id == known.id))
            if trust_id:
                insert = self._database.insert(trusts).on_conflict_do_nothing()
                connection.execute(insert, {"id": trust_id, "confirmed_at": time.time(), **holder})
        return trust_id

    def _exists(self, trust_id: str) -> bool:
        reply = self._account.session.get(f"{self._url}/{trust_id}", raise_exc=False)
        return reply.status_code != 404

    def _create(self, session: Session, holder: Mapping[str, str]) -> str | None:
        trust = {
            "trustor_user_id": holder["user_id"],
            "trustee_user_id": self._account.user_id,
            "project_id": holder["project_id"],
            "roles": [{"id": role} for role in holder["roles"].split()],
            "impersonation": True,  # key pairs and secrets belong to a user, not to a project
        }
        try:
            return str(session.post(self._url, json={"trust": trust}).json()["trust"]["id"])
        except (exceptions.Forbidden, exceptions.NotFound, exceptions.BadRequest) as error:
            # As with a restricted application credential, or a trust that cannot be passed on.
            logger.warning("user %s cannot give a trust: %s", holder["user_id"], error)
            return None

    def log_in(self, trust_id: str) -> access.AccessInfo:
        """The new token expires with the service's own, which is therefore kept fresh."""
        session = self._account.session
        own = getattr(session.auth, "auth_ref", None)
        if own is not None and own.will_expire_soon(_RENEW_SECONDS):
            session.invalidate()
        login = v3.Token(
            self._account.identity.auth_url, session.get_token() or "", trust_id=trust_id
        )
        return login.get_auth_ref(session)

    def prune(self) -> None:
        """Delete the trusts of projects that have been left without a stack."""
        in_use = sa.exists().where(
            stacks.c.project_id == trusts.c.project_id, stacks.c.deleted_at.is_(None)
        )
        idle = trusts.c.confirmed_at < time.time() - _IDLE_SECONDS
        with self._database.writing() as connection:
            gone = connection.scalars(trusts.delete().where(idle, ~in_use).returning(trusts.c.id))
            trust_ids = list(gone)
        for trust_id in trust_ids:
            # Only the trustor may delete it, and the trust lets us be the trustor.
            with suppress(exceptions.ClientException):
                headers = {"X-Auth-Token": self.log_in(trust_id).auth_token or ""}
                self._account.session.delete(
                    f"{self._url}/{trust_id}", headers=headers, authenticated=False
                )
