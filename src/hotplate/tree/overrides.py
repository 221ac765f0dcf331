"""A group's size that was set from outside its template, by a command or a scaling policy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hotplate.language.values import Value

OVERRIDABLE = (
    "OS::Heat::ResourceGroup",
    "OS::Heat::AutoScalingGroup",
    "OS::Heat::InstanceGroup",
    "AWS::AutoScaling::AutoScalingGroup",
)


class Override(NamedTuple):
    """A size from outside that is in force, and the one that the template computes."""

    size: int
    written: int


def override_in(state: Mapping[str, Value]) -> Override | None:
    stored = state.get("override")
    if not stored or len(state["members"]) == stored["basis"]:
        return None
    return Override(len(state["members"]), stored["basis"])
