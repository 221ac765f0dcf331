"""The transports of resources that name none, in a stack whose signals go through Swift."""

from __future__ import annotations

from hotplate.catalog.schema import ResourceType
from hotplate.language.types import STRING
from hotplate.language.values import Properties, Unknown, Value

# Of a handle. Unlike Heat's TEMP_URL_SIGNAL, it gives `curl_cli`, so that scripts stay as they are.
SWIFT_SIGNAL = "SWIFT"

_SIGNALS, _POLLS = "signal_transport", "software_config_transport"
_HANDLES = (
    "AWS::CloudFormation::WaitConditionHandle",
    "OS::Heat::UpdateWaitConditionHandle",
    "OS::Heat::WaitConditionHandle",
)


def swift_transports(kind: ResourceType, given: Properties) -> Properties:
    """The properties that take the place of Heat's defaults. `given` are those of the template."""
    chosen: dict[str, Value] = {}
    if kind.name in _HANDLES:
        chosen[_SIGNALS] = SWIFT_SIGNAL
    elif _SIGNALS in kind.properties:
        chosen[_SIGNALS] = "TEMP_URL_SIGNAL"
    elif _POLLS in kind.properties:
        format = given.get("user_data_format")
        if format == "SOFTWARE_CONFIG" or "user_data_format" not in kind.properties:
            chosen[_POLLS] = "POLL_TEMP_URL"
        elif isinstance(format, Unknown):
            chosen[_POLLS] = Unknown(STRING)
    return {name: value for name, value in chosen.items() if given.get(name) is None}


def needs_direct_signals(properties: Properties, attribute: str) -> bool:
    """Whether this is an attribute of a handle from which a script builds a POST of its own."""
    return attribute in ("endpoint", "token") and properties.get(_SIGNALS) == SWIFT_SIGNAL
