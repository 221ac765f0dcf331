"""What checking says of a resource's properties. The caller turns paths into positions."""

from __future__ import annotations

from typing import NamedTuple

from hotplate.catalog.schema import PropertyPath


class Problem(NamedTuple):
    """A fault. As in a `Diagnostic`, only `value` may hold a computed value."""

    code: str
    path: PropertyPath  # as written; for a missing property, that of the map which lacks it
    message: str
    help: str = ""
    value: str | None = None
    at_key: bool = False  # the last key of the path is at fault, not its value


class Rename(NamedTuple):
    """One use of a retired property."""

    path: PropertyPath
    new_name: str | None  # None where no one property took its place
    certain: bool  # writing `new_name` in place of the key is all that it takes


def spell(path: PropertyPath) -> str:
    """`networks[0].port`"""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")
