"""ResourceChain: a member for each type of a list."""

from __future__ import annotations

from hotplate.address import Address
from hotplate.language.values import Properties, Unknown, Value, has_unknown
from hotplate.tree.definition import Path, Resolved
from hotplate.tree.groups.kind import GroupKind
from hotplate.tree.groups.layout import CurrentGroup, Layout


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

    def layout(self, address: Address, resolved: Resolved, current: CurrentGroup) -> Layout | None:
        return Layout({"members": list(map(str, range(len(resolved.properties["resources"]))))})
