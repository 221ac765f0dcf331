"""The deployment groups: a member for each server."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from hotplate.address import Address
from hotplate.language.values import Properties, Unknown, Value
from hotplate.tree.definition import Resolved
from hotplate.tree.groups.kind import GroupKind, Members
from hotplate.tree.groups.layout import CurrentGroup, Layout, paced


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

    def layout(self, address: Address, resolved: Resolved, current: CurrentGroup) -> Layout | None:
        names = list(map(str, resolved.properties["servers"]))

        def arrange(members: Sequence[str], capacity: int) -> list[str]:
            present = {*members}
            return [*members, *(name for name in names if name not in present)][:capacity]

        members = [name for name in current.members if name in names]
        return paced({"members": names}, resolved.update_policy, members, current, arrange)

    def attribute(self, members: Members, name: str, path: Sequence[Value]) -> Value:
        by_server = members.mapped((self._PLURALS.get(name, name),))
        return members.follow(by_server, path)
