"""What every type of group answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from hotplate.address import Address
from hotplate.language.paths import descend
from hotplate.language.values import Properties, Unknown, Value
from hotplate.tree.definition import Path, Resolved
from hotplate.tree.groups.layout import CurrentGroup, Layout


class Members(Protocol):
    """The members of one group, as one `get_attr` sees them.

    A question is an attribute's name and a path into it. The empty one asks for the reference.
    """

    @property
    def count(self) -> int | None:
        """How many there are, or None if that is not known yet."""

    @property
    def state(self) -> Mapping[str, Value]:
        """The `state` of the group's layout."""

    def listed(self, question: Sequence[Value]) -> Value:
        """Each member's answer, in the group's order."""

    def mapped(self, question: Sequence[Value]) -> Value:
        """Each member's answer, by its name."""

    def follow(self, value: Value, path: Sequence[Value]) -> Value:
        """The part of a value that a path leads to."""

    def no_such(self, name: str, known: Sequence[str] = ()) -> Unknown:
        """Report an attribute that the group lacks. It has those `known`, or else the catalog's."""


class GroupKind:
    """What sets one type of group apart: its members, and the meaning of its attributes."""

    properties_path: ClassVar[Path] = ()  # where the members' properties stand in the group's
    uniform: ClassVar[bool] = False  # a member follows from its name and `definition` alone
    need_a_path: ClassVar[Sequence[str]] = ()  # attributes that mean nothing by themselves
    by_position: ClassVar[bool] = False  # the N of `resource.N` is a position, and not a name

    def type_path(self, name: str) -> Path:
        return (*self.properties_path[:-1], "type")

    def member_type(self, properties: Properties, name: str) -> str:
        raise NotImplementedError

    def member_types(self, given: Properties) -> set[str]:
        """The members' types, as far as properties that are not yet checked name them."""
        *path, last = self.type_path("0")
        value = descend(given, path)
        if isinstance(value, dict):
            named = [value.get(last)]
        elif isinstance(value, list) and last == 0:  # a chain has a type for each member
            named = value
        else:
            named = []
        return {each for each in named if isinstance(each, str)}

    def member(self, properties: Properties, name: str) -> tuple[Value, Value]:
        """A member's properties and metadata."""
        raise NotImplementedError

    def definition(self, properties: Properties) -> Value:
        """What all members share. When it changes, they are outdated."""
        return properties.get(self.properties_path[0])

    def labelled(self, member: Properties, group_id: str | Unknown) -> Properties:
        """A member's properties, with whatever tells which group it is in."""
        return member

    def waits_for(self, properties: Properties, name: str) -> list[str]:
        return []

    def typed(self, properties: Properties) -> bool:
        """Whether it is known what types the members have."""
        return True

    def size(self, properties: Properties) -> int | Unknown:
        """The size that the template asks for."""
        raise NotImplementedError

    def basis(self, properties: Properties) -> Value:
        """The part of the properties whose change ends a size that was set from outside."""
        return None

    def remembered(self, state: Mapping[str, Value]) -> Mapping[str, Value] | None:
        """The part of a layout's state that no template gives. None if the kind has none."""
        return None

    def layout(self, address: Address, resolved: Resolved, current: CurrentGroup) -> Layout | None:
        """The members to have, or None while that depends on an unknown value."""
        raise NotImplementedError

    def adopted(
        self, properties: Properties, members: list[str], skipped: Sequence[str]
    ) -> dict[str, Value] | None:
        """The state of a group that Heat left with these members. None if a new one's will do."""
        return None

    def attribute(self, members: Members, name: str, path: Sequence[Value]) -> Value:
        """An attribute of the group as a whole. The reader answers `resource.N` itself."""
        if name == "refs":
            return members.follow(members.listed(()), path)
        if name == "attributes":
            return members.mapped(path)
        return members.listed((name, *path))


def names_a_type(definition: Value) -> bool:
    return isinstance(definition, dict) and isinstance(definition.get("type"), str)
