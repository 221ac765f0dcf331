"""The types that hold a scope of members: which members, and what their attributes mean."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import nullcontext
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.paths import follow
from hotplate.language.types import NUMBER, STRING, Type, join_all, list_of, map_of, type_of
from hotplate.language.values import Properties, Unknown, Value, has_unknown
from hotplate.tree.node import Node, Path, Resolved
from hotplate.tree.rolling import Batch, Pace, roll

if TYPE_CHECKING:
    from hotplate.tree.reader import Reader
    from hotplate.tree.scope import GroupScope


class Resize(NamedTuple):
    """A size asked for from outside the template, and members that must be among those to go."""

    size: int
    remove: Sequence[str] = ()


class Memory(Protocol):
    """What a group is now."""

    @property
    def state(self) -> Mapping[str, Value]:
        """The `state` of its last layout. It is empty for a new group."""

    @property
    def members(self) -> Sequence[str]:
        """Failed members first, then from the oldest to the newest."""

    @property
    def resize(self) -> Resize | None: ...

    def outdated(self) -> set[str]:
        """The members that last completed under another definition."""

    def references(self) -> Mapping[str, str]:
        """Each member's name, by what `get_resource` gives for it."""


class Layout(NamedTuple):
    state: dict[str, Value]  # its "members" are the names once all is done
    batches: Sequence[Batch] = ()  # these come first; then all members converge at once
    pause: float = 0
    spared: Set[str] = frozenset()  # members that keep the definition which they were made with

    @property
    def names(self) -> list[str]:
        names: list[str] = self.state["members"]
        return names


class GroupKind:
    properties_path: ClassVar[Path] = ()  # where the members' properties stand in the group's
    uniform: ClassVar[bool] = False  # a member follows from its name and `definition` alone
    need_a_path: ClassVar[Sequence[str]] = ()  # attributes that mean nothing by themselves

    def type_path(self, name: str) -> Path:
        return (*self.properties_path[:-1], "type")

    def member_type(self, properties: Properties, name: str) -> str:
        raise NotImplementedError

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
                    return Unknown(_sampled(reader, scope, (*rest, *path), span))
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
            return follow(_listed(reader, scope, (), span), path, reader, span)
        if name == "attributes":
            return _mapped(reader, scope, path, span)
        return _listed(reader, scope, (name, *path), span)


class ResourceGroup(GroupKind):
    properties_path = ("resource_def", "properties")
    uniform = True
    need_a_path = ("attributes",)

    def typed(self, properties: Properties) -> bool:
        return _names_a_type(properties.get("resource_def"))

    def member_type(self, properties: Properties, name: str) -> str:
        return str(properties["resource_def"]["type"])

    def member(self, properties: Properties, name: str) -> tuple[Value, Value]:
        definition = properties["resource_def"]
        given = definition.get("properties") or {}
        if isinstance(given, dict):
            given = {key: value for key, value in given.items() if value is not None}
        return _with_index(given, properties["index_var"], name), definition.get("metadata")

    def size(self, properties: Properties) -> int | Unknown:
        size: int | Unknown = properties["count"]
        return size

    def layout(self, node: Node, resolved: Resolved, memory: Memory) -> Layout | None:
        properties = resolved.properties
        removals = [properties["removal_policies"], properties["removal_policies_mode"]]
        if isinstance(count := self.size(properties), Unknown) or has_unknown(removals):
            return None
        size, override = _overridden(count, count, memory)
        removed = {*memory.state.get("removed", ()), *(memory.resize or Resize(0)).remove}
        skipped = self._skipped(properties, memory)
        unwanted = skipped | removed

        def first(capacity: int) -> list[str]:
            free = (name for name in map(str, itertools.count()) if name not in unwanted)
            return list(itertools.islice(free, capacity))

        def arrange(members: Sequence[str], capacity: int) -> list[str]:
            names = first(capacity)
            wanted = {*names[:size]}
            surplus = [name for name in members if name not in names]
            present = {*members}
            order = [*surplus, *(n for n in reversed(names[:size]) if n in present)]
            order += (name for name in names if name in present and name not in wanted)
            kept = order[max(len(order) - capacity, 0) :]
            return kept + [name for name in names if name not in present][: capacity - len(kept)]

        state = {
            "members": first(size),
            "skipped": sorted(skipped),
            "removed": sorted(removed),
            "override": override,
        }
        members = [name for name in memory.members if name not in unwanted]
        return _paced(state, resolved.update_policy, members, memory, arrange)

    def adopted(
        self, properties: Properties, members: list[str], skipped: Sequence[str]
    ) -> dict[str, Value] | None:
        numbers = sorted(int(name) for name in members if name.isdecimal() and len(name) < 7)
        # Heat's export leaves the skipped names out, but those below the highest member show.
        gaps = {*map(str, range(numbers[-1] if numbers else 0))}.difference(members)
        names = list(map(str, numbers))
        return {"members": names, "skipped": sorted(gaps.union(skipped)), "removed": []}

    def _skipped(self, properties: Properties, memory: Memory) -> set[str]:
        before = set(memory.state.get("skipped", ()))
        skipped = before.copy() if properties["removal_policies_mode"] == "append" else set()
        named = {
            str(entry)
            for policy in properties["removal_policies"]
            for entry in policy["resource_list"]
        }
        if not memory.state:
            return skipped | named
        known = named & (before | {*memory.members})
        references = memory.references() if named - known else {}
        return skipped | known | {references[entry] for entry in named if entry in references}

    def _collective(
        self, reader: Reader, scope: GroupScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        if name == "refs_map":
            return _mapped(reader, scope, (), span)
        if name == "removed_rsrc_list":
            if scope.members is None:
                return Unknown(list_of(STRING))
            return sorted({*scope.state["skipped"], *scope.state["removed"]})
        return super()._collective(reader, scope, name, path, span)


class ResourceChain(GroupKind):
    properties_path = ("resource_properties",)
    need_a_path = ("attributes",)

    def type_path(self, name: str) -> Path:
        return ("resources", int(name))

    def typed(self, properties: Properties) -> bool:
        return "resources" in properties and not has_unknown(properties["resources"])

    def member_type(self, properties: Properties, name: str) -> str:
        return str(properties["resources"][int(name)])

    def member(self, properties: Properties, name: str) -> tuple[Value, Value]:
        return properties.get("resource_properties", {}), None

    def waits_for(self, properties: Properties, name: str) -> list[str]:
        return [] if name == "0" or properties["concurrent"] is True else [str(int(name) - 1)]

    def size(self, properties: Properties) -> int | Unknown:
        return len(properties["resources"])

    def layout(self, node: Node, resolved: Resolved, memory: Memory) -> Layout | None:
        return Layout({"members": list(map(str, range(len(resolved.properties["resources"]))))})


class AutoScalingGroup(GroupKind):
    properties_path = ("resource", "properties")
    uniform = True
    need_a_path: ClassVar[Sequence[str]] = ("outputs", "outputs_list")

    def typed(self, properties: Properties) -> bool:
        return _names_a_type(properties.get("resource"))

    def member_type(self, properties: Properties, name: str) -> str:
        return str(properties["resource"]["type"])

    def member(self, properties: Properties, name: str) -> tuple[Value, Value]:
        definition = properties["resource"]
        return definition.get("properties") or {}, definition.get("metadata")

    def size(self, properties: Properties) -> int | Unknown:
        size: int | Unknown = properties.get("desired_capacity", properties["min_size"])
        return size

    def layout(self, node: Node, resolved: Resolved, memory: Memory) -> Layout | None:
        properties = resolved.properties
        low, high = properties["min_size"], properties["max_size"]
        desired = properties.get("desired_capacity")
        if has_unknown([low, high, desired, properties["rolling_updates"]]):
            return None
        present = len(memory.state.get("members", ()))
        size, override = _overridden(present if desired is None else desired, desired, memory)
        size = min(max(size, low), high)
        serials = itertools.count(memory.state.get("named", 0))
        taken = {*memory.members}  # an adopted or moved group may have had these names before
        fresh = (name for n in serials if (name := _member_name(node, n)) not in taken)

        def arrange(members: Sequence[str], capacity: int) -> list[str]:
            kept = list(members[max(len(members) - capacity, 0) :])
            return kept + list(itertools.islice(fresh, capacity - len(kept)))

        leaving = {*(memory.resize or Resize(0)).remove}
        members = [name for name in memory.members if name not in leaving]
        pace, batches = Pace(**properties["rolling_updates"]), []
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
                return _listed(reader, scope, () if name == "refs" else path, span)
            case "refs_map" | "outputs":
                return _mapped(reader, scope, () if name == "refs_map" else path, span)
        kind = scope.holder.target.kind
        assert kind is not None
        return reader.no_such("attribute", name, kind.attributes, span, kind.name)


class InstanceGroup(AutoScalingGroup):
    """`launching` gives it the properties of the type above."""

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

    def layout(self, node: Node, resolved: Resolved, memory: Memory) -> Layout | None:
        layout = super().layout(node, resolved, memory)
        if layout is None or resolved.properties["rolling_updates"]:
            return layout
        # With no update policy, a new launch configuration is only for members yet to come.
        return Layout(layout.state, spared=memory.outdated().intersection(layout.names))

    def _collective(
        self, reader: Reader, scope: GroupScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        if name == "show":
            return None
        if name != "InstanceList":
            return reader.no_such("attribute", name, ["InstanceList"], span, scope.holder.type_name)
        addresses = _listed(reader, scope, ("PublicIp",), span)
        if has_unknown(addresses):
            return Unknown(STRING)
        return ",".join(str(each or "0.0.0.0") for each in addresses) or None


class DeploymentGroup(GroupKind):
    _PLURALS: ClassVar = {
        "deploy_stdouts": "deploy_stdout",
        "deploy_stderrs": "deploy_stderr",
        "deploy_status_codes": "deploy_status_code",
    }

    def __init__(self, member_type: str) -> None:
        self._member_type = member_type

    def typed(self, properties: Properties) -> bool:
        return isinstance(properties.get("servers"), dict)

    def member_type(self, properties: Properties, name: str) -> str:
        return self._member_type

    def definition(self, properties: Properties) -> Value:
        return {key: value for key, value in properties.items() if key != "servers"}

    def member(self, properties: Properties, name: str) -> tuple[Value, Value]:
        servers = {str(key): server for key, server in properties["servers"].items()}
        return {**self.definition(properties), "server": servers.get(name)}, None

    def size(self, properties: Properties) -> int | Unknown:
        return len(properties["servers"])

    def layout(self, node: Node, resolved: Resolved, memory: Memory) -> Layout | None:
        names = list(map(str, resolved.properties["servers"]))

        def arrange(members: Sequence[str], capacity: int) -> list[str]:
            present = {*members}
            return [*members, *(name for name in names if name not in present)][:capacity]

        members = [name for name in memory.members if name in names]
        return _paced({"members": names}, resolved.update_policy, members, memory, arrange)

    def _collective(
        self, reader: Reader, scope: GroupScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        by_server = _mapped(reader, scope, (self._PLURALS.get(name, name),), span)
        return follow(by_server, path, reader, span)


def _names_a_type(definition: Value) -> bool:
    return isinstance(definition, dict) and isinstance(definition.get("type"), str)


def _overridden(size: int, basis: int | None, memory: Memory) -> tuple[int, Value]:
    """A size from outside lasts until the one that the template computes, its basis, changes."""
    override = memory.state.get("override")
    if memory.resize is not None:
        override = {"size": memory.resize.size, "basis": basis}
    if override is None or override["basis"] != basis:
        return size, None
    return override["size"], override if basis is not None else None


def _paced(
    state: dict[str, Value],
    policy: Properties,
    members: Sequence[str],
    memory: Memory,
    arrange: Callable[[Sequence[str], int], list[str]],
) -> Layout:
    settings = policy.get("rolling_update" if members else "batch_create")
    if not settings or has_unknown(settings):
        return Layout(state)
    outdated = memory.outdated().intersection(members)
    if members and not outdated:
        return Layout(state)
    pace = Pace(**settings)
    batches = roll(members, outdated, len(state["members"]), pace, arrange, keeps_spares=False)
    return Layout(state, list(batches), pace.pause_time)


def _member_name(node: Node, serial: int) -> str:
    """It looks as random as Heat's, yet the plan can foretell it."""
    from base64 import b32encode
    from hashlib import blake2s

    seed = f"{node.address}:{serial}".encode(errors="replace")
    return b32encode(blake2s(seed).digest())[:12].decode().lower()


def _with_index(value: Value, placeholder: Value, index: str) -> Value:
    if isinstance(value, str):
        return (
            value.replace(placeholder, index) if isinstance(placeholder, str) else Unknown(STRING)
        )
    if isinstance(value, dict):
        return {key: _with_index(item, placeholder, index) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_index(item, placeholder, index) for item in value]
    return value


def _answers(
    reader: Reader, members: list[Node], question: Sequence[Value], span: Span
) -> list[tuple[str, Value]]:
    earlier = len(reader.warnings)
    answers = [(member.name, reader.ask(member, question, span)) for member in members]
    if len(reader.warnings) - earlier < len(members):  # a key that some members have is meant
        del reader.warnings[earlier:]
    return answers


def _sampled(reader: Reader, scope: GroupScope, question: Sequence[Value], span: Span) -> Type:
    with reader.supposing() if scope.may_be_empty else nullcontext():
        return join_all(type_of(reader.ask(each, question, span)) for each in scope.samples)


def _listed(reader: Reader, scope: GroupScope, question: Sequence[Value], span: Span) -> Value:
    if not scope.members:
        item = _sampled(reader, scope, question, span)
        return Unknown(list_of(item)) if scope.members is None else []
    return [value for _, value in _answers(reader, scope.members, question, span)]


def _mapped(reader: Reader, scope: GroupScope, question: Sequence[Value], span: Span) -> Value:
    if not scope.members:
        item = _sampled(reader, scope, question, span)
        return Unknown(map_of(item)) if scope.members is None else {}
    return dict(_answers(reader, scope.members, question, span))


GROUP_KINDS: Mapping[str, GroupKind] = {
    "OS::Heat::ResourceGroup": ResourceGroup(),
    "OS::Heat::ResourceChain": ResourceChain(),
    "OS::Heat::AutoScalingGroup": AutoScalingGroup(),
    "OS::Heat::InstanceGroup": InstanceGroup(),
    "AWS::AutoScaling::AutoScalingGroup": InstanceGroup("metering.AutoScalingGroupName"),
    "OS::Heat::SoftwareDeploymentGroup": DeploymentGroup("OS::Heat::SoftwareDeployment"),
    "OS::Heat::SoftwareDeployments": DeploymentGroup("OS::Heat::SoftwareDeployment"),
    "OS::Heat::StructuredDeploymentGroup": DeploymentGroup("OS::Heat::StructuredDeployment"),
    "OS::Heat::StructuredDeployments": DeploymentGroup("OS::Heat::StructuredDeployment"),
}
