"""Expands the tree as a deployment would, with no cloud, and gathers the faults on the way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from hotplate.address import Address
from hotplate.budget import spend
from hotplate.check.facts import TypedFacts
from hotplate.check.model import CheckModel, Resource
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError, over_limit, warning
from hotplate.language.expressions import Expr
from hotplate.language.functions.base import SYNTAX, Call
from hotplate.language.functions.conditions import If
from hotplate.language.functions.references import GetAttr
from hotplate.language.program import Program
from hotplate.language.template import Template, bind_parameters
from hotplate.language.types import BOOLEAN, STRING
from hotplate.language.values import Unknown, Value
from hotplate.masking import Masker
from hotplate.tree.definition import Resolved
from hotplate.tree.expand import add_member, hold_size, link, open_group, open_nested, open_root
from hotplate.tree.groups import AutoScalingGroup, GroupKind, Resize, ResourceGroup
from hotplate.tree.reader import Reader, output
from hotplate.tree.resolve import resolve
from hotplate.tree.scope import Evaluated, GroupScope, Identity, Node, TemplateScope, Tree
from hotplate.tree.trace import NOTHING

SOME_STACK = Identity(Unknown(STRING), Unknown(STRING))
# Past this many resources, a template that has been checked once is not opened again.
_THOROUGH_UP_TO = 10_000
RESOURCE_BYTES = 2048
_REFUSED_IN_OUTPUTS = {SYNTAX, "cycle", "invalid-condition", "limit-exceeded", "unknown-condition"}
_FEW = 3
_MOST_UNLIKE = 100


def model_of(program: Program, complete: bool) -> CheckModel:
    walk = _Walk(program)
    try:
        walk.root(complete)
    except TemplateError as error:  # a limit: what lies beyond it cannot be looked at
        walk.give_up(error.diagnostics)
    except RecursionError:
        what = "conditions or outputs refer to each other too deeply"
        span = Span(program.root.file)
        walk.give_up([over_limit(what, "document_depth", program.limits, span)])
    return walk.model


class _Place(NamedTuple):
    branch: Node | None = None
    copies: float = 1


class _Walk:
    """One visit of the whole tree. Each step returns how many resources it would make."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.model = CheckModel(program)
        self.tree = Tree(program, TypedFacts(), Unknown(STRING), self.model.diagnostics)
        self.tree.stops_at_limits = True
        self._awaits_values = False
        self._awaited: set[str] = set()
        self._least_sizes: dict[str, float] = {}
        self._branches_seen: set[tuple[str, frozenset[str]]] = set()

    def root(self, complete: bool) -> None:
        template, environment = self.program.root, self.program.environment
        values, faults, missing = bind_parameters(
            template, environment.parameters, environment.parameter_defaults, environment.spans
        )
        secrets = Masker(self.tree.secrecy.values if faults else ())
        faults = [each.masked() if secrets.finds(each.value or "") else each for each in faults]
        self._report([*environment.diagnostics, *faults])
        for parameter in missing if complete else ():
            message = f"the parameter {parameter.name!r} has no value"
            advice = f"Give it one with -P {parameter.name}=VALUE, or in an environment."
            self._report([Diagnostic("missing-parameter", message, parameter.span, advice)])
        self._awaits_values = bool(missing and environment.parameter_defaults and not complete)
        self.model.whole = template.readable
        scope = open_root(self.tree, SOME_STACK, values)
        self._scope(scope, _Place())
        self.model.exported.update(*(each.trace for each in scope.outputs.values()))

    def give_up(self, reasons: Iterable[Diagnostic], doubtful: bool = False) -> None:
        self._report(reasons, doubtful)
        self.model.met_limit = True
        self.model.whole = False

    def _report(self, diagnostics: Iterable[Diagnostic], doubtful: object = False) -> None:
        self.model.diagnostics += (each.as_warning() if doubtful else each for each in diagnostics)

    def _scope(self, scope: TemplateScope, place: _Place) -> float:
        template = self.model.templates[scope.file] = scope.template
        self.model.scopes.append(scope)
        self._report(self._written_faults(scope), place.branch)
        reader = Reader(scope)
        for name, expression in template.conditions.items():
            reader.condition(name, expression.span)
        for fault in reader.finish(None).faults:  # whoever uses a condition meets its faults again
            self._report([fault], place.branch or fault.code != SYNTAX)
        size: float = 0
        for node in scope.nodes.values():
            if node.enabled is True:
                size += self._node(node, place)
                hold_size(size, scope, node.span)
            else:
                self._suppose(node, place)
        for name in template.outputs:
            spend()
            for fault in output(scope, name).faults:
                self._report([fault], place.branch or not self._refused_in_output(fault, scope))
        self._branches(scope, place)
        return size

    def _written_faults(self, scope: TemplateScope) -> Iterable[Diagnostic]:
        own = dict.fromkeys(scope.template.diagnostics)
        yield from (each._replace(chain=scope.chain) for each in own)
        unread = scope.owner is not None and scope.owner.author.malformed
        for fault in scope.faults:
            if fault not in own and not (unread and fault.code == "missing-property"):
                yield fault

    def _refused_in_output(self, fault: Diagnostic, scope: TemplateScope) -> bool:
        """Whether Heat's validation finds an output's fault. If not, Heat deploys the stack."""
        if fault.span.file != scope.file and fault.code != "limit-exceeded":
            return False
        if fault.code in _REFUSED_IN_OUTPUTS:
            return True
        call = self.model.call_at(fault.span)
        if not isinstance(call, GetAttr):
            return False
        if fault.code == "unknown-attribute":
            node = scope.nodes.get(str(call.resource.node.value))
            return node is not None and not node.target.nests
        return fault.code in ("unknown-resource", "disabled-resource")

    def _branches(self, scope: TemplateScope, place: _Place) -> None:
        """Check what conditions switch off, once for each template and set of such resources."""
        template = scope.template
        off = frozenset(template.resources.keys() - scope.nodes.keys())
        if (scope.file, off) in self._branches_seen:
            return
        self._branches_seen.add((scope.file, off))
        choices = [call for call in self.model.outline(template).calls if isinstance(call, If)]
        guarded = [each.value for each in template.outputs.values() if each.condition is not None]
        if not (off or choices or guarded) or self.model.met_limit:
            return
        with self._in_doubt():
            view = _with_all_on(scope, choices)
            self._report(view.faults, True)
            for name, node in view.nodes.items():
                if name in off:
                    self._suppose(node, place)
            for expression in (*guarded, *_outermost(choices)):
                self._report(_faults_of(view, expression), True)

    def _suppose(self, node: Node, place: _Place) -> None:
        """Visit a node that may not exist."""
        if not self.model.met_limit:
            with self._in_doubt():
                self._node(node, place._replace(branch=node))

    @contextmanager
    def _in_doubt(self) -> Iterator[None]:
        """A limit ends the look at branches that are off, but not at what will be deployed."""
        try:
            yield
        except TemplateError as error:
            self.give_up(error.diagnostics, True)

    def _node(self, node: Node, place: _Place) -> float:
        spend(RESOURCE_BYTES)
        resolved = resolve(node)
        self.model.resources[node.address] = Resource(node, resolved, *place)
        if not node.author.malformed:
            self._report(resolved.faults, place.branch)
        if (template := node.template) is not None:
            return 1 + self._nested(node, template, place)
        if node.target.group is not None:
            return 1 + self._group(node, resolved, place)
        if node.target.fault or node.target.embedded:
            self.model.whole = False
        return 1

    def _nested(self, node: Node, template: Template, place: _Place) -> float:
        if not template.readable:
            chain = (*node.scope.chain, node.span)
            self._report(
                (each._replace(chain=chain) for each in template.diagnostics), place.branch
            )
            self.model.whole = False
            return 0
        if place.branch and template.file in node.scope.within:
            return 0  # the branch that ends a recursion
        if self._frugal and template.file in self._least_sizes:
            self.model.whole = False
            return self._least_sizes[template.file]
        if self._awaits_values:
            self._await_values(node, template)
        size = self._scope(open_nested(node, SOME_STACK), place)
        self._least_sizes[template.file] = min(size, self._least_sizes.get(template.file, size))
        return size

    def _await_values(self, node: Node, template: Template) -> None:
        """Warn of parameters with no value, which a later parameter_defaults may yet give."""
        assert node.resolved is not None
        given = {*node.resolved.properties, *self.program.environment.parameter_defaults}
        for name, parameter in template.parameters.items():
            if parameter.has_default or name in given:
                continue
            self.tree.defaults[template.file, name] = Unknown(parameter.value_type)
            if name not in self._awaited:
                self._awaited.add(name)
                message = f"the parameter {name!r} has no value yet"
                advice = f"Before deploying, set it in parameter_defaults or in {node.author.name}."
                found = warning("missing-parameter", message, parameter.span, advice)
                self._report([found._replace(chain=(*node.scope.chain, node.span))])

    def _group(self, node: Node, resolved: Resolved, place: _Place) -> float:
        group = node.group
        if resolved.opaque or not group.typed(resolved.properties):
            self.model.whole = False
            return 0
        count = group.size(resolved.properties)
        count = 1 if isinstance(count, Unknown) else count
        hold_size(count, node.scope, node.span)
        scope = _open_sampled(node, resolved, SOME_STACK, self._frugal)
        members = list(scope.nodes.values())
        each_stands_for = count / len(members) if members else 0
        inside = place._replace(copies=place.copies * each_stands_for)
        if scope.samples and scope.may_be_empty:
            for member in members:
                self._suppose(member, inside)
            return 0
        size = each_stands_for * sum(self._node(member, inside) for member in members)
        hold_size(size, node.scope, node.span)
        return size

    @property
    def _frugal(self) -> bool:
        return len(self.model.resources) > _THOROUGH_UP_TO


def _outermost(choices: Iterable[If]) -> Iterable[If]:
    """The choices that lie in no other. Evaluating one evaluates those within it."""
    end = (0, 0)
    for choice in sorted(choices, key=lambda each: each.span):
        if (choice.span.line, choice.span.column) >= end:
            end = (choice.span.end_line, choice.span.end_column)
            yield choice


def _with_all_on(scope: TemplateScope, choices: Iterable[If]) -> TemplateScope:
    """A view of a scope that shares its nodes, and has new ones for the resources that are off.

    A branch is often off because a parameter is empty, and would get a real value once it is on. So
    empty parameters are unknown here, as are those that conditions read.
    """
    template = scope.template
    view = TemplateScope(scope.tree, scope.owner, scope.identity, template)
    deciding = {name for test in _tests(template, choices) for name in _parameters_in(test)}
    for name, value in scope.parameters.items():
        is_open = name in deciding or not value
        view.parameters[name] = Unknown(template.parameters[name].value_type) if is_open else value
    view.parameter_traces = scope.parameter_traces
    view.conditions = dict.fromkeys(template.conditions, Evaluated(Unknown(BOOLEAN), NOTHING))
    view.nodes = {
        name: scope.nodes.get(name) or Node(view, name, definition.type, definition)
        for name, definition in template.resources.items()
    }
    if len(view.nodes) > len(scope.nodes):
        link(view)
        # Resources under opposite conditions never meet, so a cycle here may be none.
        view.faults = [fault for fault in view.faults if fault.code != "cycle"]
    return view


def _faults_of(view: TemplateScope, expression: Expr) -> Sequence[Diagnostic]:
    reader = _Hopeful(view)
    return reader.finish(expression.evaluate(reader)).faults


class _Hopeful(Reader):
    """A reader to which a null attribute is unknown: the value may come with the branch."""

    def attribute(self, resource: str, name: str, path: Sequence[Value], span: Span) -> Value:
        earlier = len(self.warnings)
        value = super().attribute(resource, name, path, span)
        if value is None and self.scope.nodes[resource].target.template is not None:
            del self.warnings[earlier:]
        return Unknown() if value is None else value


def _tests(template: Template, choices: Iterable[If]) -> Iterator[Expr]:
    yield from template.conditions.values()
    yield from (choice.condition for choice in choices)
    yield from (each.condition for each in template.resources.values() if each.condition)
    yield from (each.condition for each in template.outputs.values() if each.condition)


def _parameters_in(expr: Expr) -> Iterator[Value]:
    if isinstance(expr, Call) and expr.name in ("get_param", "Ref"):
        named = expr.args.part(0) or expr.args
        if isinstance(named.node.value, str):
            yield named.node.value
    for child in expr.children():
        if not child.constant:
            yield from _parameters_in(child)


class NewGroup:
    """A group that has no past."""

    state: Mapping[str, Value] = {}
    members: Sequence[str] = ()
    resize: Resize | None = None

    def outdated(self) -> set[str]:
        return set()

    def references(self) -> Mapping[str, str]:
        return {}


def _open_sampled(node: Node, resolved: Resolved, identity: Identity, frugal: bool) -> GroupScope:
    """A group's scope with the few members that check needs. If `frugal`, one stands for all."""
    group = node.group
    size = group.size(resolved.properties)
    names: list[str] = ["0"]
    if (
        isinstance(size, int)
        and _has_fixed_members(group, resolved)
        and size <= _most_opened(group, resolved, frugal)
        and (layout := group.layout(node.address, resolved._replace(update_policy={}), NewGroup()))
    ):
        scope = open_group(node, identity, layout.state, layout.names)
        scope.samples = [] if size or not _has_alike(group) else [add_member(scope, "0")]
        return scope
    if isinstance(size, int) and size > 1 and not frugal:
        names = sorted({"0", "1", str(size - 1)}, key=int)
    scope = open_group(node, identity, {}, None)
    scope.samples = [add_member(scope, name) for name in names]
    scope.bound = _bound(group, resolved)
    # A size that only lacks a parameter's value is taken to be the usual one: more than none.
    computed = any(isinstance(source, Address) for source in resolved.trace_at(("count",)))
    scope.may_be_empty = computed if isinstance(size, Unknown) else size == 0
    return scope


def _has_alike(group: GroupKind) -> bool:
    return isinstance(group, ResourceGroup | AutoScalingGroup)


def _has_fixed_members(group: GroupKind, resolved: Resolved) -> bool:
    """Whether the template alone says which members there are, whatever the group's past."""
    if isinstance(group, AutoScalingGroup):
        return False
    policies = resolved.properties.get("removal_policies", [])
    return isinstance(policies, list) and all(
        isinstance(policy, dict)
        and isinstance(policy["resource_list"], list)
        and all(str(entry).isdecimal() for entry in policy["resource_list"])
        for policy in policies
    )


def _most_opened(group: GroupKind, resolved: Resolved, frugal: bool) -> float:
    if not _has_alike(group):
        return float("inf")
    if frugal:
        return 1
    # A member that is told its bare number can pick anything by it. In a name, it hardly matters.
    given = resolved.properties["resource_def"].get("properties")
    told = isinstance(given, dict) and resolved.properties["index_var"] in given.values()
    return _MOST_UNLIKE if told else _FEW


def _bound(group: GroupKind, resolved: Resolved) -> int | None:
    properties = resolved.properties
    most = properties["max_size"] if isinstance(group, AutoScalingGroup) else properties["count"]
    return most if isinstance(most, int) and not properties.get("removal_policies") else None
