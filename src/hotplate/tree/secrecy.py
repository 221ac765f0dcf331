"""Which of a program's parameters, files and written values are secret.

A value is secret by its source: a hidden parameter, or a file from outside the project. It is
also secret by its destination: a secret parameter of a nested template or of another stack, or a
property such as `admin_pass`. This follows each destination back to all that feeds it, and
evaluates nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from hotplate.catalog.secrets import SECRET_PROPERTIES
from hotplate.language.diagnostics import TemplateError
from hotplate.language.expressions import Expr, MapExpr
from hotplate.language.functions.cfn import ParameterRef
from hotplate.language.functions.conditions import If
from hotplate.language.functions.references import GetAttr, GetFile, GetParam, GetResource
from hotplate.language.program import Program
from hotplate.language.template import Template
from hotplate.language.values import Value
from hotplate.tree.embedded import EMBEDDED_KINDS
from hotplate.tree.groups import GROUP_KINDS

_Written = tuple[Template, Expr]  # an expression, and the template that it stands in

_known: WeakKeyDictionary[Program, Secrecy] = WeakKeyDictionary()


def secrecy_of(program: Program) -> Secrecy:
    if (secrecy := _known.get(program)) is None:
        secrecy = _known[program] = _Search(program).run()
    return secrecy


class Secrecy:
    """The secrets of one program."""

    def __init__(self) -> None:
        self.parameters: dict[str, set[str]] = defaultdict(set)  # by the file that declares them
        self.files: set[str] = set()
        self.expressions: set[Expr] = set()  # whose whole value is secret
        self.literals: list[Expr] = []  # what is written out within those
        self.values: list[Value] = []  # all that the files and the given parameters hold of them

    def hides(self, template: Template, parameter: str) -> bool:
        # A template that is computed is met only when the tree is expanded.
        declared = template.parameters.get(parameter)
        return bool(declared and declared.hidden) or parameter in self.parameters[template.file]

    @property
    def names(self) -> set[str]:
        """Of the secret parameters of all templates."""
        return {name for names in self.parameters.values() for name in names}


class _Search:
    def __init__(self, program: Program) -> None:
        self._program, self._found = program, Secrecy()
        self._callers: dict[Template, list[_Written]] = {}  # the properties that each is given
        self._inside: dict[tuple[Template, str], list[Template]] = defaultdict(list)  # by resource
        self._pending: list[_Written] = []
        self._followed: set[Expr] = set()

    def run(self) -> Secrecy:
        program, found = self._program, self._found
        self._explore(program.root)
        for template in self._callers:
            for name, parameter in template.parameters.items():
                if parameter.hidden:
                    self._hide_parameter(template, name)
        for name in program.bundle.outside_parameters:
            self._hide_parameter(program.root, name)
        for name in program.root.outputs.keys() & program.bundle.secret_outputs:
            self._hide(program.root, program.root.outputs[name].value)
        found.files.update(program.bundle.secret_files)
        while self._pending:
            self._follow(*self._pending.pop())
        found.values += (program.bundle.files[name] for name in found.files)
        return found

    # The templates that can be reached, and the destinations in them.

    def _explore(self, root: Template) -> None:
        self._callers[root] = []
        pending: list[tuple[Template, tuple[str, ...], frozenset[str]]] = [(root, (), frozenset())]
        while pending:
            template, path, within = pending.pop()
            for name, resource in template.resources.items():
                place = (*path, name), within
                for inner, given in self._uses(
                    template, resource.type, resource.properties, *place
                ):
                    if inner not in self._callers:
                        self._callers[inner] = []
                        pending.append((inner, place[0], within | {inner.file}))
                    self._inside[template, name].append(inner)
                    self._callers[inner] += [(template, given)] if given else []

    def _uses(
        self,
        template: Template,
        type_name: str,
        properties: Expr | None,
        path: tuple[str, ...],
        within: frozenset[str],
    ) -> Iterator[tuple[Template, Expr | None]]:
        """The templates that a resource stands for, each with what it is given."""
        program = self._program
        try:
            name, is_template = program.environment.registry.resolve(
                type_name, path, template.file, within
            )
        except TemplateError:
            return
        if is_template:
            yield program.template(name), properties
        elif properties is None:
            return
        elif (group := GROUP_KINDS.get(name)) is not None:
            given = _at(properties, group.properties_path)
            for member in _member_types(properties, group.type_path("0")):
                yield from self._uses(template, member, given, (*path, "0"), within)
        elif (embedded := EMBEDDED_KINDS.get(name)) is not None:
            source = properties.part(embedded.source)
            if file := self._file_named(source.args if isinstance(source, GetFile) else source):
                yield program.template(file), properties.part(embedded.arguments)
        else:
            for secret in SECRET_PROPERTIES.get(name, ()):
                self._hide_entry(template, properties, secret)

    def _file_named(self, name: Expr | None) -> str | None:
        if name is None or not isinstance(name.node.value, str):
            return None
        return self._program.bundle.locate(name.node.value, name.span.file)

    # From each destination back to its sources.

    def _hide_parameter(self, template: Template, name: str) -> None:
        found, environment = self._found, self._program.environment
        if name not in template.parameters or name in found.parameters[template.file]:
            return
        found.parameters[template.file].add(name)
        found.values += [
            template.parameters[name].default,
            environment.parameter_defaults.get(name),
        ]
        if template is self._program.root:
            found.values.append(environment.parameters.get(name))
        for caller, properties in self._callers[template]:
            self._hide_entry(caller, properties, name)

    def _hide_entry(self, template: Template, properties: Expr, name: str) -> None:
        if isinstance(properties, MapExpr):
            entries = [properties.entries[name]] if name in properties.entries else []
        else:  # the map is computed: from one that is written here, or else from any of its parts
            maps = (each for each in _all_within(properties) if isinstance(each, MapExpr))
            entries = [each.entries[name] for each in maps if name in each.entries] or [properties]
        for entry in entries:
            self._hide(template, entry)

    def _hide(self, template: Template, expression: Expr) -> None:
        self._found.expressions.add(expression)
        self._found.values += [expression.node.value] if expression.constant else []
        self._pending.append((template, expression))

    def _follow(self, template: Template, expression: Expr) -> None:
        if expression in self._followed:
            return
        self._followed.add(expression)
        if expression.constant:
            self._found.literals.append(expression)
        elif isinstance(expression, GetParam | ParameterRef):
            named = expression.args.part(0) or expression.args
            if isinstance(named.node.value, str):
                self._hide_parameter(template, named.node.value)
        elif isinstance(expression, GetFile):
            self._found.files.update(filter(None, [self._file_named(expression.args)]))
        elif isinstance(expression, GetAttr):
            self._follow_attribute(template, expression)
        elif isinstance(expression, If):  # its condition only chooses
            branches = filter(None, [expression.then, expression.otherwise])
            self._pending += ((template, branch) for branch in branches)
        elif not isinstance(expression, GetResource):
            self._pending += ((template, child) for child in expression.children())

    def _follow_attribute(self, template: Template, call: GetAttr) -> None:
        """Through the resources that only hand a value on."""
        name, attribute = (
            str(call.resource.node.value),
            call.attribute and call.attribute.node.value,
        )
        if (resource := template.resources.get(name)) is None:
            return
        if resource.type == "OS::Heat::Value" and resource.properties is not None:
            self._hide_entry(template, resource.properties, "value")
        for inner in self._inside[template, name]:
            if (output := inner.outputs.get(str(attribute))) is not None:
                self._hide(inner, output.value)


def _at(expression: Expr | None, path: tuple[Value, ...]) -> Expr | None:
    for key in path:
        expression = expression and expression.part(key)
    return expression


def _member_types(properties: Expr, first: tuple[Value, ...]) -> list[str]:
    """Those that are written out. A chain has a list of them, of which `first` is the first."""
    written = _at(properties, first[:-1] if first[-1] == 0 else first)
    value = written.node.value if written else None
    return [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
    ]


def _all_within(expression: Expr) -> Iterator[Expr]:
    pending, seen = [expression], {expression}
    while pending:
        yield (each := pending.pop())
        new = {*each.children()} - seen
        seen |= new
        pending += new
