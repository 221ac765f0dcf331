"""A plan, as data. It holds no secret."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.values import Properties, Value
from hotplate.plan.decide import Action

MASK = "******"


class Difference(NamedTuple):
    """One property. Null stands for absent, `MASK` for a secret, and `new` may hold `Unknown`."""

    name: str
    old: Value
    new: Value
    forces: bool = False  # it causes the replacement or the rebuild
    parameters: Sequence[str] = ()  # the changed root parameters that it is made from
    resources: Sequence[Address] = ()  # the changing resources that it is made from


class Change(NamedTuple):
    address: Address
    type: str
    action: Action
    certain: bool = True
    differences: Sequence[Difference] = ()
    reason: str = ""  # a cause that no property shows
    rebuilds: bool = False
    loses_data: bool = False
    retained: bool = False  # the object leaves the stack and stays in the cloud
    nests: bool = False
    role: str = ""
    after: Sequence[str] = ()  # the siblings that a new resource waits for

    @property
    def because(self) -> list[str]:
        forcing = [each.name for each in self.differences if each.forces]
        return [] if self.action == "create" else forcing or [d.name for d in self.differences]


class Named(NamedTuple):
    """A cloud object that a property names, and that must exist beforehand."""

    kind: str
    name: str
    span: Span
    secret: bool


class Plan(NamedTuple):
    changes: Sequence[Change] = ()
    faults: Sequence[Diagnostic] = ()  # with any of these the operation must not start
    warnings: Sequence[Diagnostic] = ()  # of what will make it fail once it has started
    # The rest is for the engine, and never shown.
    destroys: frozenset[int] = frozenset()  # rows certainly or possibly deleted or rebuilt
    leaving: frozenset[int] = frozenset()  # those that are certain to be deleted
    replace: Mapping[str, int] = {}  # what was asked for, and what is in its way
    also_after: Mapping[str, Sequence[str]] = {}
    named: Sequence[Named] = ()
    wanted: Mapping[Address, Properties] = {}  # of each cloud object that is made or updated
    transports: Mapping[str, Span] = {}  # by which new guests are to call, and a place of each
