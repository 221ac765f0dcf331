"""A file's lines, counted as the parser counts them."""

from __future__ import annotations

import re

from hotplate.budget import spend

BREAKS = "\r\n\x85\u2028\u2029"
_LINE = f"[^{BREAKS}]*+(?:\r\n|[{BREAKS}])"
_LINE_BYTES = 150


def lines_of(text: str) -> list[str]:
    """Each line with its break, so that joining them gives the text back."""
    spend(len(text) + sum(map(text.count, BREAKS)) * _LINE_BYTES, once_for=("lines", text))
    end = max(map(text.rfind, BREAKS)) + 1
    return [*re.findall(_LINE, text[:end]), text[end:]]
