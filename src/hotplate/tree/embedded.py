"""The types that are given a whole template in a property. Each holds it as a nested stack."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hotplate.language.values import Properties

REMOTE_STACK = "OS::Heat::Stack"


class EmbeddedKind(NamedTuple):
    """How one such type is given its template."""

    source: str  # the property that gives the template
    arguments: str  # and the one that gives its parameters
    is_cloudformation: bool = False  # then `source` names a file, and the reference is an ARN

    def refusals(self, properties: Properties, cloud: Mapping[str, str]) -> Mapping[str, str]:
        """Why properties cannot be deployed on the root stack's `cloud`, by their names."""
        context = properties.get("context")
        if self.is_cloudformation or cloud["kind"] == "sandbox" or not isinstance(context, dict):
            return {}
        region = context.get("region_name")
        elsewhere = isinstance(region, str) and region not in ("", cloud["region"])
        if elsewhere or context.get("credential_secret_id"):
            own = f"region {cloud['region']}" if cloud["region"] else "a login that names no region"
            return {"context": f"all of a stack is on one cloud, and this one has {own}"}
        return {}


EMBEDDED_KINDS: Mapping[str, EmbeddedKind] = {
    REMOTE_STACK: EmbeddedKind("template", "parameters"),
    "AWS::CloudFormation::Stack": EmbeddedKind("TemplateURL", "Parameters", is_cloudformation=True),
}
