"""What a walk of the tree has seen. Rules read nothing else."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from hotplate.address import Address
from hotplate.catalog import named_objects
from hotplate.check.secrecy import Secrets, declarations
from hotplate.language import nodes
from hotplate.language.diagnostics import Diagnostic, Severity, Span
from hotplate.language.expressions import Expr, MapExpr
from hotplate.language.functions.base import Call
from hotplate.language.functions.references import GetAttr
from hotplate.language.program import Program
from hotplate.language.template import Template
from hotplate.language.values import Properties, Unknown, Value, show
from hotplate.tree.definition import Path, Resolved
from hotplate.tree.scope import Node, TemplateScope
from hotplate.tree.trace import Mark

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")


class Resource(NamedTuple):
    """A node that has been resolved."""

    node: Node
    resolved: Resolved
    branch: Node | None  # the innermost node around it that may not exist; None if it will
    copies: float  # how many resources it stands for, in groups that were only sampled

    @property
    def type(self) -> str:
        kind = self.node.target.kind
        return kind.name if kind else ""

    @property
    def properties(self) -> Properties:
        return self.resolved.properties

    @property
    def label(self) -> str:
        """Its name in the file that defines it. A member goes by its group's."""
        return repr(self.node.author.name)

    @property
    def written(self) -> Expr | None:
        return written_at(self.node, ())

    def written_at(self, path: Path) -> Expr | None:
        return written_at(self.node, path)

    @property
    def is_made(self) -> bool:
        """Whether the stack itself makes it, from a built-in type and properties known by name."""
        return bool(self.type) and self.resolved.external_id is None and not self.resolved.opaque

    @property
    def is_secret(self) -> bool:
        return Mark.SECRET in self.resolved.trace

    def meets(self, other: Resource) -> bool:
        """Whether the two are sure to exist together, if they exist at all."""
        return self.branch is other.branch

    def shown(self, value: Value, *path: Value) -> str:
        """A value taken from the properties under `path`, fit for a message."""
        trace = self.resolved.trace_at(path) if path else self.resolved.trace
        if Mark.SECRET in trace:
            return "(hidden)"
        return show(value).strip('"')

    def span_at(self, path: Path, *, key: bool = False) -> Span:
        """Where a path is written, under today's names or under retired ones."""
        for old, new_name, _ in self.resolved.renames:
            if path[: len(old)] == (*old[:-1], new_name):
                path = (*old, *path[len(old) :])
        return self.node.span_at(path, key=key)

    def error(self, code: str, message: str, at: Path | Span, advice: str = "") -> Diagnostic:
        """An error at a path in the properties. It is a warning if the resource may not exist."""
        severity: Severity = "warning" if self.branch else "error"
        span = at if isinstance(at, Span) else self.span_at(at)
        return Diagnostic(code, message, span, advice, None, severity, (), self.node.scope.chain)

    def warning(self, code: str, message: str, at: Path | Span, advice: str = "") -> Diagnostic:
        return self.error(code, message, at, advice).as_warning()


def written_at(node: Node, path: Path) -> Expr | None:
    if node.definition is None:
        holder = node.scope.holder
        return written_at(holder, (*holder.group.properties_path, *path))
    written = node.definition.properties
    for key in path:
        written = written and written.part(key)
    return written


class Naming(NamedTuple):
    """A value that is to name a cloud object."""

    resource: Resource
    kind: str
    value: Value
    path: Path


class Outline(NamedTuple):
    """The expressions of one template, each once."""

    calls: list[Call]
    maps: list[MapExpr]  # those that are data


class CheckModel:
    """The resources, scopes and templates that the walk has seen, indexed for the rules."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.resources: dict[Address, Resource] = {}  # each after those that it depends on
        self.scopes: list[TemplateScope] = []
        self.templates: dict[str, Template] = {program.root.file: program.root}
        self.exported: set[object] = set()  # the sources of the root's outputs
        self.whole = True  # no part of the tree is missing from it
        self.met_limit = False
        self.diagnostics: list[Diagnostic] = []
        self.secrets = Secrets(program.bundle, program.limits)
        self._outlines: dict[str, Outline] = {}

    def of_type(self, *names: str) -> list[Resource]:
        """The resources of these types that the stack makes itself."""
        return [each for name in names for each in self._by_type.get(name, ())]

    @cached_property
    def made(self) -> list[Resource]:
        return [each for each in self.resources.values() if each.is_made]

    @cached_property
    def _by_type(self) -> dict[str, list[Resource]]:
        return grouped((each.type, each) for each in self.made)

    def origin(self, value: Value, *types: str) -> Resource | None:
        """The resource whose reference a value is. With `types`, only one of those, made here."""
        if not isinstance(value, Unknown) or value.origin is None:
            return None
        found = self.resources.get(value.origin)
        if found is None or not types:
            return found
        return found if found.is_made and found.type in types else None

    def identity(self, value: Value) -> Hashable:
        """A key that is equal for values sure to name one object, or None if that is unknown."""
        if isinstance(value, Unknown):
            return value.origin if value.type.id_of else None
        return value if value and isinstance(value, str) else None

    @cached_property
    def namings(self) -> list[Naming]:
        return [
            Naming(each, *named)
            for each in self.made
            # A group hands its properties to its members, which are looked at themselves.
            if (kind := each.node.target.kind) and not each.node.target.group
            for named in named_objects(kind, each.properties)
        ]

    @cached_property
    def makers(self) -> dict[tuple[str, str], Resource]:
        """The resources that give a name of their own choice to an object, by kind and name."""
        return {
            (kind.reference.id_of, name): each
            for each in self.made
            if (kind := each.node.target.kind) and kind.reference.id_of
            if isinstance(name := each.properties.get("name"), str)
        }

    def given(self, source: Resource) -> list[Resource]:
        """The resources into whose definition a resource's id or attribute flows."""
        return self._receivers.get(source.node.address, [])

    @cached_property
    def _receivers(self) -> dict[object, list[Resource]]:
        resources = self.resources.values()
        return grouped((source, each) for each in resources for source in each.resolved.trace)

    @cached_property
    def written(self) -> list[nodes.YamlNode]:
        """Each node of each template and environment."""
        roots = [template.document for template in self.templates.values()]
        roots += self.program.environment.documents.values()
        return [node for root in roots for node in nodes.walk(root)]

    def is_shared(self, node: nodes.YamlNode) -> bool:
        """Whether an alias or a merge key makes a node stand in a second place."""
        return self._uses[node] > 1

    @cached_property
    def _uses(self) -> Counter[nodes.YamlNode]:
        uses = Counter(child for node in self.written for child in node.children())
        maps = (node for node in self.written if isinstance(node, nodes.MapNode))
        uses.update(key for node in maps for key in node.keys.values())
        return uses

    def defaults(self, template: Template) -> dict[str, nodes.YamlNode]:
        """Where the defaults of a template's parameters are written."""
        key = template.version.spelt("default")
        declared = declarations(template.document).items()
        return {
            name: node.entries[key]
            for name, node in declared
            if key in node.entries and name in template.parameters
        }

    def values_of_parameters(self, *types: str) -> list[nodes.YamlNode]:
        """Defaults and environments' values of the parameters that have one of these types."""
        values: list[nodes.YamlNode] = []
        for template in self.templates.values():
            defaults = self.defaults(template).items()
            values += (node for name, node in defaults if template.parameters[name].type in types)
        program = self.program
        for root in program.environment.documents.values():
            for section in (root.entries.get("parameters"), root.entries.get("parameter_defaults")):
                entries = section.entries.items() if isinstance(section, nodes.MapNode) else ()
                values += (node for name, node in entries if program.declared_type(name) in types)
        return values

    def place(self, span: Span) -> str:
        return f"{self.program.bundle.display(span.file)}:{span.line}"

    def outline(self, template: Template) -> Outline:
        if template.file not in self._outlines:
            self._outlines[template.file] = outline_of(template.fields())
        return self._outlines[template.file]

    def calls(self) -> Iterator[tuple[Template, Call]]:
        for template in self.templates.values():
            yield from ((template, call) for call in self.outline(template).calls)

    def attribute_reads(self) -> Iterator[tuple[GetAttr, Expr, Resource]]:
        """Each `get_attr` that names an attribute, with that name and the resource it reads."""
        for template, call in self.calls():
            if not isinstance(call, GetAttr) or call.attribute is None:
                continue
            if resource := self.named_in(template, call.resource.node.value):
                yield call, call.attribute, resource

    def call_at(self, span: Span) -> Call | None:
        return self._calls_by_span.get(span)

    @cached_property
    def _calls_by_span(self) -> dict[Span, Call]:
        return {call.span: call for _, call in self.calls()}

    def instances(self, template: Template) -> list[TemplateScope]:
        return self._instances.get(template.file, [])

    @cached_property
    def _instances(self) -> dict[str, list[TemplateScope]]:
        return grouped((scope.file, scope) for scope in self.scopes)

    def named_in(self, template: Template, name: Value) -> Resource | None:
        """A template's resource, as it is in the template's first instance."""
        if not isinstance(name, str):
            return None
        found = (self.resources.get(each.address.child(name)) for each in self.instances(template))
        return next(filter(None, found), None)


def grouped(pairs: Iterable[tuple[_Key, _Item]]) -> dict[_Key, list[_Item]]:
    """The items of each key, in their order."""
    groups: dict[_Key, list[_Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def outline_of(roots: Iterable[Expr]) -> Outline:
    outline = Outline([], [])
    seen: set[Expr] = set()
    pending = list(roots)
    while pending:
        if (expr := pending.pop()) not in seen:
            seen.add(expr)
            pending += expr.children()
            if isinstance(expr, MapExpr):
                outline.maps.append(expr)
            elif isinstance(expr, Call):
                outline.calls.append(expr)
    return outline
