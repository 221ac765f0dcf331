"""AutoScalingGroup: members with generated names, of which the oldest leave first."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from hotplate.language.diagnostics import Span
from hotplate.language.types import NUMBER
from hotplate.language.values import Properties, Unknown, Value, has_unknown
from hotplate.tree.groups.answers import listed, mapped
from hotplate.tree.groups.kind import GroupKind, names_a_type
from hotplate.tree.groups.layout import EXACT, Layout, Memory, Resize, overridden
from hotplate.tree.node import Node, Resolved
from hotplate.tree.rolling import Pace, roll

if TYPE_CHECKING:
    from hotplate.tree.reader import Reader
    from hotplate.tree.scope import GroupScope


class AutoScalingGroup(GroupKind):
    properties_path = ("resource", "properties")
    uniform = True
    need_a_path: ClassVar[Sequence[str]] = ("outputs", "outputs_list")

    def typed(self, properties: Properties) -> bool:
        return names_a_type(properties.get("resource"))

    def member_type(self, properties: Properties, name: str) -> str:
        return str(properties["resource"]["type"])

    def member(self, properties: Properties, name: str) -> tuple[Value, Value]:
        definition = properties["resource"]
        return definition.get("properties") or {}, definition.get("metadata")

    def size(self, properties: Properties) -> int | Unknown:
        name = "desired_capacity" if "desired_capacity" in properties else "min_size"
        size: int | Unknown = properties[name]
        return size

    def basis(self, properties: Properties) -> Value:
        return properties.get("desired_capacity")

    def remembered(self, state: Mapping[str, Value]) -> Mapping[str, Value]:
        return state

    def layout(self, node: Node, resolved: Resolved, memory: Memory) -> Layout | None:
        properties = resolved.properties
        low, high = properties["min_size"], properties["max_size"]
        desired = properties.get("desired_capacity")
        if has_unknown([low, high, desired, properties["rolling_updates"]]):
            return None
        present = len(memory.state.get("members", ()))
        size, override = overridden(present if desired is None else desired, desired, memory)
        size = min(max(size, low), high)
        serials = itertools.count(memory.state.get("named", 0))
        # An adopted or moved group may have had these names before.
        taken = {*memory.members, *memory.state.get("members", ())}
        fresh = (name for n in serials if (name := _member_name(node, n)) not in taken)

        def arrange(members: Sequence[str], capacity: int) -> list[str]:
            kept = list(members[max(len(members) - capacity, 0) :])
            return kept + list(itertools.islice(fresh, capacity - len(kept)))

        leaving = {*(memory.resize or Resize(0)).remove}
        members = [name for name in memory.members if name not in leaving]
        pace, batches = Pace(**properties["rolling_updates"]), []
        if memory.state.get(EXACT):
            # A spare would take the place of a member that is to come back.
            members, pace = list(memory.state["members"]), pace._replace(min_in_service=0)
        if properties["rolling_updates"] and (outdated := memory.outdated().intersection(members)):
            target = min(size, len(members))
            batches = list(roll(members, outdated, target, pace, arrange, keeps_spares=True))
        names = arrange(batches[-1].alive if batches else members, size)
        state = {"members": names, "named": next(serials), "override": override}
        return Layout(state, batches, pace.pause_time)

    def adopted(
        self, properties: Properties, members: list[str], skipped: Sequence[str]
    ) -> dict[str, Value] | None:
        desired = properties.get("desired_capacity")
        scaled = desired not in (None, len(members))
        override = {"size": len(members), "basis": desired} if scaled else None
        return {"members": members, "named": 0, "override": override}

    def _pick(self, scope: GroupScope, members: list[Node], key: str) -> Node | None:
        return members[int(key)] if key.isdecimal() and int(key) < len(members) else None

    def _collective(
        self, reader: Reader, scope: GroupScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        match name:
            case "current_size":
                return Unknown(NUMBER) if scope.members is None else len(scope.members)
            case "refs" | "outputs_list":
                return listed(reader, scope, () if name == "refs" else path, span)
            case "refs_map" | "outputs":
                return mapped(reader, scope, () if name == "refs_map" else path, span)
        kind = scope.holder.target.kind
        assert kind is not None
        return reader.no_such("attribute", name, kind.attributes, span, kind.name)


def _member_name(node: Node, serial: int) -> str:
    """It looks as random as Heat's, yet the plan can foretell it."""
    from base64 import b32encode
    from hashlib import blake2s

    seed = f"{node.address}:{serial}".encode(errors="replace")
    return b32encode(blake2s(seed).digest())[:12].decode().lower()
