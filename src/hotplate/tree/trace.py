"""Where a value came from: it decides what is masked, what is deleted first, and plans' causes."""

from __future__ import annotations

from collections.abc import Set
from enum import Enum
from typing import TypeAlias

from hotplate.address import Address
from hotplate.large_values import MANY


class Mark(Enum):
    SECRET = "made from a hidden parameter or a generated secret"
    GENERATED = "made from a secret that check cannot know, since it is yet to be generated"
    LIVE = "made from an attribute that is read anew in every operation"
    MISSING = "made from an attribute that has yet to be read from the cloud"


# An address is a resource whose id or attribute flowed in; text names a root parameter. In a plan
# or an operation, many addresses stand together as one source, which traces hand on uncopied.
Addresses: TypeAlias = frozenset[Address]
Source: TypeAlias = Address | Addresses | str | Mark
Trace: TypeAlias = frozenset[Source]

NOTHING: Trace = frozenset()
SECRET: Trace = frozenset({Mark.SECRET})


def condensed(sources: Set[Source]) -> Trace:
    """The trace of these sources, with its addresses as one if they are many."""
    if len(sources) >= MANY:
        addresses = frozenset(each for each in sources if isinstance(each, Address))
        if len(addresses) >= MANY:
            return frozenset([*(sources - addresses), addresses])
    return frozenset(sources)


def single_addresses(trace: Trace) -> list[Address]:
    return [each for each in trace if isinstance(each, Address)]


def address_sets(trace: Trace) -> list[Addresses]:
    return [each for each in trace if isinstance(each, frozenset)]


def addresses_in(trace: Trace) -> set[Address]:
    """All the resources that a value was made from."""
    return set(single_addresses(trace)).union(*address_sets(trace))


def addresses_among(trace: Trace, wanted: Set[Address]) -> list[Address]:
    """Those of the wanted resources that a value was made from, in order."""
    parts = (frozenset(single_addresses(trace)), *address_sets(trace))
    return sorted({address for part in parts for address in part & wanted})
