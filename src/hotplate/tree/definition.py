"""A resource's definition, once it is evaluated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from hotplate.catalog import Rename
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import Properties, Unknown, Value
from hotplate.tree.trace import NOTHING, Mark, Trace

Path: TypeAlias = tuple[Value, ...]  # the keys and indexes that lead into a value


class Resolved(NamedTuple):
    """A definition with every expression evaluated."""

    properties: Properties
    # By path within the properties. The empty path stands for all that no longer one covers.
    traces: Mapping[Path, Trace] = {}
    metadata: Value = {}
    update_policy: Properties = {}
    deletion_policy: str = "Delete"
    external_id: str | Unknown | None = None
    other_trace: Trace = NOTHING  # of all but the properties
    faults: Sequence[Diagnostic] = ()
    renames: Sequence[Rename] = ()
    opaque: bool = False  # not even the names of the properties are known
    hidden: Sequence[Path] = ()  # within the properties: what is secret by where it goes
    kept: Properties = {}  # the masked form of each ignored property that keeps a stored value

    def trace_at(self, path: Path) -> Trace:
        for length in range(len(path), -1, -1):
            if (trace := self.traces.get(path[:length])) is not None:
                return trace
        return NOTHING

    @property
    def trace(self) -> Trace:
        return self.other_trace.union(*self.traces.values())

    @property
    def secret_names(self) -> list[str]:
        if not any(Mark.SECRET in trace for trace in self.traces.values()):
            return []
        return [name for name in self.properties if Mark.SECRET in self.trace_at((name,))]
