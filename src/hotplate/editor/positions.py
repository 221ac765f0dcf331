"""Converts between our places in a text and the protocol's.

The protocol counts code units, UTF-16 unless the editor chose others, and ends lines only at CR
and LF. The parser counts characters, skips a byte order mark, and knows three more line ends.
"""

from __future__ import annotations

import itertools
import re
from bisect import bisect_right
from collections.abc import Callable

from lsprotocol import types

from hotplate.check.lines import lines_of
from hotplate.language.diagnostics import Span


class Positions:
    def __init__(self, text: str, units: Callable[[str], int]) -> None:
        self.text = text
        self._units = units
        mark = int(text.startswith("\ufeff"))
        self._ours = list(itertools.accumulate(map(len, lines_of(text[mark:])), initial=mark))[:-1]
        self._theirs = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]

    def offset(self, position: types.Position) -> int:
        """A position past the end of its line is at that end."""
        if position.line >= len(self._theirs):
            return len(self.text)
        offset, left = self._theirs[position.line], position.character
        while left > 0 and self.text[offset : offset + 1] not in ("", "\r", "\n"):
            left -= self._units(self.text[offset])
            offset += 1
        return offset

    def line_and_column(self, position: types.Position) -> tuple[int, int]:
        offset = self.offset(position)
        line = max(bisect_right(self._ours, offset), 1)
        return line, offset - self._ours[line - 1] + 1

    def between(self, start: int, end: int) -> types.Range:
        return types.Range(self._position(start), self._position(end))

    def range(self, span: Span) -> types.Range:
        start = self._offset_of(span.line, span.column)
        return self.between(start, max(start, self._offset_of(span.end_line, span.end_column)))

    def _offset_of(self, line: int, column: int) -> int:
        if line > len(self._ours):
            return len(self.text)
        last = self._ours[line] - 1 if line < len(self._ours) else len(self.text)
        return min(self._ours[line - 1] + column - 1, last)

    def _position(self, offset: int) -> types.Position:
        line = bisect_right(self._theirs, offset) - 1
        return types.Position(line, self._units(self.text[self._theirs[line] : offset]))
