"""Better words for faults, from what only a view of the whole tree shows.

It goes by a finding's code, place and fields, and never by its words.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from hotplate.catalog import type_names
from hotplate.check.model import CheckModel
from hotplate.check.rules import lookalikes
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.functions.base import ARGUMENTS, Call
from hotplate.language.functions.conditions import Equals
from hotplate.language.functions.references import GetAttr, GetParam, GetResource
from hotplate.language.spelling import suggestion
from hotplate.language.template import Template
from hotplate.tree.groups import ResourceChain, ResourceGroup

_MISFITS = ("wrong-type", "parameter-value", "broken-constraint", ARGUMENTS)


def advised(model: CheckModel, diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    # Comparing is how a template asks whether a key is there.
    probes = {
        side.span for _, call in model.calls() if isinstance(call, Equals) for side in call.sides
    }
    for found in _without_echoes(list(diagnostics)):
        if found.code == "path-misses" and found.span in probes and not found.looks_misspelt:
            continue
        template = model.templates.get(found.span.file)
        call = model.call_at(found.span)
        if found.code == "unknown-type":
            yield _about_type(model, found)
        elif template is not None and call is not None and call.args.constant:
            yield _about_call(model, found, call, template)
        elif template is not None and found.code == "unknown-property":
            yield _about_property(found, template)
        else:
            yield found


def _without_echoes(diagnostics: list[Diagnostic]) -> Iterator[Diagnostic]:
    """The findings, with one in place of two where a call taken for a map has the wrong type."""
    causes = {each.span: each for each in diagnostics if each.code in lookalikes.CODES}
    misfits = {each.span for each in diagnostics if each.code in _MISFITS}
    json_paths = {each.span for each in diagnostics if each.code == "path-into-json"}
    for found in diagnostics:
        if found.code in _MISFITS and (cause := causes.get(found.span)):
            yield found._replace(
                message=f"{found.message}: {cause.message}", help=cause.help, value=None
            )
        elif found.code in lookalikes.CODES and found.span in misfits:
            continue
        elif not (found.code == "path-misses" and found.span in json_paths):
            yield found


def _about_type(model: CheckModel, found: Diagnostic) -> Diagnostic:
    users = (each.node for each in model.resources.values())
    node = next(
        (each for each in users if each.target.fault and each.type_span == found.span), None
    )
    if node is None:
        return found
    name, mapped = node.target.name, model.program.environment.registry.top.entries
    otherwise = "Map it in an environment's resource_registry."
    if name.endswith((".yml", ".json", ".hot")):
        return found._replace(help="A nested template's name must end in .yaml or .template.")
    message = found.message
    if name != node.type_name:
        message += f", to which the registry maps {node.type_name}"
    return found._replace(
        message=message, help=suggestion(name, [*type_names(), *mapped], otherwise)
    )


def _about_property(found: Diagnostic, template: Template) -> Diagnostic:
    if (key := found.key) in template.version.resource_keys and key != "description":
        return found._replace(help=f"Outdent it: {key} stands beside properties, not in them.")
    return found


def _about_call(model: CheckModel, found: Diagnostic, call: Call, template: Template) -> Diagnostic:
    written = call.args.node.value
    name, *rest = written if isinstance(written, list) and written else [written]
    if found.code == "path-misses":
        subject = ", ".join(map(str, [name, *rest]))
        found = found._replace(message=f"in [{subject}], {found.message}", value=None)
    if isinstance(call, GetParam):
        if found.code == "unknown-parameter" and name in template.resources:
            return found._replace(help=f"It is a resource: write get_resource: {name}")
        if found.code in _MISFITS and name:
            source = f"The value comes from the parameter {name!r}."
            return found._replace(help=f"{source} {found.help}".strip())
    elif found.code == "unknown-resource" and name in template.parameters:
        if isinstance(call, GetResource | GetAttr):
            return found._replace(help=f"It is a parameter: write get_param: {name}")
    elif isinstance(call, GetAttr) and rest and found.code in (*_MISFITS, "path-misses"):
        group = model.named_in(template, name)
        if group and isinstance(group.node.target.group, ResourceGroup | ResourceChain):
            return _about_group(found, name, [str(each) for each in rest])
    return found


def _about_group(found: Diagnostic, group: str, question: list[str]) -> Diagnostic:
    attribute, *path = question
    if attribute.startswith(("resource.", "attributes", "refs_map", "removed_")):
        return found
    member = "0"
    if found.code == "path-misses":
        if attribute == "refs" or not path or not path[-1].isdecimal():
            return found
        member = path.pop()
    elif found.got != "list":
        return found
    picked = f"resource.{member}" if attribute == "refs" else f"resource.{member}.{attribute}"
    advice = (
        "A group's attribute is a list with an item for each member, and a path applies to each."
        f" For one member, write get_attr: [{', '.join([group, picked, *path])}]"
    )
    return found._replace(help=advice)
