"""The editor's files by path, and our findings and edits in the protocol's terms."""

from __future__ import annotations

import itertools
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import Workspace

from hotplate.check.lines import lines_of
from hotplate.language.diagnostics import Diagnostic, Edit, Span, TemplateError
from hotplate.language.text import decode
from hotplate.project.sources import absolute

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class Positions:
    """Converts between our places in a text and the protocol's.

    The protocol counts code units, UTF-16 unless the editor chose others, and ends lines only at CR
    and LF. The parser counts characters, skips a byte order mark, and knows three more line ends.
    """

    def __init__(self, text: str, units: Callable[[str], int]) -> None:
        self.text = text
        self._units = units
        mark = int(text.startswith("\ufeff"))
        self._ours = list(itertools.accumulate(map(len, lines_of(text[mark:])), initial=mark))[:-1]
        self._theirs = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]

    def offset(self, position: types.Position) -> int:
        """The offset of a position. One past the end of its line is at that end."""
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


def path_of(uri: str) -> Path:
    """The path of a URI. A text that is in no file yet stands in the working directory."""
    name = to_fs_path(uri) if uri.startswith("file:") else None
    return absolute(name or quote(uri, safe=""))


class Files:
    """The editor's files for one request. It remembers what it has read; a span names a path."""

    def __init__(self, workspace: Workspace) -> None:
        self._units = workspace.position_codec.client_num_units
        self._open = {path_of(each.uri): each for each in workspace.text_documents.values()}
        self._positions: dict[Path, Positions] = {}

    def uri(self, path: Path) -> str:
        """A file's URI, as the editor spells it if it has the file open."""
        return self._open[path].uri if path in self._open else path.as_uri()

    def version(self, path: Path) -> int | None:
        return self._open[path].version if path in self._open else None

    def positions(self, path: Path) -> Positions:
        if path not in self._positions:
            text = self._open[path].source if path in self._open else _read(path)
            self._positions[path] = Positions(text, self._units)
        return self._positions[path]

    def location(self, span: Span) -> types.Location:
        path = Path(span.file)
        return types.Location(self.uri(path), self.positions(path).range(span))

    def diagnostic(self, found: Diagnostic) -> types.Diagnostic:
        chain = [
            types.DiagnosticRelatedInformation(self.location(span), "reached through this resource")
            for span in found.chain
        ]
        return types.Diagnostic(
            self.location(found.span).range,
            "\n".join(filter(None, [found.text, found.help])),
            _SEVERITIES[found.severity],
            found.code or None,
            source="hotplate",
            related_information=chain or None,
        )

    def edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        changes: dict[str, list[types.TextEdit]] = {}
        for span, text in sorted(set(edits)):
            at = self.location(span)
            changes.setdefault(at.uri, []).append(types.TextEdit(at.range, text))
        return types.WorkspaceEdit(changes=changes)


def _read(path: Path) -> str:
    try:
        return decode(str(path), path.read_bytes())
    except (OSError, TemplateError):
        return ""
