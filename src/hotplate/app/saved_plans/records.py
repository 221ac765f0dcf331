"""What a saved plan holds, and how that becomes a file.

Only the release that wrote a plan reads it, so these records need no stored form of their own.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from hotplate.address import Address
from hotplate.app.binding import Shown
from hotplate.app.review import Review
from hotplate.app.stages.request import StageNames
from hotplate.app.stages.shown import ShownStage
from hotplate.app.workspace import CloudChoice, Workspace
from hotplate.check.inputs import Places, Reads
from hotplate.engine.preparing.prepared import PreparedOperation, Request
from hotplate.errors import HotplateError
from hotplate.graph.picture import Box
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.program import Program
from hotplate.language.values import Unknown, Value
from hotplate.large_values import once_if_large, remembering
from hotplate.limits import Limits
from hotplate.plan.changes import Change, Declared, Plan
from hotplate.project.plan_file import opened, read_plan_file, write_plan_file
from hotplate.state.options import PlanOptions
from hotplate.state.records import Action, Stack
from hotplate.state.shared_values import folded, unfolded
from hotplate.state.vault import Key, read_key_file
from hotplate.store.opening import key_file_of

_UNKNOWN = "\0unknown"  # the one key of a map that stands for a value which is not known yet


class ShownPlan(NamedTuple):
    """The fields of `Plan` that people see."""

    changes: Sequence[Change]
    declared: Declared
    looked_for_drift: bool
    unrepaired: Sequence[str]
    restated: Sequence[str]


class Found(NamedTuple):
    """A stack as a plan found it."""

    stack: Stack  # a new one has version 0, and the id that it will get
    state_digest: str


class SavedStack(NamedTuple):
    """One stack's part of a saved plan."""

    key: str  # its name in the project's file, or else its own
    found: Found
    request: Request  # plans the same again, with no file at hand
    shown: Shown
    # The rest is for showing.
    action: Action
    options: PlanOptions
    plan: ShownPlan
    warnings: Sequence[Diagnostic]
    review: Review
    picture: Box  # of the stack before the plan, with its moves made

    def as_planned(self, limits: Limits) -> PreparedOperation:
        """The operation as it was shown. It cannot be applied."""
        bundle, plan = self.request.bundle, Plan(**self.plan._asdict())
        assert bundle is not None
        program = Program(bundle, limits)
        return PreparedOperation(
            self.found.stack, self.action, bundle, self.options, plan, self.warnings, program
        )


class Source(NamedTuple):
    """The fields of a `StageStack` that say what it reads from others."""

    reads: Reads
    places: Places


class SavedStage(NamedTuple):
    """What a stage's plan needs of hotplate.toml, and what it says of the stacks outside it."""

    names: StageNames
    cloud: CloudChoice
    state: str | None  # the URL that the stage names
    sources: Mapping[str, Source]  # by key
    others: Sequence[Found]  # the stacks that are read, and not planned
    left: Sequence[Stack]  # as in `StagePlan`
    behind: Sequence[str]


class _PlannedPart(NamedTuple):
    key: str
    prepared: PreparedOperation


class _PlannedStage(NamedTuple):
    stage: StageNames
    stacks: Sequence[_PlannedPart]
    left: Sequence[Stack]
    behind: Sequence[str]
    absent: Sequence[str] = ()


class SavedPlan(NamedTuple):
    """The plan of one stack, or of a stage."""

    id: str
    made_at: float
    is_local: bool  # the state was in the home folder, and not at a URL
    stacks: Sequence[SavedStack]  # each after those that it reads
    stage: SavedStage | None = None

    def as_stage_plan(self, limits: Limits) -> ShownStage:
        """The plan of a stage as it was shown."""
        assert self.stage is not None
        parts = [_PlannedPart(each.key, each.as_planned(limits)) for each in self.stacks]
        return _PlannedStage(self.stage.names, parts, self.stage.left, self.stage.behind)


def write_plan(workspace: Workspace, path: Path, saved: SavedPlan) -> None:
    contents = msgspec.to_builtins(saved, builtin_types=[bytes], enc_hook=_encoded)
    write_plan_file(path, _key(workspace), folded(contents))


@remembering()
def read_plan(workspace: Workspace, path: Path) -> SavedPlan:
    """The plan in a file. That takes the encryption key, and neither the state nor a cloud."""
    data = read_plan_file(path)
    contents = unfolded(opened(path, data, _key(workspace)))
    try:
        saved = msgspec.convert(contents, SavedPlan, dec_hook=_decoded)
    except msgspec.ValidationError:
        message = f"{path} was made by another build of hotplate"
        raise HotplateError(message, "Make a new plan.") from None
    return saved._replace(stacks=list(map(_with_unknowns, saved.stacks)))


def _key(workspace: Workspace) -> Key:
    """That of the key file: a state that is still empty may have no data key yet."""
    return read_key_file(key_file_of(workspace.home, workspace.database_url, workspace.key_file))


def _encoded(value: object) -> Any:
    if isinstance(value, Unknown):
        return {_UNKNOWN: value.origin}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Collection):
        return list(value)
    raise NotImplementedError(f"cannot save a value of type {type(value).__name__}")


def _decoded(kind: type, stored: Any) -> Any:
    if kind is Address:
        return Address(stored)
    raise NotImplementedError(f"cannot load a value of type {kind.__name__}")


def _with_unknowns(stack: SavedStack) -> SavedStack:
    changes = [
        change._replace(
            differences=[each._replace(new=_revived(each.new)) for each in change.differences]
        )
        for change in stack.plan.changes
    ]
    return stack._replace(plan=stack.plan._replace(changes=changes))


@once_if_large
def _revived(value: Value) -> Value:
    if isinstance(value, dict) and _UNKNOWN in value:
        return Unknown(origin=value[_UNKNOWN] and Address(value[_UNKNOWN]))
    if isinstance(value, dict):
        return {key: _revived(item) for key, item in value.items()}
    return list(map(_revived, value)) if isinstance(value, list) else value
