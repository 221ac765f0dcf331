"""Validating a template. Horizon builds its launch form from the reply."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hotplate.app import RefusedError
from hotplate.check import check
from hotplate.check.walk import model_of
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.parameters import Parameter
from hotplate.language.program import Program
from hotplate.language.template import Template
from hotplate.language.values import Value, has_unknown
from hotplate.server.api.call import Call, Json
from hotplate.server.api.routing import Role, Routes
from hotplate.server.api.submissions import bundle_of
from hotplate.tree.scope import GroupScope, Scope, TemplateScope

routes = Routes()

CFN_TYPES = {
    "string": "String",
    "number": "Number",
    "comma_delimited_list": "CommaDelimitedList",
    "json": "Json",
    "boolean": "Boolean",
}
_CFN_CONSTRAINTS: Mapping[str, Any] = {
    "length": {"min": "MinLength", "max": "MaxLength"},
    "range": {"min": "MinValue", "max": "MaxValue"},
    "modulo": {"step": "Step", "offset": "Offset"},
    "allowed_values": "AllowedValues",
    "allowed_pattern": "AllowedPattern",
    "custom_constraint": "CustomConstraint",
}


@routes.add("POST", "/validate", Role.MEMBER, slow=True)
def validate(call: Call) -> Json:
    program = Program(bundle_of(call), call.service.engine.limits)
    findings = check(program, ignore=call.config.ignore, ruleset=call.service.engine.ruleset)
    if any(each.severity == "error" and not _passes_in_heat(each) for each in findings):
        raise RefusedError(findings, program)
    root, environment = program.root, program.environment.data
    del environment["encrypted_param_names"]
    # Heat registers each template that the root names as a type.
    types = (each.type for each in root.resources.values())
    own = {name: name for name in types if name in program.bundle.files}
    environment["resource_registry"] = own | environment["resource_registry"]
    body = {**_interface(program, root, environment["parameters"]), "Environment": environment}
    if call.flag("show_nested"):
        body |= _nested(program, model_of(program, complete=False).scopes[0])
    return body


def _passes_in_heat(found: Diagnostic) -> bool:
    """Whether Heat validates despite this: inner templates need not fit together yet."""
    return found.code == "unknown-property" and bool(found.chain)


def _interface(program: Program, template: Template, given: Mapping[str, Value]) -> Json:
    defaults = program.environment.parameter_defaults
    interface = {
        "Description": template.description or "No description",
        "Parameters": {
            name: _parameter(each, defaults.get(name), given.get(name))
            for name, each in template.parameters.items()
        },
    }
    if template.parameter_groups:
        interface["ParameterGroups"] = template.parameter_groups
    return interface


def _nested(program: Program, scope: Scope) -> Json:
    nested = {}
    for name, node in scope.nodes.items():
        child, inner = node.child, None
        if isinstance(child, TemplateScope) and node.resolved is not None:
            inner = _interface(program, child.template, node.resolved.properties)
        elif isinstance(child, GroupScope):
            inner = {"Description": "No description", "Parameters": {}}
        if child is not None and inner is not None:
            nested[name] = {"Type": node.type_name, **inner, **_nested(program, child)}
    return {"NestedParameters": nested} if nested else {}


def _parameter(parameter: Parameter, inherited: Value, given: Value) -> Json:
    shown: Json = {
        "Type": CFN_TYPES[parameter.type],
        "Label": parameter.label or parameter.name,
        "Description": parameter.description or "",
        "NoEcho": "true" if parameter.hidden else "false",
    }
    if (default := parameter.default if inherited is None else inherited) is not None:
        shown["Default"] = default
    if given and not has_unknown(given):
        shown["Value"] = given
    if parameter.tags:
        shown["Tags"] = parameter.tags
    for each in parameter.constraints:
        shown |= cfn_constraint(each.key, each.definition)
    if said := [str(each.description) for each in parameter.constraints if each.description]:
        shown["ConstraintDescription"] = " ".join(said)
    return shown


def cfn_constraint(key: str, definition: Any) -> Json:
    if isinstance(names := _CFN_CONSTRAINTS[key], str):
        return {names: definition}
    return {new: definition[old] for old, new in names.items() if definition.get(old) is not None}
