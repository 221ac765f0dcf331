"""A file's lines, counted as the parser counts them."""

from __future__ import annotations

import re

_AFTER_BREAK = re.compile("(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n)")
BREAKS = "\r\n\x85\u2028\u2029"


def lines_of(text: str) -> list[str]:
    """Each line with its break, so that joining them gives the text back."""
    return _AFTER_BREAK.split(text)
