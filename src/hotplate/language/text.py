"""Turns the bytes of a file into text."""

from __future__ import annotations

import io
from json import detect_encoding as encoding_of

from hotplate.language.diagnostics import Diagnostic, Span, TemplateError

__all__ = ["decode", "encoding_of"]


def decode(name: str, data: bytes) -> str:
    """The text of a file in UTF-8, -16 or -32, with LF line ends and no byte order mark.

    Raises TemplateError, at the first line that is not text.
    """
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding_of(data)).read()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        message = f"this line is not {error.encoding.upper()} text"
        found = Diagnostic("syntax", message, Span(name, line, 1, line), "Save the file as UTF-8.")
        raise TemplateError(found) from None
