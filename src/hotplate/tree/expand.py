"""Opens scopes: the root stack, a nested template, a group."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hotplate.language.diagnostics import Diagnostic, Span, TemplateError, over_limit
from hotplate.language.parameters import Parameter
from hotplate.language.types import ERROR
from hotplate.language.values import Unknown, Value
from hotplate.tree.definition import Path, Resolved
from hotplate.tree.graph import in_order
from hotplate.tree.reader import Reader, evaluate
from hotplate.tree.scope import Edges, GroupScope, Identity, Node, Scope, TemplateScope, Tree
from hotplate.tree.trace import NOTHING, SECRET, Mark


def open_root(tree: Tree, identity: Identity, parameters: Mapping[str, Value]) -> TemplateScope:
    scope = TemplateScope(tree, None, identity, tree.program.root)
    scope.parameters = dict(parameters)
    for name in scope.template.parameters:
        is_secret = tree.secrecy.hides(scope.template, name)
        scope.parameter_traces[name] = (SECRET if is_secret else NOTHING) | {name}
    _populate(scope)
    return scope


def open_nested(node: Node, identity: Identity) -> TemplateScope:
    """Set and return the scope of a resolved node that has a template."""
    template, given = node.template, node.resolved
    assert template is not None and given is not None
    _check_depth(node)
    scope = node.child = TemplateScope(node.scope.tree, node, identity, template)
    at: Path = ()
    if node.target.embedded is not None:
        at = (node.target.embedded.arguments,)
        given = _embedded_arguments(given, at)
    for name, parameter in template.parameters.items():
        scope.parameters[name] = _argument(scope, parameter, given, at)
        trace = given.trace_at((name,))
        scope.parameter_traces[name] = (
            trace | SECRET if scope.tree.secrecy.hides(template, name) else trace
        )
    if strangers := [name for name in given.properties if name not in template.parameters]:
        reader = Reader(template_scope_around(node))
        for name in strangers:
            span = node.span_at((*at, name), key=True)
            reader.no_such(
                "parameter" if at else "property", name, template.parameters, span, node.type_name
            )
        scope.faults += reader.faults
    _populate(scope)
    return scope


def open_group(
    node: Node, identity: Identity, state: Mapping[str, Value], names: Sequence[str] | None
) -> GroupScope:
    """Set and return the scope of a resolved group. `names` is None while they are unknown."""
    _check_depth(node)
    scope = node.child = GroupScope(node, identity, state)
    if names is not None:
        count(scope, len(names), node.span)
        scope.members = [add_member(scope, name) for name in names]
    return scope


def add_member(scope: GroupScope, name: str) -> Node:
    if (member := scope.nodes.get(name)) is None:
        group, resolved = scope.holder.group, scope.holder.resolved
        assert resolved is not None
        member = scope.nodes[name] = Node(scope, name, group.member_type(resolved.properties, name))
        scope.dependencies[name] = group.waits_for(resolved.properties, name)
    return member


def template_scope_around(node: Node) -> TemplateScope:
    scope = node.scope
    return scope if isinstance(scope, TemplateScope) else template_scope_around(scope.holder)


def count(scope: Scope, more: int, span: Span) -> None:
    tree = scope.tree
    tree.size += more
    hold_size(tree.size, scope, span)


def hold_size(resources: float, scope: Scope, span: Span) -> None:
    limits = scope.tree.program.limits
    if resources > limits.resources:
        found = over_limit("the stack has too many resources", "resources", limits, span)
        raise TemplateError(found._replace(chain=scope.chain))


def _check_depth(node: Node) -> None:
    limits = node.scope.tree.program.limits
    if len(node.address) > limits.nesting_depth:
        chain = node.scope.chain
        what = "stacks are nested too deeply"
        if any(span.file == node.scope.file for span in chain):
            what += f", because {node.scope.file} includes itself"
        found = over_limit(what, "nesting_depth", limits, node.type_span)
        raise TemplateError(found._replace(chain=chain))


def _embedded_arguments(given: Resolved, at: Path) -> Resolved:
    values = given.properties.get(at[0], {})
    if isinstance(values, Unknown):
        return Resolved({}, {(): given.trace_at(at)}, opaque=True)
    return Resolved({k: v for k, v in values.items() if v is not None}, {(): given.trace_at(at)})


def _argument(scope: TemplateScope, parameter: Parameter, given: Resolved, at: Path) -> Value:
    """A nested stack's value for a parameter, from the arguments under `at` in the properties."""
    name, node = parameter.name, scope.holder
    if given.opaque or parameter.malformed:
        return Unknown(parameter.value_type)
    if name not in given.properties:
        return _default(scope, parameter)
    try:
        if at:  # an embedded stack's arguments cross as an API's do
            return parameter.parse(given.properties[name])
        return parameter.receive(given.properties[name])
    except TemplateError as error:
        secret = Mark.SECRET in given.trace_at((name,))
        for fault in error.diagnostics:
            located = fault._replace(span=node.span_at((*at, name)), chain=node.scope.chain)
            scope.faults.append(located.masked() if secret else located)
        return Unknown(ERROR)


def _default(scope: TemplateScope, parameter: Parameter) -> Value:
    tree, name, node = scope.tree, parameter.name, scope.holder
    key = (scope.file, name)
    if key in tree.defaults:
        return tree.defaults[key]
    inherited = tree.program.environment.parameter_defaults.get(name)
    if inherited is None and not parameter.has_default:
        message = f"{node.type_name} needs the property {name!r}"
        advice = "Give it here or in parameter_defaults, or give the parameter a default."
        written = node.span_at((name,), key=True)
        if node.definition is None and written != node.span_at((name,)):
            message += ", and a group drops it because it is null"
        fault = Diagnostic("missing-property", message, node.span, advice, chain=node.scope.chain)
        scope.faults.append(fault)
        return Unknown(ERROR)
    try:
        tree.defaults[key] = parameter.parse(parameter.default if inherited is None else inherited)
    except TemplateError as error:
        faults = (fault._replace(chain=scope.chain) for fault in error.diagnostics)
        scope.faults += (
            map(Diagnostic.masked, faults) if tree.secrecy.hides(scope.template, name) else faults
        )
        return Unknown(ERROR)
    return tree.defaults[key]


def _populate(scope: TemplateScope) -> None:
    template = scope.template
    scope.faults += (each for each in template.diagnostics if each.severity == "error")
    for name, definition in template.resources.items():
        enabled: Value = True
        if definition.condition is not None:
            enabled, _, faults = evaluate(scope, definition.condition)
            scope.faults += faults
        if enabled:
            node = scope.nodes[name] = Node(scope, name, definition.type, definition)
            node.enabled = enabled
    count(scope, len(scope.nodes), scope.owner.span if scope.owner else Span(scope.file))
    link(scope)


def link(scope: TemplateScope) -> None:
    """Find the edges between a scope's nodes, and put the nodes in their order."""
    shared, key = scope.tree.edges, (scope.template, tuple(scope.nodes))
    if (edges := shared.get(key)) is None:
        reader = Reader(scope)
        edges = _find_edges(scope, reader)
        scope.faults += reader.faults
        if key not in shared:
            sections = (each for node in scope.nodes.values() for each in node.author.sections)
            own = reader.faults or any(each.references_vary() for each in sections)
            shared[key] = None if own else edges
    scope.dependencies = edges.dependencies
    scope.nodes = {name: scope.nodes[name] for name in edges.order}


def _find_edges(scope: TemplateScope, reader: Reader) -> Edges:
    asker = Reader(scope)  # `resolve` reports what this one finds wrong on the way
    dependencies = {}
    for name, node in scope.nodes.items():
        definition = node.author
        for other, span in definition.depends_on:
            if other not in scope.template.resources:
                reader.no_such("resource", other, scope.template.resources, span)
        mentions = [other for other, _ in definition.depends_on]
        mentions += (other for each in definition.sections for other, _ in each.references(asker))
        dependencies[name] = [each for each in dict.fromkeys(mentions) if each in scope.nodes]
    order, cycles = in_order(dependencies)
    for cycle in cycles:
        dependencies[cycle[-1]].remove(cycle[0])
        message = f"resources wait for each other: {' -> '.join([*cycle, cycle[0]])}"
        reader.fail(Diagnostic("cycle", message, scope.nodes[cycle[0]].span))
    return Edges(dependencies, order)
