"""The scaling groups: members with generated names, of which the oldest leave first."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import ClassVar

from hotplate.address import Address
from hotplate.language.types import NUMBER, STRING
from hotplate.language.values import Properties, Unknown, Value, has_unknown
from hotplate.tree.definition import Resolved
from hotplate.tree.groups.kind import GroupKind, Members, names_a_type
from hotplate.tree.groups.layout import EXACT, CurrentGroup, Layout, Pace, overridden, roll


class AutoScalingGroup(GroupKind):
    properties_path = ("resource", "properties")
    uniform = True
    by_position = True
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

    def layout(self, address: Address, resolved: Resolved, current: CurrentGroup) -> Layout | None:
        properties = resolved.properties
        low, high = properties["min_size"], properties["max_size"]
        desired = properties.get("desired_capacity")
        if has_unknown([low, high, desired, properties["rolling_updates"]]):
            return None
        present = len(current.state.get("members", ()))
        size, override = overridden(present if desired is None else desired, desired, current)
        size = min(max(size, low), high)
        serials = itertools.count(current.state.get("named", 0))
        # An adopted or moved group may have had these names before.
        taken = {*current.members, *current.state.get("members", ())}
        fresh = (name for n in serials if (name := _member_name(address, n)) not in taken)

        def arrange(members: Sequence[str], capacity: int) -> list[str]:
            kept = list(members[max(len(members) - capacity, 0) :])
            return kept + list(itertools.islice(fresh, capacity - len(kept)))

        leaving = set(current.resize.remove if current.resize else ())
        members = [name for name in current.members if name not in leaving]
        pace, batches = Pace(**properties["rolling_updates"]), []
        if current.state.get(EXACT):
            # A spare would take the place of a member that is to come back.
            members, pace = list(current.state["members"]), pace._replace(min_in_service=0)
        if properties["rolling_updates"] and (outdated := current.outdated().intersection(members)):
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

    def attribute(self, members: Members, name: str, path: Sequence[Value]) -> Value:
        match name:
            case "current_size":
                return Unknown(NUMBER) if members.count is None else members.count
            case "refs" | "outputs_list":
                return members.listed(() if name == "refs" else path)
            case "refs_map" | "outputs":
                return members.mapped(() if name == "refs_map" else path)
        return members.no_such(name)


class InstanceGroup(AutoScalingGroup):
    """A scaling group of instances. `resolve` gives it the properties of the type above."""

    def __init__(self, *own_tags: str) -> None:
        self._own_tags = own_tags

    def labelled(self, member: Properties, group_id: str | Unknown) -> Properties:
        if not isinstance(tags := member["Tags"], list):
            return member
        metered = any(
            isinstance(t, dict) and str(t.get("Key")).startswith("metering.") for t in tags
        )
        keys = self._own_tags if metered else ("metering.groupname", *self._own_tags)
        return member | {"Tags": [*tags, *({"Key": key, "Value": group_id} for key in keys)]}

    def layout(self, address: Address, resolved: Resolved, current: CurrentGroup) -> Layout | None:
        layout = super().layout(address, resolved, current)
        if layout is None or resolved.properties["rolling_updates"]:
            return layout
        # With no update policy, a new launch configuration is only for members yet to come.
        return Layout(layout.state, spared=current.outdated().intersection(layout.names))

    def attribute(self, members: Members, name: str, path: Sequence[Value]) -> Value:
        if name == "show":
            return None
        if name != "InstanceList":
            return members.no_such(name, ["InstanceList"])
        addresses = members.listed(("PublicIp",))
        if has_unknown(addresses):
            return Unknown(STRING)
        return ",".join(str(each or "0.0.0.0") for each in addresses) or None


def _member_name(address: Address, serial: int) -> str:
    """A new member's name. It looks as random as Heat's, yet the plan can foretell it."""
    from base64 import b32encode
    from hashlib import blake2s

    seed = f"{address}:{serial}".encode(errors="replace")
    return b32encode(blake2s(seed).digest())[:12].decode().lower()
