"""Heat's words, for the few messages that its clients and test suites match on.

A finding is recognized by its code and its place. A stack's reason and an output's error are
stored as text alone, so those two are parsed.
"""

from __future__ import annotations

import re

from hotplate.language.diagnostics import Diagnostic
from hotplate.language.nodes import MapNode, path_to
from hotplate.language.program import Program
from hotplate.language.versions import VERSION_KEYS
from hotplate.state.records import COMPLETE, IN_PROGRESS, STATE_CHANGED, Action, Status
from hotplate.tree.embedded import REMOTE_STACK

_NO_PARAMETER = re.compile(r"there is no parameter '([^']*)'")
# A cause may open with the name of Heat's exception, such as WaitConditionTimeout.
_RESOURCE_FAILURE = re.compile(
    r"(Resource [A-Z]+ failed): ([^:\s]+): ((?:[A-Z][a-z]+){2,}: )?(.*)", re.DOTALL
)


def reworded(text: str) -> str:
    """A message, with Heat's sentence for each parameter that does not exist."""
    return _NO_PARAMETER.sub(r"The Parameter (\1) was not provided.", text)


def stack_reason(action: Action, status: Status, reason: str) -> str:
    """The reason of a root stack, or of a nested one, given that of the row that holds it."""
    if reason == STATE_CHANGED and status in (COMPLETE, IN_PROGRESS):
        return f"Stack {action} {'completed successfully' if status == COMPLETE else 'started'}"
    if failure := _RESOURCE_FAILURE.fullmatch(reason):
        opening, address, kind, cause = failure.groups("")
        if cause.startswith("Went to status"):  # on this, Tacker tries another availability zone
            kind = "ResourceInError: "
        path = ".".join(f"resources.{name}" for name in address.split("/"))
        return f"{opening}: {kind}{path}: {cause}"
    return reason


def path_of(program: Program, found: Diagnostic) -> list[str]:
    """The keys that lead to a finding in its template, or none if it is in another file."""
    if found.span.file == program.root.file or found.chain:
        return path_to(program.template(found.span.file).document, found.span)
    return []


def heat_summary(program: Program, found: Diagnostic) -> str | None:
    """What Heat says of this fault, to stand before our own account of it."""
    path = path_of(program, found)
    if found.code == "unknown-parameter" and path[2:3] == ["properties"]:
        place = ".".join(path[:4])
        return f"Property error: : {place}: : The Parameter ({found.key}) was not provided."
    if found.code == "missing-parameter" and len(path) == 2 and not found.chain:
        return f"The Parameter ({path[1]}) was not provided."
    if found.code == "invalid-template" and _is_at_version(program, found):
        return "The template version is invalid"
    return None


def _is_at_version(program: Program, found: Diagnostic) -> bool:
    document = program.template(found.span.file).document
    entries = document.entries if isinstance(document, MapNode) else {}
    return any(entries[key].span == found.span for key in VERSION_KEYS if key in entries)


def heat_refusal(program: Program, found: Diagnostic, region: str) -> str | None:
    """Heat's whole message, for the faults where clients match it whole."""
    if found.code == "facade-mismatch":
        return found.message
    # The other is an unknown section in the template of an OS::Heat::Stack.
    if not found.chain or found.code != "invalid-template":
        return None
    definitions = program.template(found.chain[-1].file).resources.values()
    if not any(each.span == found.chain[-1] and each.type == REMOTE_STACK for each in definitions):
        return None
    path = path_of(program, found)
    if len(path) != 1 or path[0] in program.template(found.span.file).version.sections:
        return None
    return (
        f'Failed validating stack template using Heat endpoint at region "{region}" '
        f'due to "ERROR: The template section is invalid: {path[0]}"'
    )
