"""What every type of group answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.paths import follow
from hotplate.language.values import Properties, Unknown, Value
from hotplate.tree.groups.answers import listed, mapped, sampled
from hotplate.tree.groups.layout import Layout, Memory
from hotplate.tree.node import Node, Path, Resolved

if TYPE_CHECKING:
    from hotplate.tree.reader import Reader
    from hotplate.tree.scope import GroupScope


class GroupKind:
    properties_path: ClassVar[Path] = ()  # where the members' properties stand in the group's
    uniform: ClassVar[bool] = False  # a member follows from its name and `definition` alone
    need_a_path: ClassVar[Sequence[str]] = ()  # attributes that mean nothing by themselves

    def type_path(self, name: str) -> Path:
        return (*self.properties_path[:-1], "type")

    def member_type(self, properties: Properties, name: str) -> str:
        raise NotImplementedError

    def member_types(self, given: Properties) -> set[str]:
        """The members' types, as far as properties that are not yet checked name them."""
        value: Value = given
        *path, last = self.type_path("0")
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        named = [value.get(last)] if isinstance(value, dict) else value if last == 0 else None
        return (
            {each for each in named if isinstance(each, str)} if isinstance(named, list) else set()
        )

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

    def layout(self, node: Node, resolved: Resolved, memory: Memory) -> Layout | None:
        """The members to have, or None while that hangs on an unknown value."""
        raise NotImplementedError

    def adopted(
        self, properties: Properties, members: list[str], skipped: Sequence[str]
    ) -> dict[str, Value] | None:
        """The state of a group that Heat left with these members. None if a new one's will do."""
        return None

    def attribute(
        self, reader: Reader, scope: GroupScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        if name in self.need_a_path and not path:
            message = f"{name!r} of a group must be followed by the name of a member's attribute"
            return reader.fail(Diagnostic("unknown-attribute", message, span))
        if name.startswith("resource."):
            _, key, *rest = name.split(".", 2)
            if scope.members is None:
                if scope.bound is None or (key.isdecimal() and int(key[:20]) < scope.bound):
                    return Unknown(sampled(reader, scope, (*rest, *path), span))
            elif (member := self._pick(scope, scope.members, key)) is not None:
                return reader.ask(member, (*rest, *path), span)
            message = f"the group {scope.holder.name!r} has no member {key!r}"
            advice = "Members count from 0, and `resource.N.NAME` gives one's attribute."
            return reader.fail(Diagnostic("unknown-member", message, span, advice))
        return self._collective(reader, scope, name, path, span)

    def _pick(self, scope: GroupScope, members: list[Node], key: str) -> Node | None:
        return scope.nodes.get(key)

    def _collective(
        self, reader: Reader, scope: GroupScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        if name == "refs":
            return follow(listed(reader, scope, (), span), path, reader, span)
        if name == "attributes":
            return mapped(reader, scope, path, span)
        return listed(reader, scope, (name, *path), span)


def names_a_type(definition: Value) -> bool:
    return isinstance(definition, dict) and isinstance(definition.get("type"), str)
