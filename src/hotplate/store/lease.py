"""The right to write one root stack. Each holder gets a new epoch, which every write checks."""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from hotplate.errors import ConflictError, HotplateError
from hotplate.state.records import Stack
from hotplate.store.database import Database, StoreError, after_commit, on_conflict
from hotplate.store.statements import STACK_COLUMNS
from hotplate.store.tables import stacks

logger = logging.getLogger(__name__)

LEASE_SECONDS = 8.0
_RENEW_SECONDS = 2.0

_held_here: set[str] = set()
_kept: dict[Database, dict[str, Lease]] = {}  # by owner. A thread renews each database's.
_kept_lock = threading.Lock()


class BusyError(ConflictError):
    """A living process holds the lease."""


class FencedError(HotplateError):
    """Another process has taken the stack over."""


class _Statements(NamedTuple):
    holder: sa.Select[Any]
    hold: sa.Select[Any]
    take: sa.Update
    take_if_released: sa.Update
    renew: sa.Update
    release: sa.Update


@lru_cache(maxsize=8)
def _statements(now: sa.ColumnElement[float]) -> _Statements:
    """Built once for each clock."""
    its, owner = stacks.c.id == sa.bindparam("stack"), sa.bindparam("owner", type_=sa.Text)
    still_ours = stacks.c.lease_epoch == sa.bindparam("epoch"), stacks.c.lease_owner == owner
    unexpired = (stacks.c.lease_until > now).label("unexpired")
    holder = sa.select(*stacks.c["name", "lease_owner", "lease_epoch"], unexpired).where(its)
    extend = stacks.update().where(its).values(lease_owner=owner, lease_until=now + LEASE_SECONDS)
    take = extend.values(lease_epoch=stacks.c.lease_epoch + 1).returning(*STACK_COLUMNS)
    return _Statements(
        holder=holder,
        hold=holder.with_for_update(),
        take=take,
        take_if_released=take.where(stacks.c.lease_owner.is_(None)),
        renew=extend.where(*still_ours),
        release=stacks.update().where(its, *still_ours).values(lease_owner=None),
    )


class Lease:
    """One process's hold on one stack.

    Enter it and `take` it in a transaction. A thread renews it until the block ends.
    """

    def __init__(self, database: Database, stack_id: str) -> None:
        self._database, self._sql = database, _statements(database.now())
        self.stack_id = stack_id
        self.owner = f"{socket.gethostname()} {os.getpid()} {_machine()} {os.urandom(6).hex()}"
        self.epoch: int | None = None
        self.renewed_at = 0.0
        self.released = False

    def __enter__(self) -> Self:
        _held_here.add(self.owner)
        return self

    def take(self, connection: sa.Connection) -> Stack:
        """Take the lease, or raise `BusyError`. Returns the stack as it is at that moment."""
        asked_at, us = time.time(), {"stack": self.stack_id, "owner": self.owner}
        if (taken := connection.execute(self._sql.take_if_released, us).first()) is None:
            _refuse_if_live(connection.execute(self._sql.hold, {"stack": self.stack_id}).one())
            asked_at, taken = time.time(), connection.execute(self._sql.take, us).one()
        on_conflict(connection, _busy(taken.name, "another process"))
        self.epoch, self.renewed_at = taken.lease_epoch, asked_at
        with _kept_lock:
            if self._database not in _kept:
                _kept[self._database] = {}
                threading.Thread(
                    target=_keep, args=[self._database], name="lease", daemon=True
                ).start()
            _kept[self._database][self.owner] = self
        return Stack(*taken)

    def write(self, connection: sa.Connection, **columns: Any) -> None:
        """Check the epoch, renew the lease and set columns of the stack, in one statement."""
        asked_at = time.time()
        fenced = FencedError("another process has taken over the stack")
        if not connection.execute(self._sql.renew, self._parameters() | columns).rowcount:
            raise fenced
        on_conflict(connection, fenced)
        after_commit(connection, partial(self._note_renewal, asked_at))

    def _note_renewal(self, asked_at: float) -> None:
        self.renewed_at = asked_at

    def confirm(self) -> None:
        """Make sure of the lease before acting on the cloud. After a pause, that takes a write."""
        if time.time() - self.renewed_at > LEASE_SECONDS / 2:
            with self._database.writing() as connection:
                self.write(connection)

    def _parameters(self) -> dict[str, Any]:
        return {"stack": self.stack_id, "owner": self.owner, "epoch": self.epoch}

    def release(self, connection: sa.Connection) -> None:
        connection.execute(self._sql.release, self._parameters())
        self.released = True

    def __exit__(self, *_: object) -> None:
        try:
            if self.epoch is not None and not self.released:
                # If this fails the lease runs out, or is seen to have no living holder.
                with suppress(StoreError), self._database.writing() as connection:
                    self.release(connection)
        finally:
            _held_here.discard(self.owner)
            with _kept_lock:
                _kept.get(self._database, {}).pop(self.owner, None)


def _keep(database: Database) -> None:
    """Renew the database's leases, until none is left."""
    while True:
        time.sleep(_RENEW_SECONDS)
        with _kept_lock:
            if not (leases := dict(_kept[database])):
                del _kept[database]
                return
        # Every write renews its lease, so a busy holder needs no commit from here.
        lately = time.time() - _RENEW_SECONDS / 2
        if all(each.renewed_at > lately for each in leases.values()):
            continue
        try:
            _renew(database, leases)
        except StoreError:
            pass  # each holder meets the same fault at its next write, and reports it
        except Exception:  # this thread must outlive it, or every lease would run out
            logger.exception("The leases could not be renewed")


def _renew(database: Database, leases: dict[str, Lease]) -> None:
    """One commit for all, which waits for no row. A fenced holder learns at its next write."""
    ours = sa.select(stacks.c.id).where(
        stacks.c.id.in_([each.stack_id for each in leases.values()]),
        stacks.c.lease_owner.in_(leases),
    )
    free = stacks.c.id.in_(ours.with_for_update(key_share=True, skip_locked=True))
    with database.writing() as connection:
        asked_at, until = time.time(), database.now() + LEASE_SECONDS
        update = stacks.update().where(free).values(lease_until=until)
        renewed = connection.execute(update.returning(stacks.c.lease_owner)).all()
    for (owner,) in renewed:
        leases[owner].renewed_at = asked_at


def is_leased(database: Database, stack_id: str) -> bool:
    held = _holder_of(database, stack_id)
    return held is not None and _is_live(held)


def is_free(database: Database) -> sa.ColumnElement[bool]:
    """The condition on a stack that its lease has been released, or has run out."""
    return stacks.c.lease_owner.is_(None) | (stacks.c.lease_until < database.now())


def refuse_if_leased(database: Database, stack_id: str) -> None:
    """Spares a user a question whose answer `take` would refuse."""
    if held := _holder_of(database, stack_id):
        _refuse_if_live(held)


def _refuse_if_live(held: Any) -> None:
    if _is_live(held):
        host, pid, *_ = held.lease_owner.split()
        raise _busy(held.name, f"process {pid} on {host}")


def _busy(name: str, holder: str) -> BusyError:
    return BusyError(
        f"stack {name} is being changed by {holder}",
        f"Wait for it, or stop it with `hotplate cancel {name}`.",
    )


def _holder_of(database: Database, stack_id: str) -> Any:
    with database.reading() as connection:
        return connection.execute(_statements(database.now()).holder, {"stack": stack_id}).first()


def _is_live(held: Any) -> bool:
    if held.lease_owner is None or not held.unexpired:
        return False
    _, pid, machine, _ = held.lease_owner.split()
    if machine != _machine():
        return True
    return held.lease_owner in _held_here if int(pid) == os.getpid() else _is_running(int(pid))


@cache
def _machine() -> str:
    """Names the set of processes whose ids this one can see."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return socket.gethostname()


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    with suppress(OSError):  # a killed process that its parent has not collected yet
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return True
