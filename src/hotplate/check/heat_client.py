"""Templates that hotplate reads, and that Heat's own client refuses as they are saved."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, Span, warning
from hotplate.language.document import is_json

_CODE = "heat-cannot-read"


def check(model: CheckModel, encodings: Mapping[str, str]) -> Iterator[Diagnostic]:
    """The findings on files, by their `encodings`, which only whoever read them knows."""
    for name, template in model.templates.items():
        if name not in encodings or not template.readable:
            continue
        text, encoding = model.program.bundle.files[name], encodings[name]
        start = template.document.span
        at = Span(name, start.line, start.column, start.line, start.column + 1)
        if not encoding.startswith("utf-8"):
            message = f"Heat's client cannot read a template that is saved as {encoding.upper()}"
            yield warning(_CODE, message, Span(name), "Save the file as UTF-8.")
        elif encoding == "utf-8" and template is model.program.root:
            # The client strips the text, and then goes by its first character. A byte order mark
            # defeats both, and a nested template that it cannot parse is sent as it is.
            if text.lstrip().startswith("{") and not is_json(text):
                message = (
                    "Heat's client reads a template that starts with { as JSON, and this is not"
                )
                yield warning(_CODE, message, at, "Make it JSON, or put a line of --- above it.")
            elif _is_indented(text, at) and len(template.data) > 1:
                message = "Heat's client cannot read a template whose first line is indented"
                yield warning(
                    _CODE, message, at, "Outdent the file, or put a line of --- above it."
                )


def _is_indented(text: str, start: Span) -> bool:
    """Whether a map in block style starts the text, and not in the first column."""
    above = text.split("\n", start.line)[: start.line - 1]
    return start.column > 1 and not "".join(above).strip() and not text.lstrip().startswith("{")
