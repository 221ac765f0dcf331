"""Secrets that go where more people can read them: metadata, user data and outputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from hotplate.check.model import CheckModel, Resource, written_at
from hotplate.check.security.interfaces import INSTANCE
from hotplate.check.security.names import names_a_secret, names_no_secret
from hotplate.check.topology import SERVER
from hotplate.language.diagnostics import Diagnostic, Span, warning
from hotplate.language.expressions import Expr, entries_of
from hotplate.language.functions.base import Call
from hotplate.language.functions.cfn import ParameterRef
from hotplate.language.functions.conditions import If
from hotplate.language.functions.references import GetAttr, GetParam, ResourceCall
from hotplate.language.functions.replace import StrReplace
from hotplate.language.values import Unknown
from hotplate.tree.expand import template_scope_around
from hotplate.tree.reader import STACK_ID_OUTPUT, Reader
from hotplate.tree.scope import GroupScope, Node, TemplateScope

_RANDOM = "OS::Heat::RandomString"
_GENERATED = {
    ("AWS::IAM::AccessKey", "SecretAccessKey"),
    ("OS::Barbican::Order", "private_key"),
    ("OS::Barbican::Secret", "decrypted_payload"),
    ("OS::Nova::KeyPair", "private_key"),
}
# Whoever is given one of these, or its attribute, is given all that is in it.
_CARRIERS = {
    "OS::Heat::CloudConfig",
    "OS::Heat::MultipartMime",
    "OS::Heat::SoftwareConfig",
    "OS::Heat::StructuredConfig",
    "OS::Heat::Value",
}
_METADATA = {
    SERVER: "metadata",
    "OS::Cinder::Volume": "metadata",
    "OS::Manila::Share": "metadata",
    "OS::Swift::Container": "X-Container-Meta",
    INSTANCE: "Tags",
}
_USER_DATA = {SERVER: "user_data", INSTANCE: "UserData"}
_MOST_NAMED = 3


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for resource, secrets, key in _holders(model, _METADATA):
        message = f"the metadata of {resource.label} holds {secrets}"
        advice = "The whole project can read it. Keep the secret in Barbican."
        yield resource.warning("secret-in-metadata", message, key, advice)
    for resource, secrets, key in _holders(model, _USER_DATA):
        message = f"the user data of {resource.label} holds {secrets}"
        advice = "Every process on the server can fetch it. Use a software deployment's inputs."
        yield resource.warning("secret-in-user-data", message, key, advice)
    for root in model.scopes[:1]:
        for output in root.template.outputs.values():
            if found := _Search().in_expression(root, output.value):
                message = f"the output {output.name!r} holds {_listed(found)}"
                advice = "Every member of the project can read it. Keep the secret in Barbican."
                yield warning("secret-in-output", message, output.span, advice)


def _holders(model: CheckModel, names: Mapping[str, str]) -> Iterator[tuple[Resource, str, Span]]:
    """The resources that have secrets in the property that is named for their type."""
    for each in model.of_type(*names):
        name = names[each.type]
        if secrets := _Search().in_property(each.node, name):
            yield each, _listed(secrets), each.span_at((name,), key=True)


def _listed(secrets: Iterable[str]) -> str:
    names = list(dict.fromkeys(secrets))
    rest = [f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
    *others, last = names[:_MOST_NAMED] + rest
    what = "secrets" if others else "a secret"
    return f"{what}: {', '.join(others)} and {last}" if others else f"{what}: {last}"


class _Search:
    """Follows a value back to the secrets that it is made from, and gives their names.

    A trace will not do: it has no names, and it marks all that hotplate masks to be safe, such as a
    script from outside the project.
    """

    def __init__(self) -> None:
        self._seen: set[tuple[TemplateScope, Expr]] = set()

    def in_property(self, node: Node, name: str | None = None) -> list[str]:
        """Those in one property of a node, or in all."""
        written = written_at(node, () if name is None else (name,))
        return self.in_expression(template_scope_around(node), written) if written else []

    def in_expression(self, scope: TemplateScope, expression: Expr) -> list[str]:
        if expression.constant or (scope, expression) in self._seen:
            return []
        self._seen.add((scope, expression))
        if isinstance(expression, GetParam | ParameterRef):
            named = expression.args.part(0) or expression.args
            return self._in_parameter(scope, str(named.node.value))
        if isinstance(expression, ResourceCall):
            node = scope.nodes.get(str(expression.resource.node.value))
            asked = expression.attribute if isinstance(expression, GetAttr) else None
            attribute = str(asked.node.value) if asked else None
            return self._in_resource(node, attribute) if node else []
        parts = _parts_used(scope, expression)
        return [name for part in parts for name in self.in_expression(scope, part)]

    def _in_parameter(self, scope: TemplateScope, name: str) -> list[str]:
        declared = scope.template.parameters.get(name)
        if declared is None or declared.type == "boolean" or not scope.parameters.get(name):
            return []
        if names_a_secret(name) or (declared.hidden and not names_no_secret(name)):
            return [name]
        return self.in_property(scope.owner, name) if scope.owner else []

    def _in_resource(self, node: Node, attribute: str | None) -> list[str]:
        type_name, inner = node.target.name, node.child
        if (type_name, attribute) in _GENERATED:
            return [f"the {attribute} of {node.author.name}"]
        if type_name == _RANDOM:
            return [] if names_no_secret(node.author.name) else [node.author.name]
        if type_name in _CARRIERS:
            return self.in_property(node)
        if isinstance(inner, GroupScope):
            members = inner.nodes.values()
            return [name for each in members for name in self._in_resource(each, attribute)]
        if isinstance(inner, TemplateScope):
            output = inner.template.outputs.get(attribute or STACK_ID_OUTPUT)
            return self.in_expression(inner, output.value) if output else []
        return []


def _parts_used(scope: TemplateScope, expression: Expr) -> Iterable[Expr]:
    """The parts of an expression that can be read from its value."""
    if isinstance(expression, If):
        holds = expression.condition.evaluate(Reader(scope))
        taken = [expression.then if holds else expression.otherwise]
        both = [expression.then, expression.otherwise]
        return filter(None, both if isinstance(holds, Unknown) else taken)
    if isinstance(expression, StrReplace) and (params := entries_of(expression.params)):
        text = expression.template.resolve(Reader(scope))
        used = (value for key, value in params.items() if not isinstance(text, str) or key in text)
        return [expression.template, *used]
    is_digest = isinstance(expression, Call) and expression.name == "digest"
    return () if is_digest else expression.children()
