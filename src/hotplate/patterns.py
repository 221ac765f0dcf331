"""The patterns of `--allow-data-loss`, `protect` and `unprotect`.

A pattern is an address in which `*` stands for any one name, and it covers all that is below it.
`snapshot:NAME` is a snapshot, by its name or its id.
"""

from __future__ import annotations

from hotplate.address import Address
from hotplate.errors import UsageError

EVERYTHING = "*"
SNAPSHOT_PREFIX = "snapshot:"


def parse_pattern(text: str) -> str:
    """The pattern in its one spelling."""
    pattern = text if text.startswith(SNAPSHOT_PREFIX) else str(Address.parse(text))
    # An unset shell variable must not stand for the whole stack.
    if pattern in ("", SNAPSHOT_PREFIX) or not pattern.isprintable():
        raise UsageError(
            f"{text!r} is not a pattern",
            "Give an address such as db/data or 'web/*/disk', snapshot:NAME, or '*' for all.",
        )
    return pattern


def covers(pattern: str, address: Address) -> bool:
    names = pattern.split("/")
    pairs = zip(names, address, strict=False)
    return len(names) <= len(address) and all(name in ("*", actual) for name, actual in pairs)


def covers_snapshot(pattern: str, id: str, name: str | None) -> bool:
    labels = (f"{SNAPSHOT_PREFIX}{label}" for label in ("*", id, name) if label)
    return pattern == EVERYTHING or pattern in labels


def overlap(one: str, other: str) -> bool:
    """Whether there can be something that both patterns cover."""
    if one.startswith(SNAPSHOT_PREFIX) or other.startswith(SNAPSHOT_PREFIX):
        return includes(one, other) or includes(other, one)
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    return all("*" in pair or pair[0] == pair[1] for pair in pairs)


def includes(wider: str, other: str) -> bool:
    """Whether the first pattern covers all that the second one does."""
    if other.startswith(SNAPSHOT_PREFIX):
        return covers_snapshot(wider, other.removeprefix(SNAPSHOT_PREFIX), None)
    return covers(wider, Address.parse(other))
