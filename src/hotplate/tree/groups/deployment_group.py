"""The deployment groups: a member for each server."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from hotplate.language.diagnostics import Span
from hotplate.language.paths import follow
from hotplate.language.values import Properties, Unknown, Value
from hotplate.tree.groups.answers import mapped
from hotplate.tree.groups.kind import GroupKind
from hotplate.tree.groups.layout import Layout, Memory, paced
from hotplate.tree.node import Node, Resolved

if TYPE_CHECKING:
    from hotplate.tree.reader import Reader
    from hotplate.tree.scope import GroupScope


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
        return paced({"members": names}, resolved.update_policy, members, memory, arrange)

    def _collective(
        self, reader: Reader, scope: GroupScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        by_server = mapped(reader, scope, (self._PLURALS.get(name, name),), span)
        return follow(by_server, path, reader, span)
