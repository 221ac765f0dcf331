"""Compiles a template's regular expressions with `regex`, whose matches can be timed out."""

from __future__ import annotations

import re
from typing import Any

import regex

from hotplate.budget import spend

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]?|\{(\d{1,10})(?:,\d*)?\}|.", re.DOTALL)
_MOST_ITEMS = 100_000
_MOST_CACHED = 500
_ITEM_BYTES = 400


def compile_pattern(pattern: str, flags: int = 0) -> Any:
    """The compiled pattern. Raises `regex.error`, also for one that would fill the memory."""
    if (items := _unrolled_length(pattern)) > _MOST_ITEMS:
        raise regex.error(f"its repeats amount to over {_MOST_ITEMS:,} items")
    spend(items * _ITEM_BYTES, once_for=("pattern", pattern))
    return regex.compile(pattern, flags, cache_pattern=items <= _MOST_CACHED)


def _unrolled_length(pattern: str) -> int:
    """About how many items `regex` makes of a pattern: it writes out `a{3,}` as `aaa+`."""
    groups, last = [0], 0  # the length of each open group so far, and that of the latest item
    for token in _TOKEN.finditer(pattern):
        if token[1]:
            groups[-1] += last * max(int(token[1]) - 1, 0)
        elif token[0] == "(":
            groups.append(0)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
        if groups[-1] > _MOST_ITEMS:
            break
    return sum(groups)
