"""Applies certain edits to a file's text, and leaves every other character as it is."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from hotplate.check.lines import lines_of
from hotplate.errors import HotplateError
from hotplate.language.bundle import Bundle, is_url
from hotplate.language.diagnostics import Diagnostic, Edit

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Each edit lies within one line, and no two overlap."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = lines_of(text.removeprefix(mark))
    for span, replacement in sorted(set(edits), reverse=True):
        line = lines[span.line - 1]
        lines[span.line - 1] = line[: span.column - 1] + replacement + line[span.end_column - 1 :]
    return mark + "".join(lines)


def fix_files(bundle: Bundle, diagnostics: Iterable[Diagnostic]) -> dict[str, int]:
    """Make the diagnostics' edits on disk. Returns how many each file got."""
    edits: dict[str, set[Edit]] = {}
    for edit in (edit for each in diagnostics for edit in each.edits):
        if not is_url(edit.span.file):
            edits.setdefault(edit.span.file, set()).add(edit)
    for name, made in edits.items():
        try:
            _rewrite(Path(bundle.origin, name).resolve(), bundle.files[name], made)
        except OSError as error:
            raise HotplateError(f"cannot fix {bundle.display(name)}: {error.strerror}") from None
    return {name: len(made) for name, made in edits.items()}


def _rewrite(path: Path, checked: str, edits: set[Edit]) -> None:
    """The file keeps its encoding, line ends and mode, and is never half written."""
    import shutil
    import tempfile

    with path.open("r+b") as file:  # a file that may not be written is not replaced either
        data = file.read()
    for encoding in _ENCODINGS:
        text = data.decode(encoding, "replace")
        if text.removeprefix("\ufeff").replace("\r\n", "\n") == checked:
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fix") as folder:
                draft = Path(folder, path.name)
                draft.write_bytes(apply_edits(text, edits).encode(encoding))
                shutil.copymode(path, draft)
                draft.replace(path)
            return
    raise HotplateError(f"{path} has changed since it was checked", "Run the command again.")
