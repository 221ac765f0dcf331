"""Restates a group of instances, with its launch configuration, as an OS::Heat::AutoScalingGroup.

The group keeps its own properties and gains those of the other type, so all that sizes, rolls
and scales a group serves it too.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import Properties, Unknown, Value
from hotplate.tree.definition import Resolved
from hotplate.tree.scope import Node
from hotplate.tree.trace import Mark

CONFIGURATION = "AWS::AutoScaling::LaunchConfiguration"

_NAME = "LaunchConfigurationName"
_SIZES = {
    "min_size": ("MinSize", "Size"),
    "max_size": ("MaxSize", "Size"),
    "desired_capacity": ("DesiredCapacity", "Size"),
    "cooldown": ("Cooldown",),
}
_DURATION = re.compile(r"PT(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?")
_LONGEST_PAUSE = 3600


def with_members(node: Node, given: Resolved, resolve: Callable[[Node], Resolved]) -> Resolved:
    faults = list(given.faults)

    def fail(code: str, message: str, name: str, advice: str = "") -> None:
        span = node.span_at((name,))
        faults.append(Diagnostic(code, message, span, advice, chain=node.scope.chain))

    own, launch = given.properties, Resolved({}, opaque=True)
    if (source := _configuration_of(node, given)) is not None:
        is_current = source.resolved and Mark.MISSING not in source.resolved.trace
        launch = source.resolved if source.resolved and is_current else resolve(source)
    elif _NAME in own:
        advice = "Refer to it with Ref or get_resource, and not by its name."
        fail("wrong-id", f"{_NAME} must refer to a {CONFIGURATION} of this template", _NAME, advice)
    if "InstanceId" in own:
        message = "hotplate cannot model a group on a running server"
        fail("refused-property", message, "InstanceId", f"Give a {_NAME}.")
    subnets = own.get("VPCZoneIdentifier")
    if isinstance(subnets, list) and len(subnets) > 1:
        fail("broken-constraint", "VPCZoneIdentifier takes one subnet", "VPCZoneIdentifier")
    policy = next(filter(None, given.update_policy.values()), None)
    if (pace := _pace(policy)) is None:
        message = "PauseTime is a duration of at most an hour, such as PT1M30S"
        faults.append(Diagnostic("broken-constraint", message, node.span, chain=node.scope.chain))
    member = {
        "type": "AWS::EC2::Instance",
        "properties": _instance(own, launch),
        "metadata": launch.metadata,
    }
    sizes = {new: own[old] for new, olds in _SIZES.items() for old in olds if old in own}
    properties = {"min_size": Unknown(), "max_size": Unknown(), **own, **sizes}
    inherited = launch.trace.union(*(given.trace_at((n,)) for n in ("Tags", "VPCZoneIdentifier")))
    return given._replace(
        properties=properties | {"resource": member, "rolling_updates": pace or {}},
        traces={**given.traces, ("resource",): inherited},
        faults=faults,
    )


def _configuration_of(node: Node, given: Resolved) -> Node | None:
    scope = node.scope
    needed = (scope.nodes[name] for name in scope.dependencies[node.name])
    found = [each for each in needed if each.target.name == CONFIGURATION]
    found.sort(key=lambda each: each.address not in given.trace_at((_NAME,)))
    return found[0] if found and _NAME in given.properties else None


def _instance(own: Properties, launch: Resolved) -> Properties | Unknown:
    if launch.opaque or launch.faults or "InstanceId" in launch.properties:
        return Unknown()
    properties = {**launch.properties, "Tags": own.get("Tags", [])}
    if subnets := own.get("VPCZoneIdentifier"):
        properties["SubnetId"] = subnets[0] if isinstance(subnets, list) else Unknown()
    return properties


def _pace(policy: Value) -> Value:
    """None if its pause is unsound."""
    if not isinstance(policy, dict):
        return policy or {}
    pause = policy["PauseTime"]
    if isinstance(pause, str):
        if (parts := _DURATION.fullmatch(pause)) is None:
            return None
        hours, minutes, seconds = (int(each or 0) for each in parts.groups())
        if (pause := hours * 3600 + minutes * 60 + seconds) > _LONGEST_PAUSE:
            return None
    size = policy["MaxBatchSize"]
    return {
        "max_batch_size": max(size, 1) if isinstance(size, int) else size,
        "min_in_service": policy["MinInstancesInService"],
        "pause_time": pause,
    }
