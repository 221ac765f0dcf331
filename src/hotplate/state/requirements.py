"""The rows that must outlive a row, and how those are stored."""

from __future__ import annotations

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

from hotplate.large_values import MANY

Serials = frozenset[int]

_PACKED = "+"  # starts a word that stands for a large set
_MOST_REMEMBERED = 64


@dataclass(frozen=True, slots=True)
class Requirements:
    """A set of serials, in parts.

    Each member of one large group may require every member of another. Those serials are one large
    set, of which all the rows hold the same copy.
    """

    own: Serials = frozenset()
    shared: frozenset[Serials] = frozenset()

    @classmethod
    def of(cls, serials: Iterable[int]) -> Requirements:
        distinct = frozenset(serials)
        if len(distinct) < MANY:
            return cls(distinct)
        return cls(shared=frozenset([_interned(distinct)]))

    @classmethod
    def union(cls, several: Iterable[Requirements]) -> Requirements:
        own: set[int] = set()
        shared: set[Serials] = set()
        for each in several:
            own |= each.own
            shared |= each.shared
        return cls(frozenset(own), frozenset(shared))

    def __contains__(self, serial: int) -> bool:
        return serial in self.own or any(serial in each for each in self.shared)

    def __iter__(self) -> Iterator[int]:
        return iter(self.own.union(*self.shared))

    def __len__(self) -> int:
        return len(self.own.union(*self.shared))

    def __bool__(self) -> bool:
        return bool(self.own or self.shared)

    def __or__(self, other: Requirements) -> Requirements:
        if not (self and other):
            return self or other
        return Requirements.union([self, other])

    def __sub__(self, serials: Set[int]) -> Requirements:
        left = (_without(each, frozenset(serials)) for each in self.shared)
        return Requirements(self.own.difference(serials), frozenset(filter(None, left)))

    def dump(self) -> str:
        """A word for each serial of its own, and one for each large set."""
        return " ".join([*map(str, self.own), *map(_packed, self.shared)])

    @classmethod
    def load(cls, stored: str) -> Requirements:
        words = stored.split()
        if _PACKED not in stored:
            return cls(frozenset(map(int, words))) if len(words) < MANY else _written_out(stored)
        own = frozenset(int(word) for word in words if not word.startswith(_PACKED))
        return cls(own, frozenset(_unpacked(word) for word in words if word.startswith(_PACKED)))


@lru_cache(_MOST_REMEMBERED)
def _interned(serials: Serials) -> Serials:
    return serials


@lru_cache(_MOST_REMEMBERED)
def _written_out(stored: str) -> Requirements:
    """Format 0002 has a word for each serial, however many there are."""
    return Requirements.of(map(int, stored.split()))


@lru_cache(_MOST_REMEMBERED)
def _without(serials: Serials, gone: Serials) -> Serials:
    return serials if serials.isdisjoint(gone) else serials - gone


@lru_cache(_MOST_REMEMBERED)
def _packed(serials: Serials) -> str:
    """The steps from each serial to the next, compressed. In a group they repeat."""
    steps = " ".join(str(high - low) for low, high in pairwise([0, *sorted(serials)]))
    return _PACKED + b64encode(zlib.compress(steps.encode())).decode()


@lru_cache(_MOST_REMEMBERED)
def _unpacked(word: str) -> Serials:
    steps = zlib.decompress(b64decode(word.removeprefix(_PACKED))).split()
    return _interned(frozenset(accumulate(map(int, steps))))
