"""The groups of instances that a launch configuration describes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hotplate.language.diagnostics import Span
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value, has_unknown
from hotplate.tree.groups.answers import listed
from hotplate.tree.groups.autoscaling import AutoScalingGroup
from hotplate.tree.groups.layout import Layout, Memory
from hotplate.tree.node import Node, Resolved

if TYPE_CHECKING:
    from hotplate.tree.reader import Reader
    from hotplate.tree.scope import GroupScope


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
        addresses = listed(reader, scope, ("PublicIp",), span)
        if has_unknown(addresses):
            return Unknown(STRING)
        return ",".join(str(each or "0.0.0.0") for each in addresses) or None
