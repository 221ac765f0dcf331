"""Every secret of one stack, for masking what its guests and its cloud say."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from hotplate.drivers.guests import credentials_in
from hotplate.language.values import Value
from hotplate.masking import Masker, leaves
from hotplate.plan.stack_state import driver_of
from hotplate.state.resources import ResourceState


class StackSecrets:
    """A masker for one stack.

    It opens no row until there is text to mask, since most operations never have any.
    """

    def __init__(self, rows: Iterable[ResourceState]) -> None:
        self._masker = Masker()
        self._unread = {*rows}
        self._values: list[Value] = []
        self._sources: list[Callable[[], Iterable[Value]]] = []
        self._credentials: set[str] = set()

    def note_row(self, row: ResourceState) -> None:
        """Have the row read again, since it may have gained a secret."""
        self._unread.add(row)

    def note_values(self, values: Iterable[Value]) -> None:
        self._values += values

    def note_source(self, source: Callable[[], Iterable[Value]]) -> None:
        """Add secrets that are costly to find, and are asked for only when needed."""
        self._sources.append(source)

    def mask(self, text: str) -> str:
        return self._up_to_date().mask(text)

    def are_in(self, value: Value) -> bool:
        return any(map(self._up_to_date().finds, leaves(value)))

    def _up_to_date(self) -> Masker:
        rows, self._unread = [row for row in self._unread if row.readable], set()
        values, self._values = self._values, []
        while self._sources:
            values += self._sources.pop()()
        for row in rows:
            private = row.contents.private
            self._credentials.update(credentials := credentials_in(private))
            self._masker.learn([credentials, *map(private.get, driver_of(row).generated)])
            values += row.contents.secret_parts()
        # Around a guest's credential stand a command and a URL, which people need to see.
        self._masker.learn(text for text in leaves(values) if not self._wraps_credential(text))
        return self._masker

    def _wraps_credential(self, text: str) -> bool:
        return "://" in text and "\n" not in text and any(c in text for c in self._credentials)
