"""A stack's operations, and what differs between two of its revisions."""

from __future__ import annotations

import difflib
import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hotplate.app import Workspace
from hotplate.check.findings import masked_lines
from hotplate.check.secrecy import Secrets
from hotplate.console.overview import is_abandoned
from hotplate.console.records import is_same, shown
from hotplate.graph.picture import condition_of
from hotplate.language.program import Program
from hotplate.language.values import Value
from hotplate.plan.state_values import root_parameters
from hotplate.state.options import PlanOptions
from hotplate.state.records import Stack
from hotplate.store.store import Store
from hotplate.tree.secrecy import secrecy_of

_MOST_LINES = 2_000  # of one file's differences


def operations(store: Store, stack: Stack) -> list[dict[str, Any]]:
    """The operations, newest first. `previous` is the revision before each, or 0."""
    done = store.operations(stack.id)
    stopped = stack.operation if is_abandoned(store, stack) else None
    return [
        {
            "number": each.number,
            "state": f"{each.action}_{each.status}",
            "condition": "stopped" if each.number == stopped else condition_of(each.status),
            "asked": list(_asked(each.options)),
            "author": each.options.author and each.options.author.dump(),
            "reason": each.reason,
            "revision": each.revision,
            "previous": previous,
            "started": each.started_at,
            "finished": each.finished_at,
            "cause": each.failures[0].address if each.failures else None,
        }
        for each, previous in zip(done, [0, *(each.revision for each in done)], strict=False)
    ][::-1]


def _asked(options: PlanOptions) -> Iterator[str]:
    """What an operation was told to do that no file or parameter shows."""
    for group, (size, leaving) in options.resize.items():
        without = f", without {', '.join(leaving)}" if leaving else ""
        yield f"Scale {group} to {size:,}{without}."
    yield from (f"Replace {address}." for address in options.replace)
    yield from (f"Adopt an existing object as {address}." for address in options.adopt)
    yield from (f"Restore {address} from a snapshot." for address in options.restore)
    yield from (f"Move {old} to {new}." for old, new in options.moves)
    yield from (f"Protect {pattern}." for pattern in options.protect)
    if options.repair:
        yield "Repair drift."
    if options.empty:
        yield "Delete every resource."
    elif options.earlier is not None:
        yield f"Go back to the stack as operation {options.earlier.operation} left it."


def difference(workspace: Workspace, stack: Stack, old: int, new: int) -> dict[str, Any]:
    """The parameters and files that differ between two revisions. Revision 0 is empty."""
    before = _read(workspace, stack, old) if old else _Revision()
    after = _read(workspace, stack, new)
    # What either revision hides stays hidden in the other.
    hidden = after.hidden | before.hidden
    in_both = before.parameters.keys() & after.parameters.keys()
    parameters = [
        {
            "name": name,
            "old": before.shown(name, hidden, after),
            "new": after.shown(name, hidden, before),
        }
        for name in before.parameters | after.parameters
        if not (name in in_both and is_same(before.parameters[name], after.parameters[name]))
    ]
    files = [
        {"name": name, "lines": _compared(before.lines(name, after), after.lines(name, before))}
        for name in sorted({*before.files, *after.files})
        if before.files.get(name) != after.files.get(name)
    ]
    return {"parameters": parameters, "files": files}


class _Revision(NamedTuple):
    """One side of a comparison. The default is the empty revision before the first."""

    program: Program | None = None
    files: Mapping[str, str] = {}
    parameters: dict[str, Value] = {}
    hidden: frozenset[str] = frozenset()  # the names of parameters
    secrets: tuple[Secrets, ...] = ()

    def shown(self, name: str, hidden: frozenset[str], other: _Revision) -> str | None:
        """A parameter's value. A string is quoted where the other revision has another type."""
        if name not in self.parameters:
            return None
        value = self.parameters[name]
        if isinstance(value, str) and not isinstance(other.parameters.get(name, ""), str):
            value = json.dumps(value, ensure_ascii=False)
        return shown(value, name in hidden)

    def lines(self, name: str, other: _Revision) -> list[str]:
        """A file's lines, with the secrets of both revisions masked."""
        if self.program is None or name not in self.files:
            return []
        bundle, limits = self.program.bundle, self.program.limits
        secrets = Secrets(bundle, limits, list(other.secrets))
        return "\n".join(masked_lines(bundle, name, limits, secrets)).splitlines()


def _read(workspace: Workspace, stack: Stack, number: int) -> _Revision:
    program = Program(workspace.store.bundle(stack.id, number), workspace.limits)
    hidden = frozenset(secrecy_of(program).parameters[program.root.file])
    secrets = Secrets(program.bundle, program.limits)
    return _Revision(
        program, program.bundle.files, dict(root_parameters(program)), hidden, (secrets,)
    )


def _compared(old: list[str], new: list[str]) -> list[str]:
    """A unified diff without its two lines of heading."""
    found = list(itertools.islice(difflib.unified_diff(old, new, lineterm=""), 2, None))
    if (rest := len(found) - _MOST_LINES) > 0:
        return [*found[:_MOST_LINES], f"@@ and {rest:,} more lines @@"]
    return found
