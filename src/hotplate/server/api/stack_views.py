"""A stack as the API addresses it: a root stack, or a row of one that holds a scope."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from hotplate import timestamps
from hotplate.address import ROOT, Address
from hotplate.app import StackSecrets, StateReader, recorded_root
from hotplate.errors import NotFoundError
from hotplate.language.program import Program
from hotplate.plan.stack_state import StackState
from hotplate.plan.state_values import LiveValues, Stale
from hotplate.server.api.call import Call, Json
from hotplate.server.api.errors import ApiError, forbidden, not_found, not_supported
from hotplate.state.records import Stack
from hotplate.state.resources import ROOT_SERIAL, ResourceState
from hotplate.store import resources
from hotplate.store.guest_keys import find_key, note_call
from hotplate.store.listing import live_stacks, nested_stack_named, nested_stack_with_id
from hotplate.tree.scope import Scope

T = TypeVar("T")


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else timestamps.timestamp(seconds)


def link(href: str, rel: str = "self") -> Json:
    return {"href": href, "rel": rel}


@dataclass
class StackView:
    """A stack within one request. `holder` is the resource that holds it, if it is nested."""

    call: Call
    root: Stack
    holder: ResourceState | None = None

    @property
    def id(self) -> str:
        return self.root.id if self.holder is None else str(self.holder.physical_id)

    @property
    def name(self) -> str:
        return (self.holder or self.root).name

    @property
    def address(self) -> Address:
        return ROOT if self.holder is None else self.holder.address

    @property
    def serial(self) -> int:
        return ROOT_SERIAL if self.holder is None else self.holder.serial

    @cached_property
    def url(self) -> str:
        project_id = self.call["project_id"] if self.call.is_guest else self.root.project_id
        return self.call.url(project_id, "stacks", self.name, self.id)

    def nested(self, holder: ResourceState) -> StackView:
        return StackView(self.call, self.root, holder)

    @cached_property
    def program(self) -> Program:
        bundle = self.call.store.bundle(self.root.id, self.root.revision)
        return Program(bundle, self.call.service.engine.limits)

    @cached_property
    def parent_id(self) -> str | None:
        if self.holder is None:
            return None
        above = self.call.store.row(self.root.id, self.holder.parent)
        return above.physical_id if above else self.root.id

    def children(self) -> list[ResourceState]:
        return resources.children(self.call.store, self.root.id, self.serial)

    def resource(self, name: str) -> ResourceState:
        address = self.address.child(name)
        for row in resources.children(self.call.store, self.root.id, self.serial, address):
            return row
        message = f"The Resource ({name}) could not be found in Stack {self.name}."
        raise ApiError(404, "ResourceNotFound", message)


class RecordedTree:
    """The recorded tree of resources, with only the part at and around one address loaded.

    With `anew`, attributes are read from the cloud even where the rows have them.
    """

    def __init__(self, view: StackView, address: Address, *, anew: bool = False) -> None:
        call, root = view.call, view.root
        rows = resources.lineage(call.store, root.id, address, and_below=True)
        cloud = call.service.engine.cloud(call.service.transport(call.caller, root))
        self.reader = StateReader(
            call.store, root, StackState(rows, call.store.vault.key.digest), cloud
        )
        stale = Stale.ALL if anew else Stale.NONE
        self._values = LiveValues(self.reader.state, self.reader.cache, stale)
        self._root = recorded_root(self.reader, view.program, self._values)

    @cached_property
    def secrets(self) -> StackSecrets:
        """Those of the whole tree, so this alone reads every row."""
        return StackSecrets(self.reader.store.rows(self.reader.stack.id))

    def scope(self, address: Sequence[str]) -> Scope | None:
        """The scope at an address, or None if the stack's latest revision no longer has it."""
        scope: object = self._root
        for name in address:
            node = scope.nodes.get(name) if isinstance(scope, Scope) else None
            scope = node and self._values.scope_of(node)
        return scope if isinstance(scope, Scope) else None

    def evaluate(self, function: Callable[[], T]) -> T:
        """What a function gives, once the attributes that it asks for have been read."""
        return asyncio.run(self.reader.evaluate(function))


def find_stack(call: Call, name_or_id: str) -> StackView:
    """The stack with this id or name. As in Heat, an id finds a deleted stack too."""
    if len(name_or_id) == 36 and (view := _by_id(call, name_or_id)):
        return view
    if stack := _by_name(call, name_or_id):
        return StackView(call, stack)
    if nested := nested_stack_named(call.store, call.project, name_or_id):
        return StackView(call, *nested)
    raise not_found("Stack", name_or_id)


def addressed(call: Call, *, deleted: bool = False) -> StackView:
    """The stack that the path names."""
    view = _by_id(call, call["stack_id"])
    if view is None or view.name != call["stack_name"] or (view.root.deleted_at and not deleted):
        raise not_found("Stack", call["stack_name"])
    return view


def addressed_root(call: Call) -> StackView:
    if (view := addressed(call)).holder is not None:
        error = not_supported("This operation on a nested stack")
        raise ApiError(
            error.status, error.kind, f"{error.message} Ask it of the stack {view.root.name}."
        )
    return view


def guests_own(call: Call) -> tuple[StackView, ResourceState]:
    """The one resource that a stack-domain user stands for, and the stack that holds it."""
    if (key := find_key(call.store, call.caller.user_id)) is None or key.secret:
        raise forbidden()
    root = call.store.stack(key.stack_id)
    if (row := call.store.row(root.id, key.serial)) is None:
        raise forbidden()
    note_call(call.store, key)
    return StackView(call, root, call.store.row(root.id, row.parent)), row


def _by_id(call: Call, stack_id: str) -> StackView | None:
    try:
        stack = call.store.stack(stack_id)
    except NotFoundError:
        nested = nested_stack_with_id(call.store, call.project, stack_id)
        return StackView(call, *nested) if nested else None
    return StackView(call, stack) if call.project in (None, stack.project_id) else None


def _by_name(call: Call, name: str) -> Stack | None:
    """The root stack of this name. For an administrator, their own project's comes first."""
    named = live_stacks(call.store, call.project, name)
    own = [each for each in named if each.project_id == call["project_id"]]
    if not own and len(named) > 1:
        message = f"Several projects have a stack {name}. Give its id."
        raise ApiError(400, "PhysicalResourceNameAmbiguity", message)
    return next(iter(own or named), None)
