"""A file's lines, counted as the parser counts them."""

from __future__ import annotations

import re

BREAKS = "\r\n\x85\u2028\u2029"
_LINE = f"[^{BREAKS}]*+(?:\r\n|[{BREAKS}])"


def lines_of(text: str) -> list[str]:
    """Each line with its break, so that joining them gives the text back."""
    end = max(map(text.rfind, BREAKS)) + 1
    return [*re.findall(_LINE, text[:end]), text[end:]]
