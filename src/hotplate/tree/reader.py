"""Answers what expressions ask of their stack, and notes where each answer came from."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from urllib.parse import quote

from hotplate.catalog.transports import needs_direct_signals
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.expressions import Expr
from hotplate.language.paths import follow
from hotplate.language.registry import missing_file
from hotplate.language.spelling import suggestion
from hotplate.language.types import (
    ANY,
    ERROR,
    STRING,
    Type,
    id_of,
    join_all,
    list_of,
    map_of,
    type_of,
)
from hotplate.language.values import OMITTED, Unknown, Value
from hotplate.tree.embedded import REMOTE_STACK
from hotplate.tree.scope import Evaluated, GroupScope, Node, Scope, TemplateScope
from hotplate.tree.trace import NOTHING, Mark, Source, condensed

STACK_ID_OUTPUT = "OS::stack_id"
AWS_REGION = "ap-southeast-1"  # what Heat gives for AWS::Region, wherever it runs
_MOST_LISTED = 12
_MOST_GUESSES = 200  # each compares a name with all others
_USE_CURL = (
    "Run its curl_cli in place of a call of your own. Or give the handle `signal_transport: "
    "TOKEN_SIGNAL`, and add --signal-url http://HOST:PORT, an address of this machine."
)

_SIGNAL_DATA = {
    ("AWS::CloudFormation::WaitCondition", "Data"),
    ("OS::Heat::SwiftSignal", "data"),
    ("OS::Heat::WaitCondition", "data"),
}


def evaluate(scope: TemplateScope, expression: Expr) -> Evaluated:
    reader = Reader(scope)
    if expression in scope.tree.secrecy.expressions:
        reader.trace.add(Mark.SECRET)
    return reader.finish(expression.evaluate(reader))


def output(scope: TemplateScope, name: str) -> Evaluated:
    if (result := scope.outputs.get(name)) is None:
        definition, reader = scope.template.outputs[name], Reader(scope)
        if definition.value in scope.tree.secrecy.expressions:
            reader.trace.add(Mark.SECRET)
        wanted = definition.condition is None or definition.condition.evaluate(reader)
        value = definition.value.evaluate(reader) if wanted else None
        if isinstance(wanted, Unknown):
            value = Unknown()
        result = reader.finish(None if value is OMITTED else value)
        if Mark.MISSING not in result.trace:
            scope.outputs[name] = result
    return result


def stack_arn(scope: Scope) -> str | Unknown:
    project, (stack_id, name) = scope.tree.project_id, scope.identity
    if isinstance(project, Unknown) or isinstance(stack_id, Unknown) or isinstance(name, Unknown):
        return Unknown(id_of("heat.stack"), scope.address)
    return f"arn:openstack:heat::{quote(project, '')}:stacks/{quote(name, '')}/{stack_id}"


class Reader:
    """The `Context` of one evaluation. It gathers the trace, the faults and the warnings."""

    __slots__ = ("faults", "limits", "listening", "scope", "trace", "warnings")

    def __init__(self, scope: TemplateScope) -> None:
        self.scope = scope
        self.limits = scope.tree.program.limits
        self.listening = scope.tree.warnings is not None
        self.trace: set[Source] = set()
        self.faults: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []

    def finish(self, value: Value) -> Evaluated:
        trace = NOTHING
        if self.trace:
            trace = (condensed if self.scope.tree.condenses_traces else frozenset)(self.trace)
        if self.warnings and self.scope.tree.warnings is not None:
            self.scope.tree.warnings += self._presentable(self.warnings)
        return Evaluated(value, trace, self._presentable(self.faults) if self.faults else ())

    def _presentable(self, diagnostics: list[Diagnostic]) -> tuple[Diagnostic, ...]:
        secret = Mark.SECRET in self.trace
        return tuple(found.masked() if secret else found for found in dict.fromkeys(diagnostics))

    def fail(self, diagnostic: Diagnostic) -> Unknown:
        diagnostic = diagnostic._replace(chain=diagnostic.chain or self.scope.chain)
        if diagnostic.code == "limit-exceeded" and self.scope.tree.stops_at_limits:
            raise TemplateError(diagnostic)
        self.faults.append(diagnostic)
        return Unknown(ERROR)

    def warn(self, diagnostic: Diagnostic) -> None:
        if self.listening:
            self.warnings.append(diagnostic._replace(chain=self.scope.chain))

    @contextmanager
    def supposing(self) -> Iterator[None]:
        """Turns faults into warnings, around an evaluation that may never take place."""
        certain = len(self.faults)
        yield
        if self.listening:
            self.warnings += (fault.as_warning() for fault in self.faults[certain:])
        del self.faults[certain:]

    def no_such(
        self, what: str, name: Value, known: Iterable[str], span: Span, owner: str = ""
    ) -> Unknown:
        message = f"{owner} has no {what} {name!r}" if owner else f"there is no {what} {name!r}"
        self.scope.tree.unknown_names += 1
        names = list(known) if self.scope.tree.unknown_names <= _MOST_GUESSES else []
        few = f"It has: {', '.join(names)}." if owner and 0 < len(names) <= _MOST_LISTED else ""
        advice = suggestion(str(name), names, few)
        return self.fail(Diagnostic(f"unknown-{what}", message, span, advice, key=str(name)))

    def as_text(self, unknown: Unknown) -> str | Unknown:
        return unknown

    def parameter(self, name: str, span: Span) -> Value:
        scope = self.scope
        if name in scope.parameters:
            self.trace.update(scope.parameter_traces.get(name, NOTHING))
            return scope.parameters[name]
        if name not in scope.template.version.pseudo_parameters:
            return self.no_such("parameter", name, scope.parameters, span)
        match name:
            case "OS::stack_id":
                return scope.identity.id
            case "OS::stack_name" | "AWS::StackName":
                return scope.identity.name
            case "OS::project_id":
                return scope.tree.project_id
            case "AWS::StackId":
                return stack_arn(scope)
        return AWS_REGION

    def condition(self, name: str, span: Span) -> bool | Unknown:
        scope, definitions = self.scope, self.scope.template.conditions
        if name not in definitions:
            return self.no_such("condition", name, definitions, span)
        if name not in scope.conditions:
            scope.conditions[name] = None
            scope.conditions[name] = evaluate(scope, definitions[name])
        if (result := scope.conditions[name]) is None:
            return self.fail(Diagnostic("cycle", f"condition {name!r} depends on itself", span))
        value = self.absorb(result)
        if isinstance(value, bool | Unknown):
            return value
        message = f"condition {name!r} is neither true nor false"
        return self.fail(Diagnostic("wrong-type", message, definitions[name].span))

    def file(self, name: str, span: Span) -> str | Unknown:
        bundle = self.scope.tree.program.bundle
        if (found := bundle.locate(name, span.file)) is None:
            return self.fail(missing_file(bundle, name, span))
        if found in self.scope.tree.secrecy.files:
            self.trace.add(Mark.SECRET)
        return bundle.files[found]

    def facade(self, part: str, span: Span) -> Value:
        if (owner := self.scope.owner) is None or owner.resolved is None:
            message = "resource_facade works only in a nested template"
            return self.fail(Diagnostic("function-arguments", message, span))
        self.trace.update(owner.resolved.other_trace)
        return getattr(owner.resolved, part)

    def availability_zones(self, span: Span) -> Value:
        return self.scope.tree.facts.availability_zones(self.trace)

    def reference(self, resource: str, span: Span) -> Value:
        node = self._sibling(resource, span)
        return self.reference_of(node) if isinstance(node, Node) else node

    def attribute(self, resource: str, name: str, path: Sequence[Value], span: Span) -> Value:
        node = self._sibling(resource, span)
        return self.attribute_of(node, name, path, span) if isinstance(node, Node) else node

    def attributes(self, resource: str, span: Span) -> Value:
        node = self._sibling(resource, span)
        if not isinstance(node, Node):
            return node
        target = node.target
        if target.template is not None:
            names: Iterable[str] = target.template.outputs
        elif target.kind is not None:
            names = target.kind.attributes
        else:
            return Unknown(ERROR)
        need_a_path = target.group.need_a_path if target.group else ()
        return {
            name: self.attribute_of(node, name, (), span)
            for name in names
            if name != "show" and name not in need_a_path
        }

    def _sibling(self, name: str, span: Span) -> Node | Unknown:
        """The node, or what stands for its values."""
        if (node := self.scope.nodes.get(name)) is not None:
            return node if node.enabled is True else Unknown()
        if name in self.scope.template.resources:
            message = f"the resource {name!r} is switched off by its condition"
            advice = "Give this the same condition, or refer to the resource inside an `if`."
            return self.fail(Diagnostic("disabled-resource", message, span, advice))
        return self.no_such("resource", name, self.scope.template.resources, span)

    def absorb(self, result: Evaluated) -> Value:
        self.trace.update(result.trace)
        self.faults += result.faults
        return result.value

    def reference_of(self, node: Node) -> Value:
        facts, template = self.scope.tree.facts, node.target.template
        if node.target.fault:
            return Unknown(ERROR)
        by_arn = node.target.embedded is not None and node.target.embedded.is_cloudformation
        if template is None and not by_arn:
            return facts.reference(node, self.trace)
        child = facts.scope_of(node)
        if not isinstance(child, TemplateScope):
            return node.name if child is None else Unknown(STRING)
        if template is not None and STACK_ID_OUTPUT in template.outputs:
            stand_in = output(child, STACK_ID_OUTPUT)
            if not stand_in.faults:
                return self.absorb(stand_in)
        return stack_arn(child)

    def attribute_of(self, node: Node, name: str, path: Sequence[Value], span: Span) -> Value:
        target, facts = node.target, self.scope.tree.facts
        if not target.nests:
            if target.kind is None:
                return Unknown(ERROR)
            if not target.kind.may_have_attribute(name):
                return self.no_such("attribute", name, target.kind.attributes, span, target.name)
            if node.resolved and needs_direct_signals(node.resolved.properties, name):
                message = f"{node.name} has no {name}, because its signals go through Swift"
                return self.fail(Diagnostic("unserved-transport", message, span, _USE_CURL))
            value = facts.attribute(node, name, path, self.trace)
            if path and (target.kind.name, name) in _SIGNAL_DATA:
                return _signal_at(value, path, self, span)
            return follow(value, path, self, span) if path else value
        child = facts.scope_of(node)
        if isinstance(child, GroupScope):
            return _GroupReader(self, child, span).attribute(name, path)
        if not isinstance(child, TemplateScope):
            return child
        if target.embedded is None:
            return self._nested_attribute(child, name, path, span)
        if target.embedded.is_cloudformation:
            return self._cloudformation_attribute(child, name, path, span)
        return self._remote_attribute(child, name, path, span)

    def _nested_attribute(
        self, child: TemplateScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        outputs, owner = child.template.outputs, child.holder.type_name
        if name.startswith("resource."):
            _, inner, *rest = name.split(".", 2)
            if inner not in child.nodes:
                return self.no_such("resource", inner, child.nodes, span, owner)
            return self.ask(child.nodes[inner], (*rest, *path), span)
        if name in outputs:
            return self.output_of(child, name, path, span)
        return None if name == "show" else self.no_such("attribute", name, outputs, span, owner)

    def _cloudformation_attribute(
        self, child: TemplateScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        known = {f"Outputs.{key}": key for key in child.template.outputs}
        if name in known:
            return self.output_of(child, known[name], path, span)
        owner = child.holder.type_name
        return None if name == "show" else self.no_such("attribute", name, known, span, owner)

    def _remote_attribute(
        self, child: TemplateScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        if name == "outputs" and path and path[0] in list(child.template.outputs):
            return self.output_of(child, path[0], path[1:], span)
        if name == "outputs":
            every = {key: self.output_of(child, key, (), span) for key in child.template.outputs}
            return follow(every, path, self, span)
        if name in ("stack_name", "show"):
            return child.identity.name if name == "stack_name" else None
        return self.no_such("attribute", name, ("outputs", "stack_name"), span, REMOTE_STACK)

    def output_of(
        self, child: TemplateScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        value = self.absorb(output(child, name))
        return follow(value, path, self, span) if path else value

    def ask(self, node: Node, question: Sequence[Value], span: Span) -> Value:
        """A node's attribute and a path into it; with neither, its reference."""
        if not question:
            return self.reference_of(node)
        if isinstance(question[0], Unknown):
            return Unknown()
        return self.attribute_of(node, str(question[0]), question[1:], span)


class _GroupReader:
    """Answers one `get_attr` on a group. It is the `Members` that the group's kind asks."""

    def __init__(self, reader: Reader, scope: GroupScope, span: Span) -> None:
        self._reader, self._scope, self._span = reader, scope, span
        self.state = scope.state
        self.count = None if scope.members is None else len(scope.members)

    def attribute(self, name: str, path: Sequence[Value]) -> Value:
        reader, scope, group = self._reader, self._scope, self._scope.holder.group
        if name in group.need_a_path and not path:
            message = f"{name!r} of a group must be followed by the name of a member's attribute"
            return reader.fail(Diagnostic("unknown-attribute", message, self._span))
        if not name.startswith("resource."):
            return group.attribute(self, name, path)
        _, key, *rest = name.split(".", 2)
        question = (*rest, *path)
        if scope.members is None:
            if scope.bound is None or (key.isdecimal() and int(key[:20]) < scope.bound):
                return Unknown(self._sampled(question))
        elif group.by_position:
            if key.isdecimal() and int(key) < len(scope.members):
                return reader.ask(scope.members[int(key)], question, self._span)
        elif key in scope.nodes:
            return reader.ask(scope.nodes[key], question, self._span)
        message = f"the group {scope.holder.name!r} has no member {key!r}"
        advice = "Members count from 0, and `resource.N.NAME` gives one's attribute."
        return reader.fail(Diagnostic("unknown-member", message, self._span, advice))

    def listed(self, question: Sequence[Value]) -> Value:
        answers = self.mapped(question)
        if isinstance(answers, Unknown):
            return Unknown(list_of(answers.type.item or ANY))
        return list(answers.values())

    def mapped(self, question: Sequence[Value]) -> Value:
        reader, members = self._reader, self._scope.members
        if not members:
            item = self._sampled(question)  # this finds faults in a group of none too
            return Unknown(map_of(item)) if members is None else {}
        earlier = len(reader.warnings)
        answers = {each.name: reader.ask(each, question, self._span) for each in members}
        if len(reader.warnings) - earlier < len(members):  # a key that some members have is meant
            del reader.warnings[earlier:]
        return answers

    def follow(self, value: Value, path: Sequence[Value]) -> Value:
        return follow(value, path, self._reader, self._span)

    def no_such(self, name: str, known: Sequence[str] = ()) -> Unknown:
        holder = self._scope.holder
        if known:
            return self._reader.no_such("attribute", name, known, self._span, holder.type_name)
        kind = holder.kind
        return self._reader.no_such("attribute", name, kind.attributes, self._span, kind.name)

    def _sampled(self, question: Sequence[Value]) -> Type:
        """The type of every member's answer, as the few that check has opened tell it."""
        reader, scope = self._reader, self._scope
        with reader.supposing() if scope.may_be_empty else nullcontext():
            answers = [reader.ask(each, question, self._span) for each in scope.samples]
        return join_all(map(type_of, answers))


def _signal_at(data: Value, path: Sequence[Value], reader: Reader, span: Span) -> Value:
    """One signal of a wait's data, by its id. Heat would take one character of the JSON text."""
    if not isinstance(data, str):
        return Unknown() if isinstance(data, Unknown) else None
    id = str(path[0]) if isinstance(path[0], int) else path[0]
    return follow(json.loads(data), (id, *path[1:]), reader, span)
