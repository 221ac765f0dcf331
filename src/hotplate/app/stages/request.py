"""Turns a stage of hotplate.toml into requests that need no file and no variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.app.authors import is_uncommitted, with_author
from hotplate.app.workspace import CloudChoice
from hotplate.check.inputs import Places, Reads
from hotplate.check.policies import NO_RULESET, Ruleset
from hotplate.engine.preparing.prepared import Request
from hotplate.errors import UsageError
from hotplate.limits import Limits
from hotplate.project.settings import SETTINGS_FILE, Settings
from hotplate.project.stage_sources import load_bundles
from hotplate.project.stages import Stage
from hotplate.state.declarations import Declarations


class StageNames(NamedTuple):
    """All that the use cases know of a stage as a whole."""

    name: str
    folder: str  # of the project's file
    stacks: Mapping[str, str]  # each one's name in the state, by its key in the file
    other_stages: Sequence[str] = ()


class StageStack(NamedTuple):
    """What one stack is to become."""

    key: str
    request: Request  # its bundle lacks the parameters that come from outputs
    reads: Reads
    places: Places
    new_id: str | None = None  # for the stack, if it is created; by default a random one
    ruleset: Ruleset | None = None  # with none, the stack keeps the rules that it has


class StageRequest(NamedTuple):
    """What some or all of a stage's stacks are to become."""

    stage: StageNames
    stacks: Sequence[StageStack]  # each after those that it reads


def cloud_of(stage: Stage, given: CloudChoice) -> CloudChoice:
    """The stage's cloud. Only a stage that names none takes the one that is given."""
    own = CloudChoice(stage.sandbox, stage.cloud)
    if own == CloudChoice():
        return given
    if given not in (own, CloudChoice()):
        where = "the sandbox" if stage.sandbox else f"the cloud {stage.cloud}"
        raise UsageError(
            f"the stage {stage.name} is on {where}, and another is given",
            "To deploy the same stacks elsewhere, add a stage for that.",
        )
    return own


def names_of(project: Settings, stage: Stage) -> StageNames:
    stacks = {key: stack.name for key, stack in stage.stacks.items()}
    others = [name for name in project.stages if name != stage.name]
    return StageNames(stage.name, str(project.folder), stacks, others)


def load_stage(
    project: Settings,
    stage: Stage,
    keys: Sequence[str],
    limits: Limits,
    common: Request,
    ruleset: Ruleset = NO_RULESET,
    *,
    allow_remote: bool = False,
) -> StageRequest:
    """Read the stacks with these keys or, with none, all. `common` has what they share."""
    if not stage.stacks:
        raise UsageError(f"the stage {stage.name} has no stacks", "Add one, as in [stacks.app].")
    wanted = [stage.stack(key).key for key in keys] or stage.stacks
    ignore = sorted({*common.ignore, *project.ignore})
    ruleset = stage.rules.load(limits).joined(ruleset)
    stacks = []
    for key, bundle in load_bundles(stage, wanted, limits, allow_remote=allow_remote).items():
        stack = stage.stacks[key]
        declarations = stack.declarations or Declarations()
        request = common._replace(bundle=bundle, ignore=ignore, declarations=declarations)
        stacks.append(StageStack(key, request, stack.reads, stack.places, ruleset=ruleset))
    return StageRequest(names_of(project, stage), stacks)


def with_authors(request: StageRequest, message: str | None) -> StageRequest:
    """The request, with its message and each stack's commit, for `history`."""
    edited = is_uncommitted(request.stage.folder, SETTINGS_FILE)
    stacks = [
        each._replace(request=with_author(each.request, message, edited=edited))
        for each in request.stacks
    ]
    return request._replace(stacks=stacks)


def with_replacements(request: StageRequest, wanted: Sequence[str]) -> StageRequest:
    """The request, which also replaces each `KEY:ADDRESS`. A stack that is alone needs no key."""
    addresses: dict[str, list[Address]] = {each.key: [] for each in request.stacks}
    for text in wanted:
        key, _, address = text.partition(":")
        if not (address and key in addresses):
            if len(addresses) > 1:
                raise UsageError(
                    f"--replace {text} names no stack of this run",
                    f"Write it as KEY:ADDRESS, where KEY is one of: {', '.join(addresses)}.",
                )
            [key], address = addresses, text
        addresses[key].append(Address.parse(address))
    stacks = [
        each._replace(request=each.request._replace(replace=addresses[each.key]))
        for each in request.stacks
    ]
    return request._replace(stacks=stacks)
