"""The log in the bucket: numbered commits, and now and then a checkpoint of the whole state.

    log/000000000063               a commit: its id, its predecessor's id, and its statements
    log/000000000064
    log/000000000064.checkpoint    the state as commit 64 left it

A clean-up deletes only what is numbered below a checkpoint. So whatever is found below one is
never believed: it may have been written by a process that was paused until its name was free.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hotplate.state.vault import Key
from hotplate.store.bucket.client import Bucket
from hotplate.store.bucket.envelope import AlteredError, Envelope
from hotplate.store.bucket.probe import check_conditional_writes
from hotplate.store.bucket.working_copy import Commit, Position, Statement
from hotplate.store.database import DamagedStoreError

_FOLDER = "log/"
_NAME = re.compile(rf"{_FOLDER}(?P<number>\d{{12}})(?P<checkpoint>\.checkpoint)?")
_WAITING = f"{_FOLDER}waiting"  # it sorts after every number, so that each listing has it
_LOOKS = 3  # at a log with a gap, since a listing that a clean-up overtakes can feign one


class News(NamedTuple):
    """What brings a working copy up to date: perhaps a checkpoint, and then commits."""

    checkpoint: bytes | None = None
    commits: Sequence[Commit] = ()


class _Stored(NamedTuple):
    """The contents of a commit's object."""

    id: bytes
    previous_id: bytes
    statements: Sequence[Statement]
    place: str  # the label of the bucket, which its writer knew to honour conditional writes


class _GapError(Exception):
    """A commit that the log needs is not there."""

    def __init__(self, name: str, checkpoint: int) -> None:
        self.name, self.checkpoint = name, checkpoint


class Log:
    """Reads, extends and cleans up one log. Only `save_checkpoint` may run beside another call."""

    def __init__(self, bucket: Bucket, envelope: Envelope) -> None:
        self._bucket, self._envelope = bucket, envelope
        self._is_probed = False  # by this process
        self._last_place = ""
        self.waiting: str | None = None  # changes whenever a writer asks for a turn

    def append(self, after: Position, commit: Commit, new_key: Key | None = None) -> News:
        """Try to write the next commit. The news tell whose commit has that number."""
        if not self._is_probed:
            is_known = self._last_place == self._bucket.label
            check_conditional_writes(self._bucket, has_passed_before=is_known)
            self._is_probed = True
        name = _commit_name(commit.position.number)
        stored = _Stored(commit.position.id, after.id, commit.statements, self._bucket.label)
        data = self._envelope.seal(name, stored, new_key)
        is_written, listed = self._bucket.create_then_list(name, data, _FOLDER, _before(after))
        return self._news(after, listed, {name: data} if is_written else {})

    def read(self, after: Position) -> News:
        """All that follows a position."""
        return self._news(after, self._bucket.etags(_FOLDER, _before(after)), {})

    def _news(
        self, after: Position, listed: Mapping[str, str], at_hand: Mapping[str, bytes]
    ) -> News:
        """What a listing shows to follow a position. Objects that are `at_hand` are not fetched."""
        gaps: list[tuple[str, int]] = []
        while True:
            try:
                return self._read(after, listed, at_hand)
            except _GapError as gap:
                gaps.append((gap.name, gap.checkpoint))
                if gaps.count(gaps[-1]) == _LOOKS:
                    raise self.damaged(f"{gap.name} is missing") from None
                # A near writer's clean-ups can overtake a far one again and again.
                if self._is_probed and len(set(gaps)) > 1:
                    self.ask_for_turn()
                listed = self._bucket.etags(_FOLDER, _before(after))
            except AlteredError as error:
                raise self.damaged(f"{error} has been altered, or is out of its place") from None

    def _read(
        self, after: Position, listed: Mapping[str, str], at_hand: Mapping[str, bytes]
    ) -> News:
        self.waiting = listed.get(_WAITING)
        found = [match for match in map(_NAME.fullmatch, listed) if match]
        newest = max([after.number, *(int(each["number"]) for each in found)])
        checkpoint = max((int(each["number"]) for each in found if each["checkpoint"]), default=0)
        # Our own position must still be there too, or the newest objects have been removed.
        for number in range(max(checkpoint, after.number, 1), newest + 1):
            if _commit_name(number) not in listed:
                raise _GapError(_commit_name(number), checkpoint)
        # The commit that follows ours is believed unless it is numbered below the checkpoint.
        starts_again = checkpoint > after.number + 1 or (checkpoint and not after.number)
        numbers = range(checkpoint if starts_again else after.number + 1, newest + 1)
        if not numbers:
            return News()
        names = [*map(_commit_name, numbers)]
        wanted = [_checkpoint_name(checkpoint), *names] if starts_again else names
        objects = self._fetch(wanted, at_hand, checkpoint)

        self._envelope.follow(names[-1], objects[names[-1]])
        stored = [_Stored(*self._envelope.open(name, objects[name])) for name in names]
        self._last_place = stored[-1].place
        commits = [
            Commit(Position(number, each.id), [Statement(*one) for one in each.statements])
            for number, each in zip(numbers, stored, strict=True)
        ]
        if not starts_again:
            _check_chain(after.id, names, stored)
            return News(None, commits)
        id, state = self._envelope.open(wanted[0], objects[wanted[0]])
        if id != stored[0].id:
            raise AlteredError(wanted[0])
        _check_chain(id, names[1:], stored[1:])
        return News(state, commits[1:])

    def _fetch(
        self, names: Sequence[str], at_hand: Mapping[str, bytes], checkpoint: int
    ) -> dict[str, bytes]:
        objects, lacking = dict(at_hand), [name for name in names if name not in at_hand]
        fetched = self._bucket.in_parallel(self._bucket.get, lacking)
        for name, data in zip(lacking, fetched, strict=True):
            if data is None:
                raise _GapError(name, checkpoint)
            objects[name] = data
        return objects

    def save_checkpoint(self, position: Position, state: bytes) -> None:
        """Store the state as of a commit that is in the log, and delete what is older."""
        name = _checkpoint_name(position.number)
        self._bucket.put(name, self._envelope.seal(name, [position.id, state]))
        self._bucket.delete(
            each
            for each in self._bucket.etags(_FOLDER)
            if each == _WAITING or (_NAME.fullmatch(each) and each < _commit_name(position.number))
        )

    def ask_for_turn(self) -> None:
        self._bucket.put(_WAITING, os.urandom(16))

    def damaged(self, fault: str) -> DamagedStoreError:
        return DamagedStoreError(
            f"the state {self._bucket.label} is damaged: {fault}",
            "Its stacks may still be in the cloud: put the objects back as they were, or restore a "
            "backup to another prefix. Do not start afresh, or `up` would make everything again.",
        )


def _check_chain(previous_id: bytes, names: Sequence[str], stored: Sequence[_Stored]) -> None:
    for name, each in zip(names, stored, strict=True):
        if each.previous_id != previous_id:
            raise AlteredError(name)
        previous_id = each.id


def _before(position: Position) -> str:
    """The name after which a listing starts, so that it has the position's own commit."""
    return _commit_name(position.number - 1) if position.number else ""


def _commit_name(number: int) -> str:
    return f"{_FOLDER}{number:012}"


def _checkpoint_name(number: int) -> str:
    return f"{_commit_name(number)}.checkpoint"
