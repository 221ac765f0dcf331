"""ResourceGroup: numbered members of one definition."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

from hotplate.address import Address
from hotplate.budget import counted, spend
from hotplate.language.types import STRING, list_of
from hotplate.language.values import Properties, Unknown, Value, has_unknown, texts_in
from hotplate.large_values import is_large, once_if_large
from hotplate.tree.definition import Resolved
from hotplate.tree.groups.kind import GroupKind, Members, names_a_type
from hotplate.tree.groups.layout import CurrentGroup, Layout, overridden, paced

_MEMBER_BYTES = 2048  # its node and its change in a plan


class ResourceGroup(GroupKind):
    properties_path = ("resource_def", "properties")
    uniform = True
    need_a_path = ("attributes",)

    def typed(self, properties: Properties) -> bool:
        return names_a_type(properties.get("resource_def"))

    def member_type(self, properties: Properties, name: str) -> str:
        return str(properties["resource_def"]["type"])

    def member(self, properties: Properties, name: str) -> tuple[Value, Value]:
        spend(_MEMBER_BYTES)
        definition = properties["resource_def"]
        given = definition.get("properties") or {}
        placeholder, metadata = properties["index_var"], definition.get("metadata")
        if not isinstance(given, dict):
            return _with_index(given, placeholder, name), metadata
        written = ((key, value) for key, value in given.items() if value is not None)
        return counted({k: _with_index(v, placeholder, name) for k, v in written}), metadata

    def size(self, properties: Properties) -> int | Unknown:
        size: int | Unknown = properties["count"]
        return size

    def basis(self, properties: Properties) -> Value:
        return properties.get("count")

    def remembered(self, state: Mapping[str, Value]) -> Mapping[str, Value]:
        return {key: state.get(key) for key in ("skipped", "removed", "override")}

    def layout(self, address: Address, resolved: Resolved, current: CurrentGroup) -> Layout | None:
        properties = resolved.properties
        removals = [properties["removal_policies"], properties["removal_policies_mode"]]
        if isinstance(count := self.size(properties), Unknown) or has_unknown(removals):
            return None
        size, override = overridden(count, count, current)
        removed = {
            *current.state.get("removed", ()),
            *(current.resize.remove if current.resize else ()),
        }
        skipped = self._skipped(properties, current)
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
        members = [name for name in current.members if name not in unwanted]
        return paced(state, resolved.update_policy, members, current, arrange)

    def adopted(
        self, properties: Properties, members: list[str], skipped: Sequence[str]
    ) -> dict[str, Value] | None:
        numbers = sorted(int(name) for name in members if name.isdecimal() and len(name) < 7)
        # Heat's export leaves the skipped names out, but those below the highest member show.
        gaps = {*map(str, range(numbers[-1] if numbers else 0))}.difference(members)
        names = list(map(str, numbers))
        return {"members": names, "skipped": sorted(gaps.union(skipped)), "removed": []}

    def _skipped(self, properties: Properties, current: CurrentGroup) -> set[str]:
        before = set(current.state.get("skipped", ()))
        skipped = before.copy() if properties["removal_policies_mode"] == "append" else set()
        named = {
            str(entry)
            for policy in properties["removal_policies"]
            for entry in policy["resource_list"]
        }
        if not current.state:
            return skipped | named
        known = named & (before | {*current.members})
        references = current.references() if named - known else {}
        return skipped | known | {references[entry] for entry in named if entry in references}

    def attribute(self, members: Members, name: str, path: Sequence[Value]) -> Value:
        if name == "refs_map":
            return members.mapped(())
        if name == "removed_rsrc_list":
            if members.count is None:
                return Unknown(list_of(STRING))
            return sorted({*members.state["skipped"], *members.state["removed"]})
        return super().attribute(members, name, path)


def _with_index(value: Value, placeholder: Value, index: str) -> Value:
    """The value for one member. All members share the parts that do not hold the placeholder."""
    if is_large(value) and not _varies(value, placeholder):
        return value
    if isinstance(value, str):
        if not isinstance(placeholder, str):
            return Unknown(STRING)
        return counted(value.replace(placeholder, index)) if placeholder in value else value
    if isinstance(value, dict):
        return counted({key: _with_index(item, placeholder, index) for key, item in value.items()})
    if isinstance(value, list):
        return counted([_with_index(item, placeholder, index) for item in value])
    return value


@once_if_large
def _varies(value: Value, placeholder: Value) -> bool:
    return not isinstance(placeholder, str) or any(placeholder in each for each in texts_in(value))
