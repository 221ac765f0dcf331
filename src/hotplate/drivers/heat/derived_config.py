"""The config that a server is given for one run of a deployment."""

from __future__ import annotations

import uuid
from collections.abc import Iterator

from hotplate.drivers.base import Resource, ResourceError
from hotplate.language.values import Properties, Value


def derive(resource: Resource, source: Properties, action: str) -> Properties:
    properties = resource.properties
    inputs = [*_own_inputs(properties, source), *_standard_inputs(resource, action)]
    config = source.get("config") or ""
    if "input_key" in properties:
        values = {each["name"]: each["value"] for each in inputs}
        config = _filled(source.get("config"), values, properties) or {}
    return {
        "id": str(uuid.uuid4()),  # an agent runs each id once
        "name": properties.get("name") or source.get("name") or resource.name,
        "group": source.get("group") or "Heat::Ungrouped",
        "config": config,
        "options": source.get("options"),
        "inputs": inputs,
        "outputs": source.get("outputs") or [],
    }


def _own_inputs(properties: Properties, source: Properties) -> Iterator[Properties]:
    values = dict(properties.get("input_values") or {})
    for declared in source.get("inputs") or ():
        yield {**declared, "value": values.pop(declared["name"], declared.get("default"))}
    for name, value in values.items():
        yield _input(str(name), value)


def _standard_inputs(resource: Resource, action: str) -> Iterator[Properties]:
    properties, private = resource.properties, resource.private
    transport = properties["signal_transport"]
    yield _input("deploy_server_id", properties["server"], "The server that runs this.")
    yield _input("deploy_action", action, "The action for which it runs.")
    yield _input("deploy_stack_id", resource.stack.api_path, "The deployment's stack.")
    yield _input("deploy_resource_name", resource.address.name, "The deployment's name there.")
    yield _input("deploy_signal_transport", transport, "How to report the outputs.")
    if user := private.get("user"):
        for name in ("auth_url", "username", "user_id", "password", "project_id", "region_name"):
            if user[name]:
                yield _input(f"deploy_{name}", user[name], "For the login that reports.")
    elif "signal_url" in private:
        verb = "PUT" if transport == "TEMP_URL_SIGNAL" else "POST"
        yield _input("deploy_signal_id", private["signal_url"], "Where to report the outputs.")
        yield _input("deploy_signal_verb", verb, "The HTTP method of the report.")
    if transport == "ZAQAR_SIGNAL":
        yield _input("deploy_queue_id", resource.name, "The queue that takes the report.")


def _input(name: str, value: Value, description: str = "") -> Properties:
    return {"name": name, "type": "String", "description": description, "value": value}


def _filled(part: Value, values: Properties, properties: Properties) -> Value:
    """A structured config with each `{get_input: NAME}` replaced."""
    if isinstance(part, list):
        return [_filled(item, values, properties) for item in part]
    if not isinstance(part, dict):
        return part
    if len(part) == 1 and isinstance(name := part.get(properties["input_key"]), str):
        if name not in values and properties["input_values_validate"] == "STRICT":
            raise ResourceError(
                f"The Parameter ({name}) was not provided.", "Add it to `input_values`."
            )
        return values.get(name)
    return {key: _filled(item, values, properties) for key, item in part.items()}
