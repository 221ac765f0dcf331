"""A plan, as data. It holds no secret."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from hotplate.address import Address
from hotplate.cloud.features import Feature
from hotplate.drivers.base import Casualty, Loss
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.values import Properties, Value
from hotplate.plan.diff import Step, StepKind
from hotplate.state.options import PlanOptions
from hotplate.state.records import Snapshot
from hotplate.tree.definition import Resolved
from hotplate.tree.expanded import Expanded
from hotplate.tree.overrides import Override

SAFEGUARDS = ("deletion_policy", "restricted_actions")  # shown as differences, like properties


class Difference(NamedTuple):
    """One property. Null stands for absent, `MASK` for a secret, and `new` may hold `Unknown`."""

    name: str
    old: Value
    new: Value
    forces: bool = False  # it causes the replacement or the rebuild
    parameters: Sequence[str] = ()  # the changed root parameters that it is made from
    resources: Sequence[Address] = ()  # the changing resources that it is made from
    upstream: Sequence[str] = ()  # why another stack changes one of those parameters


class PlannedOutput(NamedTuple):
    """An output as it will be, for a stack that reads it. The last three are as in `Difference`."""

    value: Value  # it may hold `Unknown`, and it is not masked
    secret: bool
    error: str
    parameters: Sequence[str]
    resources: Sequence[Address]
    upstream: Sequence[str] = ()


class Change(NamedTuple):
    """What happens at one address."""

    address: Address
    type: str
    action: StepKind
    certain: bool = True
    differences: Sequence[Difference] = ()
    reason: str = ""  # a cause that no property shows
    rebuilds: bool = False
    loss: Loss | None = None
    retained: bool = False  # the object leaves the stack and stays in the cloud
    nests: bool = False
    canonical_type: str = ""
    after: Sequence[str] = ()  # the siblings that a new resource waits for
    serial: int | None = None  # of the row that it deletes, replaces or rebuilds
    casualties: Sequence[Casualty] = ()  # what the cloud takes along
    backed_up: bool = False  # its contents are saved first, under deletion_policy Snapshot
    restored: bool = False  # it gets a snapshot's contents
    protected: bool = False  # so the operation fails if it comes to that
    from_fallback: bool = False  # it follows from a parameter that was not given again
    adopts: str | None = None  # the id of the existing object that it takes over
    allowed: bool = False  # the project's file allows the loss of this very object

    @property
    def loses_data(self) -> bool:
        return self.loss is not None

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


class Obstacle(NamedTuple):
    """Why an operation is sure to fail, where no line of a template says so."""

    message: str
    advice: str = ""


class Declared(NamedTuple):
    """What a project's declarations change about a stack, beside its moves and adoptions."""

    protects: Sequence[str] = ()  # patterns
    ignores: Sequence[tuple[str, str]] = ()  # each a pattern and a property, from now on
    heeds: Sequence[tuple[str, str]] = ()  # those that are no longer ignored
    doubts: Sequence[str] = ()  # of entries that seem to be misspelt


class Plan(NamedTuple):
    """All that an operation is expected to do."""

    changes: Sequence[Change] = ()
    faults: Sequence[Diagnostic] = ()  # with any of these the operation must not start
    warnings: Sequence[Diagnostic] = ()  # of what will make it fail once it has started
    obstacles: Sequence[Obstacle] = ()
    snapshots: Sequence[Snapshot] = ()  # that it deletes
    skipped: Sequence[
        Address
    ] = ()  # whose work on being deleted may be left out, for lack of the key
    # For each group that it lays out, the size that stands in for the template's, if one does.
    overrides: Mapping[Address, Override | None] = {}
    declared: Declared = Declared()
    looked_for_drift: bool = False
    restated: Sequence[str] = ()  # the parameters and outputs that change, as in "output url"
    unrepaired: Sequence[str] = ()  # the drift that a repair has to leave, each with the reason
    # The rest is for the engine, and never shown.
    destroys: frozenset[int] = frozenset()  # rows certainly or possibly deleted or rebuilt
    leaving: frozenset[int] = frozenset()  # those that are certain to be deleted
    retained: frozenset[int] = frozenset()  # those whose objects stay in the cloud
    policies: Mapping[int, str] = {}  # of those that go under a safer one than their own
    claimed: Set[tuple[Value, ...]] = frozenset()  # what new and updated objects conflict with
    replace: Mapping[str, int] = {}  # what was asked for, and what is in its way
    also_after: Mapping[str, Sequence[str]] = {}
    named: Sequence[Named] = ()
    features: Mapping[Feature, Span] = {}  # that the cloud must have, and a place that needs each
    own_names: frozenset[str] = frozenset()  # of the objects that it, or a stack before it, makes
    outputs: Mapping[str, PlannedOutput] = {}  # those that other stacks read
    stranded: Sequence[Obstacle] = ()  # the obstacles that come from those stacks
    resources: Sequence[Expanded] = ()  # all of the tree, if the goal was `exhaustive`
    wanted: Mapping[Address, Properties] = {}  # of each cloud object that is made or updated
    transports: Mapping[str, Span] = {}  # by which new guests are to call, and a place of each
    served_secret: Span | None = None  # a place that gives a secret to a guest which polls for it
    steps: Mapping[Address, tuple[Step, Resolved]] = {}  # each create and update, but of scopes
    unforeseen: Sequence[Address] = ()  # what happens at or below these cannot be told yet
    rolling: Sequence[Address] = ()  # groups that make members in batches, with spares among them
    steady: Sequence[str] = ()
    yielding: Sequence[int] = ()
    revisit: Sequence[tuple[int, str]] = ()
    turns: Sequence[str] = ()
    dropped: Sequence[int] = ()

    def completing(self, options: PlanOptions) -> PlanOptions:
        """The options, with what this plan has worked out for the walk."""
        return options.evolve(
            planned=True,
            replace=self.replace,
            also_after=self.also_after,
            steady=self.steady,
            yielding=self.yielding,
            revisit=self.revisit,
            turns=self.turns,
            dropped=self.dropped,
            leaving=sorted(self.leaving),
            policies=sorted(self.policies.items()),
        )
