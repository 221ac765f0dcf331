"""Applies certain edits to a file's text, and leaves every other character as it is."""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from pathlib import Path

from hotplate.check.lines import lines_of
from hotplate.errors import HotplateError
from hotplate.language.bundle import Bundle, is_url
from hotplate.language.diagnostics import Diagnostic, Edit
from hotplate.language.text import decode, encoding_of


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The text with the edits made. Each must lie within one line, and no two may overlap."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = lines_of(text.removeprefix(mark))
    for span, replacement in sorted(set(edits), reverse=True):
        line = lines[span.line - 1]
        lines[span.line - 1] = line[: span.column - 1] + replacement + line[span.end_column - 1 :]
    return mark + "".join(lines)


def fix_files(results: Iterable[tuple[Bundle, Iterable[Diagnostic]]]) -> dict[str, int]:
    """Make the edits of some stacks' findings on disk. Returns how many each file got.

    A file from outside the project is never edited.
    """
    edits: dict[Path, set[Edit]] = {}
    origins: dict[Path, tuple[Bundle, str]] = {}
    for bundle, diagnostics in results:
        for span, text in (edit for each in diagnostics for edit in each.edits):
            if not is_url(span.file) and span.file not in bundle.outside:
                # Stacks may share a file, and know it by different names.
                path = Path(bundle.origin, span.file).resolve()
                origins[path] = bundle, span.file
                edits.setdefault(path, set()).add(Edit(span._replace(file=""), text))
    counts = {}
    for path, (bundle, name) in origins.items():
        try:
            _rewrite(path, bundle.files[name], edits[path])
        except OSError as error:
            raise HotplateError(f"cannot fix {bundle.display(name)}: {error.strerror}") from None
        counts[bundle.display(name)] = len(edits[path])
    return counts


def _rewrite(path: Path, checked: str, edits: set[Edit]) -> None:
    """Edit a file. It keeps its encoding, line ends and mode, and is never half written."""
    import shutil
    import tempfile

    with path.open("r+b") as file:  # a file that may not be written is not replaced either
        data = file.read()
    # A template that `get_file` gave was checked byte for byte.
    if data != checked.encode() and decode(str(path), data) != checked:
        raise HotplateError(f"{path} has changed since it was checked", "Run the command again.")
    encoding: str = encoding_of(data)
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        encoding += "-be"  # the plain codec would write it back in this machine's byte order
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fix") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(apply_edits(data.decode(encoding), edits).encode(encoding))
        shutil.copymode(path, draft)
        draft.replace(path)
