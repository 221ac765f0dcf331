"""Bounds on what one stack may ask of the process."""

from __future__ import annotations

import os
from typing import NamedTuple

from hotplate.errors import UsageError

MIB = 1024 * 1024


class Limits(NamedTuple):
    file_bytes: int = 8 * MIB
    total_bytes: int = 64 * MIB
    document_depth: int = 200
    document_nodes: int = 2_000_000
    value_bytes: int = 32 * MIB
    nesting_depth: int = 20
    resources: int = 200_000
    yaql_items: int = 10_000
    yaql_seconds: int = 5  # of CPU time
    request_bytes: int = 384 * MIB  # the memory that one request takes from a server
    request_seconds: int = 120  # and its CPU time
    boot_seconds: int = 300  # one script under --boot
    boot_bytes: int = 1024 * MIB  # each of its processes, and its files

    @classmethod
    def from_environment(cls) -> Limits:
        """The defaults, overridden by `HOTPLATE_LIMIT_FILE_BYTES` and its like."""
        given = {}
        for name in cls._fields:
            if text := os.environ.get(variable(name)):
                if not text.isdecimal() or int(text) == 0:
                    raise UsageError(f"{variable(name)} must be a positive integer, not {text!r}")
                given[name] = int(text)
        return cls(**given)


def variable(limit: str) -> str:
    return f"HOTPLATE_LIMIT_{limit.upper()}"
