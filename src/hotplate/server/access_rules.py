"""The access rules of an application credential, which each service must enforce for itself."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

import regex

SERVICE = "orchestration"

_WILDCARD = re.compile(r"(\*\*|\*|\{[^/{}]*\})")
_SECONDS = 0.05  # for one request. Users write the rules, and many wildcards take long to fail.


class AccessRule(NamedTuple):
    """Allows one method on some paths: `*` or `{name}` is one segment, and `**` is anything."""

    method: str
    path: str


def allows(rules: Sequence[AccessRule], method: str, path: str) -> bool:
    """Whether any of the rules allows a request. One that takes too long to judge is not."""
    deadline = time.thread_time() + _SECONDS
    for rule in (each for each in rules if each.method == method):
        if (left := deadline - time.thread_time()) <= 0:
            break
        try:
            if regex.fullmatch(_pattern(rule.path), path, timeout=left):
                return True
        except TimeoutError:
            break
    return False


def _pattern(path: str) -> str:
    parts = _WILDCARD.split(path)
    parts[0::2] = map(regex.escape, parts[0::2])
    parts[1::2] = (".*" if wildcard == "**" else "[^/]+" for wildcard in parts[1::2])
    return "".join(parts)
