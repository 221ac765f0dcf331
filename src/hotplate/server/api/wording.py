"""Heat's words, for the few messages that its clients and test suites match on."""

from __future__ import annotations

import re

from hotplate.engine.runtime.context import STATE_CHANGED
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.nodes import path_to
from hotplate.language.program import Program
from hotplate.state.records import COMPLETE, IN_PROGRESS
from hotplate.tree.embedded import REMOTE_STACK

_NO_PARAMETER = re.compile(r"there is no parameter '([^']*)'")
# A cause may open with the name of Heat's exception, such as WaitConditionTimeout.
_RESOURCE_FAILURE = re.compile(
    r"(Resource [A-Z]+ failed): ([^:\s]+): ((?:[A-Z][a-z]+){2,}: )?(.*)", re.DOTALL
)


def reworded(text: str) -> str:
    return _NO_PARAMETER.sub(r"The Parameter (\1) was not provided.", text)


def stack_reason(action: str, status: str, reason: str) -> str:
    """The reason of a root stack, or of a nested one, given that of the row that holds it."""
    if reason == STATE_CHANGED and status in (COMPLETE, IN_PROGRESS):
        return f"Stack {action} {'completed successfully' if status == COMPLETE else 'started'}"
    if failure := _RESOURCE_FAILURE.fullmatch(reason):
        opening, address, kind, cause = failure.groups("")
        path = ".".join(f"resources.{name}" for name in address.split("/"))
        return f"{opening}: {kind}{path}: {cause}"
    return reason


def path_of(program: Program, found: Diagnostic) -> list[str]:
    if found.span.file == program.root.file or found.chain:
        return path_to(program.template(found.span.file).document, found.span)
    return []


def heat_summary(program: Program, found: Diagnostic) -> str | None:
    """What Heat says of this fault, to stand before our own account of it."""
    path = path_of(program, found)
    if _NO_PARAMETER.match(found.message) and path[2:3] == ["properties"]:
        return f"Property error: : {'.'.join(path[:4])}: : {reworded(found.message)}"
    if found.code == "missing-parameter" and len(path) == 2 and not found.chain:
        return f"The Parameter ({path[1]}) was not provided."
    if found.message.endswith("is not a known version"):
        return "The template version is invalid"
    return None


def heat_refusal(program: Program, found: Diagnostic, region: str) -> str | None:
    """The whole message, where it is matched whole. The findings still give the place."""
    if found.code == "facade-mismatch":
        return found.message
    return _remote_refusal(program, found, region)


def _remote_refusal(program: Program, found: Diagnostic, region: str) -> str | None:
    """What Heat says of an unknown section in the template of an OS::Heat::Stack."""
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
