"""What may be written at a place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from hotplate.catalog import Property
from hotplate.editor import vocabulary
from hotplate.editor.places import Place, Step
from hotplate.editor.project import FileContext
from hotplate.editor.vocabulary import Symbol, keywords
from hotplate.language.constraints import AllowedValues
from hotplate.language.environment import SECTIONS
from hotplate.language.nodes import ListNode
from hotplate.language.paths import descend
from hotplate.language.types import describe, type_of
from hotplate.language.values import Value
from hotplate.language.versions import ALIASES, VERSIONS
from hotplate.tree.expand import template_scope_around
from hotplate.tree.reader import Reader
from hotplate.tree.scope import Node, TemplateScope

_ONE_INSIDE = "resource."


def symbols_at(context: FileContext, place: Place) -> list[Symbol]:
    if context.is_environment:
        return list(_in_environment(context, place))
    version = context.template.version
    calls = [at for at, step in enumerate(place.path) if at > 1 and step in version.functions]
    if calls:
        found = list(_in_call(context, place, str(place.path[calls[-1]]), calls[-1] + 1))
    else:
        found = list(_in_template(context, place))
    if place.is_key and len(place.around[-1].value) == 1 and _takes_a_call(context, place):
        found += vocabulary.functions(context, place)
    return found


def _hot_path(context: FileContext, place: Place) -> list[Step]:
    """The path, with the keys of the format spelt as HOT spells them."""
    path = list(place.path)
    if context.template.version.format != "hot":
        for at in (0, 2):
            if at < len(path):
                path[at] = str(path[at]).lower().replace("dependson", "depends_on")
    return path


def _takes_a_call(context: FileContext, place: Place) -> bool:
    match _hot_path(context, place):
        case ["conditions", _, *_] | ["outputs", _, "value" | "condition", *_]:
            return True
        case ["resources", _, "properties"] | ["resources", _, "type" | "depends_on", *_]:
            return False
        case ["resources", _, _, *_]:
            return True
    return False


def _in_template(context: FileContext, place: Place) -> Iterator[Symbol]:
    version = context.template.version
    match _hot_path(context, place), place.is_key:
        case [], True:
            yield from keywords(version.sections)
        case ["heat_template_version"], False:
            dates = [name for name, each in VERSIONS.items() if each.format == "hot"]
            yield from keywords([*ALIASES, *dates])
        case ["parameters"], True:
            yield from vocabulary.declared(vocabulary.parameters(context, context.template), place)
        case ["parameters", _], True:
            yield from keywords(version.parameter_keys)
        case ["parameters", _, "type"], False:
            yield from keywords(version.parameter_types)
        case ["parameters", _, "constraints", int()], _:
            yield from keywords(version.parameter_constraints, is_key=True)
        case ["parameter_groups", int(), "parameters", int()], False:
            yield from vocabulary.parameters(context, context.template)
        case ["resources"], True:
            yield from vocabulary.declared(vocabulary.resources(context), place)
        case ["resources", _], True:
            yield from keywords(version.resource_keys)
        case ["resources", str(name), "type"], False:
            yield from vocabulary.types(context, context.node(name))
        case ["resources", name, "depends_on", *_], False:
            yield from (each for each in vocabulary.resources(context) if each.name != name)
        case ["resources", _, "deletion_policy"], False:
            yield from keywords(version.deletion_policies)
        case ((["resources" | "outputs", _, "condition", *_] | ["conditions", _, *_]), False):
            yield from vocabulary.conditions(context)
        case ["resources", str(name), "properties", *path], _ if node := context.node(name):
            yield from _in_properties(context, node, path, place)
        case ["resources", str(name), "update_policy", *path], _ if node := context.node(name):
            if node.target.kind is not None:
                yield from _in_schema(node.target.kind.update_policy, path, place)
        case ["outputs"], True if context.scope:
            yield from vocabulary.declared(vocabulary.outputs(context.scope), place)
        case ["outputs", _], True:
            yield from keywords(version.output_keys)


def _in_properties(
    context: FileContext, node: Node, path: Sequence[Step], place: Place
) -> Iterator[Symbol]:
    group, member = node.target.group, member_of(node)
    inner = group.properties_path if group else ()
    if group and inner:
        general = tuple(0 if isinstance(step, int) else step for step in path)
        if general == group.type_path("0") and not place.is_key:
            yield from vocabulary.types(context, member_of(node, str(path[-1])))
            return
        if member and tuple(path[: len(inner)]) == inner:
            yield from _in_properties(context, member, path[len(inner) :], place)
            return
        if path and tuple(path) == inner[:-1]:
            yield from keywords(["type", "properties", "metadata"] if place.is_key else [])
            return
    if (template := node.target.template) is not None:
        if place.is_key and not path:
            yield from vocabulary.parameters(context, template)
        elif len(path) == 1 and not place.is_key and str(path[0]) in template.parameters:
            yield from vocabulary.values_of(template.parameters[str(path[0])])
    elif node.target.kind is not None:
        yield from _in_schema(node.target.kind.properties, path, place, node)


def _in_schema(
    schema: Mapping[str, Property], path: Sequence[Step], place: Place, node: Node | None = None
) -> Iterator[Symbol]:
    keys: Mapping[str, Property] | None = schema
    here = None
    for step in path:
        here = (here and here.items) if isinstance(step, int) else (keys or {}).get(step)
        keys = here.schema if here else None
    # A word after a dash is a key too, though its colon has yet to be typed.
    if keys and (place.is_key or (path and isinstance(path[-1], int))):
        yield from vocabulary.properties(keys, path, node)
    elif here is not None and not place.is_key:
        allowed = (each for each in here.constraints if isinstance(each, AllowedValues))
        yield from vocabulary.literals(here.kind, allowed)


def _in_call(context: FileContext, place: Place, function: str, depth: int) -> Iterator[Symbol]:
    """The names that a call can take. Its arguments begin at `depth` in the place's path."""
    within = place.path[depth:]
    if place.is_key or len(within) > 1:
        return
    arguments = place.around[-1]
    before: list[Value] = []
    if within and isinstance(arguments, ListNode):
        before = arguments.value[: int(within[0])]
    match function, before:
        case "get_param", []:
            yield from vocabulary.parameters(context, context.template, with_pseudo=True)
        case "get_param", [str(name), *path] if context.scope:
            yield from keys_of(descend(context.scope.parameters.get(name), path))
        case "Ref", []:
            yield from vocabulary.parameters(context, context.template, with_pseudo=True)
            yield from vocabulary.resources(context)
        case "get_resource" | "get_attr" | "Fn::GetAtt", []:
            own = place.path[1] if _hot_path(context, place)[0] == "resources" else None
            yield from (each for each in vocabulary.resources(context) if each.name != own)
        case "get_attr" | "Fn::GetAtt", [str(name), *path] if node := context.node(name):
            yield from attributes_of(node, path, place.word)
        case "if" | "Fn::If", []:
            yield from vocabulary.conditions(context)
        case "get_file", []:
            yield from vocabulary.files(context, place.word)


def _in_environment(context: FileContext, place: Place) -> Iterator[Symbol]:
    program = context.program
    templates = {"parameters": [program.root], "parameter_defaults": program.templates()}
    match place.path, place.is_key:
        case [], True:
            yield from keywords(SECTIONS)
        case [str(section)], True if section in templates:
            for template in templates[section]:
                yield from vocabulary.parameters(context, template)
        case [str(section), str(name)], False if section in templates:
            for template in templates[section]:
                if name in template.parameters:
                    yield from vocabulary.values_of(template.parameters[name])
        case ["resource_registry", *_], False:
            yield from vocabulary.files(context, place.word)
            yield from vocabulary.types(context, None)


def member_of(node: Node, name: str = "") -> Node | None:
    """The named member of a group, or else any: check opens only a few."""
    members = node.child.nodes if node.child and node.target.group else {}
    return members.get(name) or next(iter(members.values()), None)


def attributes_of(node: Node, path: Sequence[Value], word: str = "") -> Iterator[Symbol]:
    """What can follow in a `get_attr` on a node, after `path`, with the cursor in `word`."""
    if word.startswith(_ONE_INSIDE) and not path:
        yield from _dotted(node, word)
    reader = Reader(template_scope_around(node))
    for each in _named(node, path):
        value = reader.ask(node, [*path, each.name], node.span)
        yield each if reader.faults else each.typed(value)
        reader.faults.clear()


def _named(node: Node, path: Sequence[Value]) -> Iterator[Symbol]:
    group, kind, member = node.target.group, node.target.kind, member_of(node)
    if not path:
        if isinstance(node.child, TemplateScope):
            yield from vocabulary.outputs(node.child)
        elif kind is not None:
            yield from vocabulary.attributes(kind)
        # An autoscaling group alone does not pass other names on to its members.
        if group and member and "outputs" not in group.need_a_path:
            yield from _named(member, ())
    elif group and member and path[0] in group.need_a_path:
        yield from _named(member, path[1:])
    elif str(path[0]).startswith(_ONE_INSIDE):
        _, name, *rest = str(path[0]).split(".", 2)
        if inner := _inside(node, name):
            yield from _named(inner, [*rest, *path[1:]])
    elif group and member and kind and path[0] not in kind.attributes:
        yield from _named(member, path)
    else:
        yield from keys_of(Reader(template_scope_around(node)).ask(node, path, node.span))


def _inside(node: Node, name: str) -> Node | None:
    if isinstance(node.child, TemplateScope):
        return node.child.nodes.get(name)
    return member_of(node, name)


def _dotted(node: Node, word: str) -> Iterator[Symbol]:
    """`resource.NAME` and `resource.NAME.ATTRIBUTE`, which are one word each."""
    _, name, *rest = word.split(".", 2)
    if not rest:
        for inner in node.child.nodes.values() if node.child else ():
            yield Symbol(_ONE_INSIDE + inner.name, "resource", inner.type_name, span=inner.span)
    elif found := _inside(node, name):
        for each in attributes_of(found, (), rest[0]):
            yield each._replace(name=f"{_ONE_INSIDE}{name}.{each.name}")


def keys_of(value: Value) -> Iterator[Symbol]:
    for key, of in (type_of(value).keys or {}).items():
        yield Symbol(str(key), "attribute", describe(of))
