"""The newest commit that this machine has seen, by which it notices a log that has lost its end."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from pathlib import Path

from hotplate.store.bucket.working_copy import Position, WorkingCopy
from hotplate.store.database import DamagedStoreError


class Bookmark:
    """A small file in the home. The state does not need it, so an unusable one counts as none."""

    def __init__(self, home: Path, label: str) -> None:
        self._label = label
        self._path = home / "buckets" / hashlib.sha256(label.encode()).hexdigest()[:32]
        # Read before the log is, since another process here may move it on meanwhile.
        self._seen = self._read()
        self._has_passed = False

    def _read(self) -> Position:
        try:
            number, id = self._path.read_text("ascii").split()
            return Position(int(number), bytes.fromhex(id))
        except (OSError, ValueError):
            return Position()

    def check(self, copy: WorkingCopy) -> None:
        """Refuse a state that does not go on from the commit that was seen."""
        number, id = self._seen
        if copy.position.number < number or copy.id_at(number) not in (id, None):
            raise DamagedStoreError(
                f"the state {self._label} has lost commit {number}, which this machine has seen",
                "Its stacks may still be in the cloud: put the newest objects back. If the state "
                f"was restored or removed on purpose, delete {self._path}.",
            )
        self._has_passed = True

    def save(self, position: Position) -> None:
        if self._has_passed and position.number > self._read().number:
            with suppress(OSError):
                self._path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.parent.mkdir(exist_ok=True)
                self._path.write_text(f"{position.number} {position.id.hex()}\n", "ascii")
