"""The parts of one running operation, put together."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Self

from hotplate.check.policies import Ruleset
from hotplate.engine.reading.reader import StateReader
from hotplate.engine.runtime.cancellation import Cancellation
from hotplate.engine.runtime.fencing import FencedTransport
from hotplate.engine.runtime.guard import Guard
from hotplate.engine.runtime.handover import Handover
from hotplate.engine.runtime.host import DriverHost
from hotplate.engine.runtime.journal import Journal, Listener
from hotplate.engine.runtime.policies import ruleset_of
from hotplate.engine.runtime.reporter import Reporter
from hotplate.engine.runtime.writer import StateWriter
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.engine.signaling.guests import OperationGuests
from hotplate.engine.signaling.hooks import Hooks
from hotplate.engine.signaling.waits import WaitBoard
from hotplate.language.program import Program
from hotplate.plan.claims import Claims
from hotplate.plan.stack_state import StackState
from hotplate.state.options import PlanOptions
from hotplate.state.records import (
    Stack,
)
from hotplate.state.resources import ResourceState
from hotplate.store.store import Store


@dataclass(frozen=True, slots=True)
class OperationContext:
    """One root stack while this process holds its lease. Most functions take only one part."""

    options: PlanOptions
    state: StackState  # the resources, in memory
    writer: StateWriter  # adds, links and drops them
    journal: Journal  # makes those changes durable
    reporter: Reporter  # statuses, events and failures
    host: DriverHost  # what drivers see, with the stack's record and its templates
    fenced: FencedTransport  # the cloud, for as long as the lease lasts
    guard: Guard  # allows or refuses each destruction
    cancellation: Cancellation
    hooks: Hooks
    waits: WaitBoard
    claims: Claims
    ruleset: Ruleset  # the stack's own, and that of the engine's operator
    deleting: set[ResourceState] = field(default_factory=set)
    handover: Handover | None = None

    @classmethod
    def open(
        cls,
        reader: StateReader,
        fenced: FencedTransport,
        options: PlanOptions,
        program: Callable[[], Program],
        endpoint: SignalEndpoint,
        listener: Listener | None,
        operators: Ruleset,
    ) -> Self:
        """The context around a reader whose cloud is behind `fenced`."""
        state, cancellation = reader.state, fenced.cancellation
        journal = Journal(reader.store, fenced.lease, cancellation, listener)
        guests = partial(OperationGuests, endpoint=endpoint)
        host = DriverHost(reader, journal, cancellation, cache(program), guests, options)
        assert isinstance(host.guests, OperationGuests)
        return cls(
            options,
            state,
            StateWriter(reader.stack, state, journal),
            journal,
            host.reporter,
            host,
            fenced,
            Guard(host, options),
            cancellation,
            Hooks(host),
            host.guests.board,
            Claims(state),
            ruleset_of(reader.stack.settings, operators),
        )

    @property
    def stack(self) -> Stack:
        return self.host.stack

    @property
    def store(self) -> Store:
        return self.host.store

    @property
    def program(self) -> Program:
        return self.host.program
