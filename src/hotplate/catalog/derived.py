"""The attributes that follow from a resource's properties alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from hotplate.catalog.schema import ResourceType
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value, has_unknown


def derived_attributes(kind: ResourceType, properties: Properties) -> Mapping[str, Value]:
    """The attributes that the properties decide, with an `Unknown` where its source has one."""
    derive = _DERIVATIONS.get(kind.name)
    return derive(properties) if derive else {}


def _cloud_config(properties: Properties) -> Properties:
    import yaml

    config = properties.get("cloud_config")
    if has_unknown(config):
        return {"config": Unknown(STRING)}
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return {"config": "#cloud-config\n" + yaml.dump(_unshared(config), Dumper=dumper)}


def _unshared(value: Value) -> Value:
    """A copy in which no part occurs twice, so that equal values give equal text, alias-free."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return [_unshared(item) for item in value] if isinstance(value, list) else value


def _config(properties: Properties) -> Properties:
    return {"config": properties.get("config")}


_DERIVATIONS: Mapping[str, Callable[[Properties], Properties]] = {
    "OS::Heat::CloudConfig": _cloud_config,
    # Heat declares this attribute and never fills it.
    "OS::Heat::SoftwareComponent": lambda _: {"config": None},
    "OS::Heat::SoftwareConfig": _config,
    "OS::Heat::StructuredConfig": _config,
    "OS::Heat::TestResource": lambda properties: {"output": properties["value"]},
    # Its `type` only checks the value: under `type: number`, "5" stays text.
    "OS::Heat::Value": lambda properties: {"value": properties.get("value")},
}
