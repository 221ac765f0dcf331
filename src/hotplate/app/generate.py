"""generate: a project that describes and adopts cloud objects that exist."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hotplate.app.workspace import CloudChoice, Workspace
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudIdentity
from hotplate.errors import UsageError
from hotplate.importing.generating.drafts import Draft, Omission
from hotplate.importing.generating.listing import read_project
from hotplate.importing.generating.outside import outside_objects
from hotplate.importing.generating.owners import Holding, Owners, held_in_heat, held_in_state
from hotplate.importing.generating.selection import select
from hotplate.importing.generating.template import Composer, free_name
from hotplate.project.generated import STACK, AdoptingStage, refuse_to_overwrite, write_project

_STAGE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,199}")  # it begins the stack's name


class Generated(NamedTuple):
    """What a template was written for. With no resources, nothing was written."""

    resources: Mapping[str, Draft]
    left_out: Sequence[Omission]


def generate(
    workspace: Workspace, choice: CloudChoice, folder: Path, named: Sequence[str], stage: str
) -> Generated:
    """Write the project for the objects with these ids or names or, with none, for all."""
    if not _STAGE_NAME.fullmatch(stage):
        advice = "Start with a letter, and use letters, digits, `_` and `-`."
        raise UsageError(f"{stage!r} cannot be the name of a stage", advice)
    refuse_to_overwrite(folder)
    transport = workspace.cloud(None, choice)
    held = list(held_in_state(workspace.store, transport.identity.project_id))
    composer, left_out = asyncio.run(_compose(Cloud(transport), held, named))
    if composer.drafts:
        # Under a name that is taken, `up` would delete that stack's resources.
        usual = f"{stage}-{STACK}"
        name = free_name(usual, {each.name for each in workspace.store.stacks()}, "-")
        adopting = AdoptingStage(
            stage,
            _cloud_settings(transport.identity),
            None if name == usual else name,
            composer.adoptions(),
            composer.ignored_changes(),
        )
        write_project(folder, composer.template(), adopting)
    return Generated(composer.drafts, left_out)


async def _compose(
    cloud: Cloud, held: Sequence[Holding], named: Sequence[str]
) -> tuple[Composer, list[Omission]]:
    listing = await read_project(cloud, Owners([*held, *await held_in_heat(cloud)]))
    drafts, left_out = select(listing, named)
    return Composer(drafts, await outside_objects(cloud, listing, drafts)), left_out


def _cloud_settings(identity: CloudIdentity) -> dict[str, str | bool]:
    if identity.kind == "sandbox":
        return {"sandbox": True}
    is_from_openrc = identity.auth_url == f"{identity.name}/v3"
    return {} if is_from_openrc else {"cloud": identity.name}
