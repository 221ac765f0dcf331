"""Evaluates a node's definition, once all that it depends on is known."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from hotplate.catalog import Problem, check_properties, check_update_policy
from hotplate.catalog.secrets import SECRET_PROPERTIES
from hotplate.catalog.transports import swift_transports
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.expressions import Expr, entries_of
from hotplate.language.paths import descend
from hotplate.language.template import ResourceDef
from hotplate.language.types import kind_of
from hotplate.language.values import OMITTED, Properties, Unknown, Value, has_unknown, show
from hotplate.tree.definition import Path, Resolved
from hotplate.tree.groups import InstanceGroup
from hotplate.tree.reader import evaluate
from hotplate.tree.scope import Node, TemplateScope
from hotplate.tree.trace import NOTHING, SECRET, Mark, Trace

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


def resolve(node: Node) -> Resolved:
    """Set and return `node.resolved`. What is wrong is in its `faults`."""
    if node.definition is None:
        resolved = _as_member(node)
    else:
        assert isinstance(node.scope, TemplateScope)
        resolved = _Evaluation(node, node.scope).of(node.definition)
    if node.target.fault:
        fault = node.target.fault._replace(chain=node.scope.chain)
        resolved = resolved._replace(faults=(fault, *resolved.faults))
    elif not resolved.opaque:
        resolved = _hiding(resolved, list(_destinations(node, resolved.properties)))
        if node.target.template is None:
            resolved = _with_embedded(node, _checked(node, _forgiven(node, resolved)))
        elif resolved.deletion_policy == "Snapshot":
            fault = _cannot_be_saved(node, "a nested stack")._replace(chain=node.scope.chain)
            resolved = resolved._replace(faults=(*resolved.faults, fault))
        if isinstance(node.target.group, InstanceGroup):
            resolved = _with_members(node, resolved)
    node.resolved, node.blind = resolved, None
    return resolved


def _cannot_be_saved(node: Node, what: str) -> Diagnostic:
    message = f"{what} cannot take a snapshot when it is deleted"
    return Diagnostic("broken-constraint", message, node.span, "use Delete or Retain")


def _destinations(node: Node, properties: Value) -> Iterator[Path]:
    """The places in the properties whose values are secret, whatever they are made from."""
    target = node.target
    if not isinstance(properties, dict):
        return
    if target.template is not None:
        secrecy = node.scope.tree.secrecy
        yield from ((name,) for name in properties if secrecy.hides(target.template, name))
    elif target.group is not None:
        path = target.group.properties_path
        given = descend(properties, path)
        for type_name in target.group.member_types(properties):
            member = Node(node.scope, node.name, type_name, node.author)
            yield from ((*path, *inner) for inner in _destinations(member, given))
    else:
        names = SECRET_PROPERTIES.get(target.name, ())
        yield from ((name,) for name in names if properties.get(name) not in (None, ""))


def _hiding(given: Resolved, paths: Sequence[Path]) -> Resolved:
    if not paths:
        return given
    traces = dict(given.traces)
    for path in paths:
        for length in range(1, len(path) + 1):
            traces[path[:length]] = given.trace_at(path[:length]) | SECRET
    return given._replace(traces=traces, hidden=[*given.hidden, *paths])


def _with_embedded(node: Node, given: Resolved) -> Resolved:
    """Find the template in a property, and so which of its arguments are secret."""
    if (embedded := node.target.embedded) is None or given.faults:
        return given
    try:
        template = node.embedded_template(embedded, given.properties)
    except TemplateError as error:
        return given._replace(faults=error.diagnostics)
    arguments, secrecy = given.properties.get(embedded.arguments), node.scope.tree.secrecy
    if not isinstance(arguments, dict):
        return given
    # While the template is not known, any of them may be.
    names = (name for name in arguments if template is None or secrecy.hides(template, name))
    return _hiding(given, [(embedded.arguments, name) for name in names])


def _as_member(node: Node) -> Resolved:
    holder = node.scope.holder
    group, above = holder.group, holder.resolved
    assert above is not None
    properties, metadata = group.member(above.properties, node.name)
    opaque = not isinstance(properties, dict)
    faults = []
    if opaque and not isinstance(properties, Unknown):
        message, chain = "a member's properties must be a map", node.scope.chain
        faults.append(Diagnostic("wrong-type", message, node.span_at(()), chain=chain))
    prefix = group.properties_path
    traces = {
        path[len(prefix) :]: trace
        for path, trace in above.traces.items()
        if path[: len(prefix)] == prefix
    }
    return Resolved(
        {} if opaque else group.labelled(properties, node.scope.identity.id),
        {(): above.trace_at(prefix), **traces},
        metadata or {},
        other_trace=above.trace_at((*prefix[:-1], "metadata")),
        faults=faults,
        opaque=opaque,
    )


def _forgiven(node: Node, given: Resolved) -> Resolved:
    """The definition without the faults that Heat never meets, in a type that takes anything."""
    kind = node.target.kind
    if not (given.faults and kind and kind.accepts_anything) or has_unknown(given.metadata):
        return given
    if any(fault.code not in ("unknown-parameter", "function-arguments") for fault in given.faults):
        return given
    if (warnings := node.scope.tree.warnings) is not None:
        warnings += (fault.as_warning() for fault in given.faults)
    sound = {name: value for name, value in given.properties.items() if not has_unknown(value)}
    return given._replace(properties=sound, faults=())


def _checked(node: Node, given: Resolved) -> Resolved:
    kind = node.kind
    checked = check_properties(kind, given.properties)
    traces = given.traces
    if checked.renames:
        # A retired name hands its value to another, at any depth: let each inherit all sources.
        everything = NOTHING.union(*(given.trace_at(each.path) for each in checked.renames))
        moved = checked.properties.keys() - given.properties.keys()
        traces = {**traces, **{(name,): everything for name in moved}}
    # The properties of an external resource are never used, so Heat never checks them.
    faults = list(_located(node, given, checked.problems)) if given.external_id is None else []
    if given.deletion_policy == "Snapshot" and "snapshot_delete" not in kind.actions:
        faults.append(_cannot_be_saved(node, kind.name))
    properties = checked.properties
    if node.scope.tree.program.bundle.signals == "swift":
        properties = properties | swift_transports(kind, given.properties)
    if given.external_id is not None:
        properties = {name: value for name, value in properties.items() if not has_unknown(value)}
    update_policy = given.update_policy
    if update_policy:
        assert node.definition is not None and node.definition.update_policy is not None
        policy = check_update_policy(kind, update_policy)
        update_policy, written = policy.properties, node.definition.update_policy
        faults += (
            Diagnostic(each.code, each.message, written.span_at(each.path), each.help)
            for each in policy.problems
        )
    return given._replace(
        properties=properties,
        traces=traces,
        update_policy=update_policy,
        renames=checked.renames,
        faults=(*given.faults, *faults),
    )


def _located(node: Node, given: Resolved, problems: Iterable[Problem]) -> Iterator[Diagnostic]:
    for problem in problems:
        path = tuple(problem.path)
        secret = Mark.SECRET in (given.trace_at(path) if path else given.trace)
        yield Diagnostic(
            problem.code,
            problem.message,
            node.span_at(path, key=problem.at_key),
            problem.help,
            None if secret else problem.value,
            chain=node.scope.chain,
            key=str(path[-1]) if path and problem.at_key else None,
            got=kind_of(descend(given.properties, path)),
        )


class _Evaluation:
    def __init__(self, node: Node, scope: TemplateScope) -> None:
        self._scope = scope
        group = node.target.group
        self._member_properties = group.properties_path if group else ()
        self._traces: dict[Path, Trace] = {}
        self._other_trace = NOTHING
        self._faults: list[Diagnostic] = []

    def of(self, definition: ResourceDef) -> Resolved:
        properties: Value = {}
        if definition.properties is not None:
            properties = self._piecewise(definition.properties, ())
            properties = self._mapping(properties, "properties", definition.properties)
        opaque = isinstance(properties, Unknown)
        metadata = self._section(definition.metadata)
        update_policy = self._section(definition.update_policy)
        if definition.update_policy is not None:
            update_policy = self._mapping(update_policy, "update_policy", definition.update_policy)
        external_id = self._section(definition.external_id)
        return Resolved(
            {} if opaque else properties,
            self._traces,
            metadata or {},
            update_policy if isinstance(update_policy, dict) else {},
            self._deletion_policy(definition.deletion_policy),
            external_id if isinstance(external_id, Unknown | None) else str(external_id),
            self._other_trace,
            self._faults,
            opaque=opaque,
        )

    def _piecewise(self, expression: Expr, path: Path) -> Value:
        """Evaluate each property apart, a group member's too, so that each has its own trace."""
        entries = entries_of(expression) if path == self._member_properties[: len(path)] else None
        if entries is None or expression in self._scope.tree.secrecy.expressions:
            value, self._traces[path], faults = evaluate(self._scope, expression)
            self._faults += faults
            return value
        values = {key: self._piecewise(entry, (*path, key)) for key, entry in entries.items()}
        if path:
            self._traces[path] = NOTHING.union(*(self._traces[(*path, key)] for key in entries))
        return {key: value for key, value in values.items() if value is not OMITTED}

    def _section(self, expression: Expr | None) -> Value:
        if expression is None:
            return None
        value, trace, faults = evaluate(self._scope, expression)
        self._other_trace |= trace
        self._faults += faults
        return None if value is OMITTED else value

    def _mapping(self, value: Value, section: str, expression: Expr) -> Value:
        if value is None or value is OMITTED:
            return {}
        if isinstance(value, dict | Unknown):
            return value
        self._faults.append(Diagnostic("wrong-type", f"{section} must be a map", expression.span))
        return Unknown()

    def _deletion_policy(self, expression: Expr | None) -> str:
        policy = self._section(expression)
        if expression is None or policy is None or isinstance(policy, Unknown):
            return "Delete"
        allowed = self._scope.template.version.deletion_policies
        if isinstance(policy, str) and policy in allowed:
            return policy.capitalize()
        message = f"deletion_policy must be one of {', '.join(sorted(allowed))}"
        value = None if Mark.SECRET in self._other_trace else show(policy)
        self._faults.append(Diagnostic("broken-constraint", message, expression.span, value=value))
        return "Delete"


def _with_members(node: Node, given: Resolved) -> Resolved:
    """A group of instances and its launch configuration, as an OS::Heat::AutoScalingGroup.

    The group keeps its own properties and gains those of the other type, so all that sizes, rolls
    and scales a group serves it too.
    """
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
    """An update policy as `rolling_updates`, or None if its pause is unsound."""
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
