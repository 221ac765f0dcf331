"""The types that are given a whole template in a property. Each holds it as a nested stack."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.paths import follow
from hotplate.language.registry import missing_file
from hotplate.language.values import Properties, Value

if TYPE_CHECKING:
    from hotplate.language.template import Template
    from hotplate.tree.node import Node
    from hotplate.tree.reader import Reader
    from hotplate.tree.scope import TemplateScope

REMOTE_STACK = "OS::Heat::Stack"


class EmbeddedKind:
    source: ClassVar[str]  # the property that gives the template
    arguments: ClassVar[str]  # and the one that gives its parameters
    referred_to_by_arn: ClassVar[bool] = False

    def template(self, node: Node, properties: Properties) -> Template | None:
        """None while it is unknown. Raises TemplateError."""
        source = properties.get(self.source)
        return self._read(node, source) if isinstance(source, str) else None

    def _read(self, node: Node, source: str) -> Template:
        raise NotImplementedError

    def refusals(self, properties: Properties, cloud: Mapping[str, str]) -> Mapping[str, str]:
        """As a driver's. `cloud` is the root stack's."""
        return {}

    def attribute(
        self, reader: Reader, scope: TemplateScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        raise NotImplementedError


class RemoteStack(EmbeddedKind):
    source, arguments = "template", "parameters"

    def _read(self, node: Node, source: str) -> Template:
        return node.scope.tree.program.template_with_text(source)

    def refusals(self, properties: Properties, cloud: Mapping[str, str]) -> Mapping[str, str]:
        context = properties.get("context")
        if cloud["kind"] == "sandbox" or not isinstance(context, dict):
            return {}
        region = context.get("region_name")
        elsewhere = isinstance(region, str) and region not in ("", cloud["region"])
        if elsewhere or context.get("credential_secret_id"):
            own = f"region {cloud['region']}" if cloud["region"] else "a login that names no region"
            return {"context": f"all of a stack is on one cloud, and this one has {own}"}
        return {}

    def attribute(
        self, reader: Reader, scope: TemplateScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        if name == "outputs" and path and path[0] in list(scope.template.outputs):
            return reader.output_of(scope, path[0], path[1:], span)
        if name == "outputs":
            every = {key: reader.output_of(scope, key, (), span) for key in scope.template.outputs}
            return follow(every, path, reader, span)
        if name in ("stack_name", "show"):
            return scope.identity.name if name == "stack_name" else None
        return reader.no_such("attribute", name, ("outputs", "stack_name"), span, REMOTE_STACK)


class CloudFormationStack(EmbeddedKind):
    source, arguments = "TemplateURL", "Parameters"
    referred_to_by_arn = True

    def _read(self, node: Node, source: str) -> Template:
        program = node.scope.tree.program
        if (name := program.bundle.locate(source, node.scope.file)) is None:
            found = missing_file(program.bundle, source, node.span_at((self.source,)))
            raise TemplateError(found._replace(chain=node.scope.chain))
        return program.template(name)

    def attribute(
        self, reader: Reader, scope: TemplateScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        known = {f"Outputs.{key}": key for key in scope.template.outputs}
        if name in known:
            return reader.output_of(scope, known[name], path, span)
        owner = scope.holder.type_name
        return None if name == "show" else reader.no_such("attribute", name, known, span, owner)


EMBEDDED_KINDS: Mapping[str, EmbeddedKind] = {
    REMOTE_STACK: RemoteStack(),
    "AWS::CloudFormation::Stack": CloudFormationStack(),
}
