"""A stack's operations, and what differs between two of its revisions."""

from __future__ import annotations

import difflib
import itertools
from typing import Any

from hotplate.app.workspace import Workspace
from hotplate.check.findings import masked_lines
from hotplate.check.secrecy import Secrets
from hotplate.console.records import shown
from hotplate.engine.reading.outputs import root_parameters
from hotplate.graph.picture import condition_of
from hotplate.language.program import Program
from hotplate.state.records import Stack
from hotplate.store.store import Store
from hotplate.tree.secrecy import secrecy_of

_MOST_LINES = 2_000  # of one file's differences


def operations(store: Store, stack: Stack) -> list[dict[str, Any]]:
    """Newest first. `previous` is the revision that the stack followed before, or 0."""
    done = store.operations(stack.id)
    return [
        {
            "number": each.number,
            "state": f"{each.action}_{each.status}",
            "condition": condition_of(f"{each.action}_{each.status}"),
            "reason": each.reason,
            "revision": each.revision,
            "previous": previous,
            "started": each.started_at,
            "finished": each.finished_at,
            "cause": each.failures[0].address if each.failures else None,
        }
        for each, previous in zip(done, [0, *(each.revision for each in done)], strict=False)
    ][::-1]


def difference(workspace: Workspace, stack: Stack, old: int, new: int) -> dict[str, Any]:
    """Revision 0 is the nothing that comes before the first."""
    before = _Revision(workspace, stack, old) if old else None
    after = _Revision(workspace, stack, new)
    # What either revision hides stays hidden in the other.
    hidden = after.hidden | (before.hidden if before else set())
    old_values, old_files = (before.parameters, before.files) if before else ({}, {})
    parameters = [
        {
            "name": name,
            "old": shown(old_values[name], name in hidden) if name in old_values else None,
            "new": shown(after.parameters[name], name in hidden)
            if name in after.parameters
            else None,
        }
        for name in old_values | after.parameters
        if old_values.get(name) != after.parameters.get(name)
    ]
    files = [
        {
            "name": name,
            "lines": _compared(
                before.lines(name, after) if before else [], after.lines(name, before)
            ),
        }
        for name in sorted({*old_files, *after.files})
        if old_files.get(name) != after.files.get(name)
    ]
    return {"parameters": parameters, "files": files}


class _Revision:
    def __init__(self, workspace: Workspace, stack: Stack, number: int) -> None:
        self._program = program = Program(
            workspace.store.bundle(stack.id, number), workspace.limits
        )
        self._secrets = Secrets(program.bundle, program.limits)
        self.files = program.bundle.files
        self.parameters = dict(root_parameters(program))
        self.hidden = secrecy_of(program).parameters[program.root.file]

    def lines(self, name: str, other: _Revision | None) -> list[str]:
        if name not in self.files:
            return []
        bundle, limits = self._program.bundle, self._program.limits
        secrets = Secrets(bundle, limits, [other._secrets] if other else [])
        return "\n".join(masked_lines(bundle, name, limits, secrets)).splitlines()


def _compared(old: list[str], new: list[str]) -> list[str]:
    """A unified diff without its two lines of heading."""
    found = list(itertools.islice(difflib.unified_diff(old, new, lineterm=""), 2, None))
    if (rest := len(found) - _MOST_LINES) > 0:
        return [*found[:_MOST_LINES], f"@@ and {rest:,} more lines @@"]
    return found
