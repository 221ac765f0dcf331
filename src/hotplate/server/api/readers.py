"""What a caller with only the reader role gets in the place of secrets."""

from __future__ import annotations

from hotplate.check.findings import masked_lines
from hotplate.check.secrecy import Secrets
from hotplate.language.nodes import ListNode, MapNode, YamlNode
from hotplate.language.program import Program
from hotplate.language.template import Template
from hotplate.language.values import Value
from hotplate.masking import MASK
from hotplate.server.api.call import Json
from hotplate.state.resources import ResourceState
from hotplate.tree.secrecy import secrecy_of


def masked_template(program: Program, template: Template) -> Value:
    secrets = Secrets(program.bundle, program.limits)
    if template.file not in program.bundle.files or template.file in secrecy_of(program).files:
        return {"description": MASK}  # it is a value, and may be made from anything

    def masked(node: YamlNode) -> Value:
        if isinstance(node, MapNode) and not secrets.hides(node.span):
            return {key: masked(entry) for key, entry in node.entries.items()}
        if isinstance(node, ListNode) and not secrets.hides(node.span):
            return list(map(masked, node.items))
        return MASK if secrets.hides(node.span) else node.value

    return masked(template.document)


def masked_file(program: Program, name: str) -> str:
    if name in secrecy_of(program).files:
        return MASK
    return "\n".join(masked_lines(program.bundle, name, program.limits))


def masked_metadata(row: ResourceState, metadata: Json) -> Json:
    """Metadata with secrets masked, and with what a driver adds: credentials and signals."""
    written = row.contents.metadata or {}

    def is_public(key: str) -> bool:
        if key in written:
            return row.contents.public_metadata and metadata[key] == written[key]
        return row.nests  # a group adds only the state of its scaling

    return {key: value if is_public(key) else MASK for key, value in metadata.items()}


def masked_config(config: Json) -> Json:
    """A config with all its text masked, since nothing records where that came from."""
    inputs = [_masking(each, "value", "default") for each in config.get("inputs") or ()]
    return _masking(config, "config", "options") | ({"inputs": inputs} if inputs else {})


def masked_deployment(deployment: Json) -> Json:
    values = {
        name: dict.fromkeys(deployment[name], MASK)
        for name in ("input_values", "output_values")
        if deployment.get(name)
    }
    # Its reason quotes the guest. The stack's events have that, masked.
    if deployment.get("status") == "FAILED":
        deployment = _masking(deployment, "status_reason")
    return deployment | values


def _masking(record: Json, *keys: str) -> Json:
    return record | {key: MASK for key in keys if record.get(key) not in (None, "", {})}
