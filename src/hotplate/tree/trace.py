"""Where a value came from: it decides what is masked, what is deleted first, and plans' causes."""

from __future__ import annotations

from enum import Enum
from typing import TypeAlias

from hotplate.address import Address


class Mark(Enum):
    SECRET = "made from a hidden parameter or a generated secret"
    GENERATED = "made from a secret that check cannot know, since it is yet to be generated"
    LIVE = "made from an attribute that is read anew in every operation"
    MISSING = "made from an attribute that has yet to be read from the cloud"


# An address is a resource whose id or attribute flowed in; text names a root parameter.
Source: TypeAlias = Address | str | Mark
Trace: TypeAlias = frozenset[Source]

NOTHING: Trace = frozenset()
SECRET: Trace = frozenset({Mark.SECRET})
