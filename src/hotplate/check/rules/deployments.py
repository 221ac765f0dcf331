"""Configs that never run on their server, or that are not what their users take them for."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.address import Address
from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource, outline_of
from hotplate.check.topology import SERVER
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.spelling import nearest, suggestion
from hotplate.language.values import Unknown, Value, has_unknown
from hotplate.tree.groups import DeploymentGroup

_DEPLOYMENTS = ("OS::Heat::SoftwareDeployment", "OS::Heat::StructuredDeployment")
_CONFIGS = ("OS::Heat::SoftwareConfig", "OS::Heat::StructuredConfig", "OS::Heat::SoftwareComponent")


def check(model: CheckModel) -> Iterator[Diagnostic]:
    deployments = model.of_type(*_DEPLOYMENTS)
    for deployment in deployments:
        if server := model.origin(deployment.properties["server"], SERVER):
            yield from _server_listens(model, deployment, server, "server")
        yield from _inputs(model, deployment)
        yield from _misspelt_inputs(model, deployment)
    for group in model.resources.values():
        # Where its servers are those of a large group, only their sources tell which they are.
        if isinstance(group.node.target.group, DeploymentGroup) and group.node.child is None:
            for source in group.resolved.trace_at(("servers",)):
                server = model.resources.get(source) if isinstance(source, Address) else None
                if server and server.type == SERVER:
                    yield from _server_listens(model, group, server, "servers")
    if deployments:
        yield from _outputs(model)
    for server in model.of_type(SERVER):
        given = server.properties.get("user_data")
        is_config = isinstance(given, Unknown) and given.type.id_of == "heat.software_config"
        if is_config and server.properties["user_data_format"] == "HEAT_CFNTOOLS":
            message = "under the default user_data_format, the server gets only this config's id"
            advice = "Set user_data_format: RAW, or SOFTWARE_CONFIG."
            yield server.warning("config-never-runs", message, ("user_data",), advice)


def _server_listens(
    model: CheckModel, deployment: Resource, server: Resource, key: str
) -> Iterator[Diagnostic]:
    if server.properties.get("user_data_format") not in ("RAW", "HEAT_CFNTOOLS"):
        return
    message = f"the server {server.label} polls for no deployments under its user_data_format"
    place = model.place(server.span_at(("user_data_format",)))
    advice = f"Set user_data_format: SOFTWARE_CONFIG at {place}."
    if server.node.scope is deployment.node.scope:  # only there does Heat see it, and refuse
        yield deployment.error("conflicting-properties", message, (key,), advice)
    else:
        waits = deployment.properties.get("signal_transport") != "NO_SIGNAL"
        report = deployment.error if waits else deployment.warning
        yield report("config-never-runs", message, (key,), advice)


def _inputs(model: CheckModel, deployment: Resource) -> Iterator[Diagnostic]:
    properties = deployment.properties
    config = model.origin(properties.get("config"), "OS::Heat::StructuredConfig")
    given = properties.get("input_values", {})
    if config is None or "input_key" not in properties or not isinstance(given, dict):
        return
    declared = _names(config, "inputs")
    if declared is None or config.is_secret or has_unknown(properties["input_key"]):
        return
    for name in _inputs_read(config.properties.get("config"), properties["input_key"]):
        if name not in given and name not in declared and not name.startswith("deploy_"):
            message = f"{config.label} reads the input {name!r}, which is not given"
            advice = suggestion(name, given, "Add it to input_values.")
            strict = properties["input_values_validate"] == "STRICT"
            report = deployment.error if strict else deployment.warning
            yield report("unknown-input", message, ("input_values",), advice)


def _misspelt_inputs(model: CheckModel, deployment: Resource) -> Iterator[Diagnostic]:
    """Heat passes on an input that is not declared, so only a near miss is reported."""
    config = model.origin(deployment.properties.get("config"), *_CONFIGS)
    declared, given = config and _names(config, "inputs"), deployment.properties.get("input_values")
    if config and declared and isinstance(given, dict):
        for name in given.keys() - declared:
            if meant := nearest(str(name), set(declared) - given.keys()):
                message = f"{config.label} has no input {name!r}"
                at = deployment.span_at(("input_values", name), key=True)
                yield deployment.warning("unknown-input", message, at, f"Did you mean {meant!r}?")


def _inputs_read(config: Value, key: str) -> Iterator[str]:
    if isinstance(config, dict) and len(config) == 1 and isinstance(config.get(key), str):
        yield config[key]
    elif isinstance(config, dict | list):
        for item in config.values() if isinstance(config, dict) else config:
            yield from _inputs_read(item, key)


def _outputs(model: CheckModel) -> Iterator[Diagnostic]:
    in_properties = {
        call.span: resource
        for resource in model.resources.values()
        if resource.node.definition and resource.node.definition.properties
        for call in outline_of([resource.node.definition.properties]).calls
    }
    for call, attribute, deployment in model.attribute_reads():
        if not attribute.constant or deployment.type not in _DEPLOYMENTS:
            continue
        config = model.origin(deployment.properties.get("config"), *_CONFIGS)
        declared = config and _names(config, "outputs")
        kind, name = deployment.node.kind, str(attribute.node.value)
        if config and declared is not None and name not in (*declared, *kind.attributes):
            message = f"{deployment.label} has no attribute {name!r}"
            advice = suggestion(
                name, [*declared, *kind.attributes], f"Add it to the outputs of {config.label}."
            )
            report = user.error if (user := in_properties.get(call.span)) else warning
            yield report("unknown-attribute", message, call.span, advice)


def _names(config: Resource, section: str) -> list[str] | None:
    """Those of a config's inputs or outputs, if all are known."""
    listed = config.properties.get(section, [])
    names = [each["name"] for _, each in maps_in(listed)]
    all_known = isinstance(listed, list) and len(names) == len(listed) and not has_unknown(names)
    return names if all_known else None
