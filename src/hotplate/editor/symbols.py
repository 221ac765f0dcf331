"""What may be written at a place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from hotplate.catalog import Property
from hotplate.editor import vocabulary
from hotplate.editor.attributes import attributes_of, keys_of, member_of
from hotplate.editor.context import Context
from hotplate.editor.places import Place, Step
from hotplate.editor.vocabulary import Symbol, keywords
from hotplate.language.constraints import AllowedValues
from hotplate.language.environment import SECTIONS
from hotplate.language.nodes import ListNode
from hotplate.language.paths import follow
from hotplate.language.values import Value
from hotplate.language.versions import ALIASES, VERSIONS
from hotplate.tree.reader import Reader
from hotplate.tree.scope import Node


def symbols_at(context: Context, place: Place) -> list[Symbol]:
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


def _hot_path(context: Context, place: Place) -> list[Step]:
    """The path, with the keys of the format spelt as HOT spells them."""
    path = list(place.path)
    if context.template.version.format != "hot":
        for at in (0, 2):
            if at < len(path):
                path[at] = str(path[at]).lower().replace("dependson", "depends_on")
    return path


def _takes_a_call(context: Context, place: Place) -> bool:
    match _hot_path(context, place):
        case ["conditions", _, *_] | ["outputs", _, "value" | "condition", *_]:
            return True
        case ["resources", _, "properties"] | ["resources", _, "type" | "depends_on", *_]:
            return False
        case ["resources", _, _, *_]:
            return True
    return False


def _in_template(context: Context, place: Place) -> Iterator[Symbol]:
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
    context: Context, node: Node, path: Sequence[Step], place: Place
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


def _in_call(context: Context, place: Place, function: str, depth: int) -> Iterator[Symbol]:
    """`depth` is where the function's arguments begin in the path."""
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
            yield from keys_of(_followed(context, context.scope.parameters.get(name), path, place))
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


def _followed(context: Context, value: Value, path: Sequence[Value], place: Place) -> Value:
    assert context.scope is not None
    return follow(value, path, Reader(context.scope), place.node.span) if path else value


def _in_environment(context: Context, place: Place) -> Iterator[Symbol]:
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
