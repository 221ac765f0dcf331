"""The editor's files by path, and our findings and edits in the protocol's terms."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import Workspace

from hotplate.editor.positions import Positions
from hotplate.language.diagnostics import Diagnostic, Edit, Span, TemplateError
from hotplate.language.text import decode

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def path_of(uri: str) -> Path:
    """A text that is in no file yet stands in the working directory."""
    name = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(os.path.normpath(Path(name or quote(uri, safe="")).absolute()))


class Files:
    """Good for one request: it remembers what it has read. The file of a span is a path."""

    def __init__(self, workspace: Workspace) -> None:
        self._units = workspace.position_codec.client_num_units
        self._open = {path_of(each.uri): each for each in workspace.text_documents.values()}
        self._positions: dict[Path, Positions] = {}

    def uri(self, path: Path) -> str:
        """As the editor spells it, if it has the file open."""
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
