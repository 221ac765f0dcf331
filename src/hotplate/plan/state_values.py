"""The tree as the rows record it. Scopes open only when an expression looks into them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Final

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.language.paths import step
from hotplate.language.program import Program
from hotplate.language.template import bind_parameters
from hotplate.language.types import STRING, list_of
from hotplate.language.values import Unknown, Value
from hotplate.large_values import once_if_large
from hotplate.masking import MASK, Masker, leaves
from hotplate.plan.stack_state import ECHOES_SECRET, StackState, driver_of
from hotplate.state.resources import ROOT_SERIAL, UNDEFINED, Contents, ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.expand import open_group, open_nested
from hotplate.tree.masked import masked_properties
from hotplate.tree.scope import Identity, Node, Scope
from hotplate.tree.trace import SECRET, Mark, Source

_ABSENT: Final = object()


class Stale(Enum):
    """Which of the known attributes must be read from the cloud again."""

    NONE = auto()
    CHANGEABLE = auto()  # all but those that no update can change
    ALL = auto()

    def covers(self, row: ResourceState, name: str) -> bool:
        if self is not Stale.CHANGEABLE:
            return self is Stale.ALL
        kind = resource_type(row.canonical_type)
        return kind is None or name not in driver_of(row).stable_attributes(kind.properties.keys())


class AttributeCache:
    """What has been read from the cloud in this operation, and what has yet to be.

    Evaluation never waits. It notes what it lacks and goes on with `Unknown`; its caller then
    reads all of that at once, and evaluates again.
    """

    def __init__(self) -> None:
        self.values: dict[ResourceState, dict[str, Value]] = {}
        self.errors: dict[ResourceState, str] = {}
        self.wanted: dict[ResourceState, set[str]] = {}
        self.zones: Value = None
        self.zones_wanted = False

    def __bool__(self) -> bool:
        return bool(self.wanted) or self.zones_wanted

    def forget(self, row: ResourceState) -> None:
        self.values.pop(row, None)
        self.errors.pop(row, None)

    def expire(self, stale: Stale) -> None:
        """Forget what may have changed, so that it is read again."""
        if stale is not Stale.NONE:
            self.errors, self.wanted, self.zones, self.zones_wanted = {}, {}, None, False
            for row, values in self.values.items():
                self.values[row] = {n: v for n, v in values.items() if not stale.covers(row, n)}


class StateValues:
    """Facts for properties. An attribute keeps the value that it first fed to one."""

    def __init__(self, state: StackState, cache: AttributeCache) -> None:
        self.state = state
        self.cache = cache
        self.chosen: dict[Node, ResourceState] = {}
        self.sources: dict[Address, ResourceState] = {}  # the rows behind the addresses in traces
        self.touched: set[ResourceState] = (
            set()
        )  # their contents have changed, and are not saved yet

    def parent_of(self, scope: Scope) -> int | None:
        if scope.owner is None:
            return ROOT_SERIAL
        row = self.row_of(scope.owner)
        return None if row is None else row.serial

    def row_of(self, node: Node) -> ResourceState | None:
        row = self.chosen.get(node) or self.state.current(self.parent_of(node.scope), node.name)
        if row is None or row.physical_id is None:
            return None
        fits = row.canonical_type == node.target.canonical_type or (
            row.canonical_type == UNDEFINED and node.target.nests
        )
        return row if fits else None

    def reference(self, node: Node, trace: set[Source]) -> Value:
        if (row := self.row_of(node)) is None:
            return node.name
        if not row.nests:
            self._note(row, trace)
        if (
            row.contents.reference in (None, row.physical_id)
            and not row.nests
            and row.masked_id == MASK
        ):
            trace.add(Mark.SECRET)
        if (reference := row.contents.reference) is None:
            return row.physical_id
        if driver_of(row).secret_attributes and reference != row.physical_id:
            trace.add(Mark.SECRET)
        return reference

    def attribute(self, node: Node, name: str, path: Sequence[Value], trace: set[Source]) -> Value:
        kind = node.target.kind
        if kind is None or kind.accepts_anything or (row := self.row_of(node)) is None:
            return None
        self._note(row, trace)
        contents, driver = row.contents, driver_of(row)
        if name in driver.secret_attributes or (not driver.outside_effect and self._is_secret(row)):
            trace.add(Mark.SECRET)
        attribute = kind.attributes.get(name)
        if driver.outside_effect:
            live = attribute is not None and attribute.live
            if live:
                trace.add(Mark.LIVE)
            value = self._of_cloud_object(row, name, live=live)
        elif (value := contents.attributes.get(name, _ABSENT)) is _ABSENT:
            value = self._fresh(row, name)
            if value is _ABSENT:
                value = driver.predict(contents.properties).get(name, _ABSENT)
        if value is not _ABSENT:
            has_secrets = contents.secret or contents.secret_id
            if has_secrets and repeats(_part_at(value, path), secrets_in(row)):
                trace.add(Mark.SECRET)
            return value
        trace.add(Mark.MISSING)
        if row not in self.cache.errors:
            self.cache.wanted.setdefault(row, set()).add(name)
        return Unknown() if attribute is None else Unknown(attribute.type)

    def _is_secret(self, row: ResourceState) -> bool:
        """Whether the attributes of a resource that is only in the store may hold a secret."""
        behind = (self.state.rows.get(serial) for serial in row.requires.own)
        echoes = any(each and ECHOES_SECRET in each.driver_data for each in (row, *behind))
        echoes |= any(not each.isdisjoint(self.state.echoing) for each in row.requires.shared)
        return echoes or bool(row.contents.secret and row.contents.secret_parts())

    def _note(self, row: ResourceState, trace: set[Source]) -> None:
        trace.add(row.address)
        self.sources[row.address] = row

    def _fresh(self, row: ResourceState, name: str) -> Value:
        return self.cache.values.get(row, {}).get(name, _ABSENT)

    def _of_cloud_object(self, row: ResourceState, name: str, *, live: bool) -> Value:
        pinned = row.contents.attributes
        if not live and name in pinned:
            return pinned[name]
        if (value := self._fresh(row, name)) is not _ABSENT and not live:
            self._pin(row, name, value)
        return value

    def _latest(self, row: ResourceState, name: str, stale: Stale) -> Value:
        """An attribute as an output has it: the latest that was seen, unless that is stale."""
        if (value := self._fresh(row, name)) is not _ABSENT or stale.covers(row, name):
            return value
        return _last_seen(row, name)

    def _pin(self, row: ResourceState, name: str, value: Value) -> None:
        row.contents.attributes[name] = value
        self.touched.add(row)

    def scope_of(self, node: Node) -> Scope | Unknown | None:
        if node.child is None and (row := self.row_of(node)) is not None:
            contents = row.contents
            if node.resolved is None:
                node.resolved = recalled(row)
            if node.target.group is None:
                open_nested(node, identity_of(row))
            elif state := contents.private.get("state"):
                open_group(node, identity_of(row), state, state["members"])
        return node.child

    def availability_zones(self, trace: set[Source]) -> Value:
        if self.cache.zones is None:
            self.cache.zones_wanted = True
            trace.add(Mark.MISSING)
            return Unknown(list_of(STRING))
        return self.cache.zones


class LiveValues(StateValues):
    """Facts for outputs: the latest that was seen, unless it is stale."""

    def __init__(self, state: StackState, cache: AttributeCache, stale: Stale = Stale.NONE) -> None:
        super().__init__(state, cache)
        self._stale = stale

    def _of_cloud_object(self, row: ResourceState, name: str, *, live: bool) -> Value:
        value = self._latest(row, name, self._stale)
        if value is not _ABSENT and value != _last_seen(row, name):
            row.contents.observed[name] = value
            self.touched.add(row)
        return value


def _last_seen(row: ResourceState, name: str) -> Value:
    return row.contents.observed.get(name, row.contents.attributes.get(name, _ABSENT))


def root_parameters(program: Program) -> Mapping[str, Value]:
    """The values of the root template's parameters, in a revision that was accepted."""
    environment = program.environment
    return bind_parameters(program.root, environment.parameters, environment.parameter_defaults)[0]


def contents_for(node: Node) -> Contents:
    """What a row stores of a resolved node."""
    want = node.resolved
    assert want is not None
    contents = Contents(want.properties, want.metadata, want.update_policy, want.secret_names)
    is_secret = Mark.SECRET in want.other_trace
    contents.masked = masked_properties(node)
    contents.public_metadata = bool(want.metadata) and not is_secret
    contents.secret_id = want.external_id is not None and is_secret
    return contents


def secrets_in(row: ResourceState) -> list[Value]:
    return [*row.contents.secret_parts(), *([row.physical_id] if row.contents.secret_id else ())]


def _part_at(value: Value, path: Sequence[Value]) -> Value:
    """What a path leads to. It stops at text, since one character of a secret is secret."""
    for key in path:
        if not isinstance(value, dict | list):
            break
        value = step(value, key)
    return value


def repeats(attribute: Value, secrets: Iterable[Value]) -> bool:
    """Whether a cloud's account of an object holds a secret that the object was given.

    A server's address is not secret for the password in its user data, but its metadata may be.
    """
    return any(_repeats(attribute, secret) for secret in secrets)


@once_if_large
def _repeats(attribute: Value, secret: Value) -> bool:
    masker, lowered = _signs_of(secret)
    # Services change the case of some names, and a short secret may be part of a word.
    if any(each in text for text in map(str.lower, leaves(attribute)) for each in lowered):
        return True
    return any(map(masker.finds, leaves(attribute)))


@once_if_large
def _signs_of(secret: Value) -> tuple[Masker, list[str]]:
    """A masker for the texts in a secret, and those texts in lower case."""
    given = [text.strip() for text in leaves(secret) if text.strip()]
    return Masker(given), [each.lower() for each in given]


def identity_of(row: ResourceState) -> Identity:
    return Identity(row.physical_id or row.idempotency_key, row.name)


def recalled(row: ResourceState) -> Resolved:
    contents = row.contents
    traces: Mapping[tuple[Value, ...], frozenset[Source]] = {
        (name,): SECRET for name in contents.secret
    }
    return Resolved(
        contents.properties, traces, contents.metadata, contents.update_policy, row.policy
    )
