"""generate: a template of cloud objects that exist."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from hotplate.app import CloudChoice, Workspace
from hotplate.app import generate as use_case
from hotplate.cli.options import cloud_options, format_option, pass_workspace
from hotplate.cli.terminal import counted, note, plain, say, say_json
from hotplate.errors import HotplateError


@click.command()
@click.argument("folder", type=click.Path(readable=False, path_type=Path))
@cloud_options
@click.option(
    "--from",
    "named",
    metavar="ID",
    multiple=True,
    help="Only this object and all that it needs. A name will do if nothing else has it.",
)
@click.option(
    "--stage",
    "stage_name",
    metavar="NAME",
    default="live",
    show_default=True,
    help="The stage that adopts the objects.",
)
@format_option
@pass_workspace
def generate(
    workspace: Workspace,
    folder: Path,
    cloud: CloudChoice,
    named: Sequence[str],
    stage_name: str,
    format: str,
) -> None:
    """Write a template of a project's objects, and a hotplate.toml that adopts them.

    It only reads the cloud, skips what a stack here or in Heat owns, and overwrites no file.

    \b
      hotplate generate shop --os-cloud prod
      cd shop && hotplate up --stage live
    """
    done = use_case.generate(workspace, cloud, folder, named, stage_name)
    if format == "text" or not done.resources:
        note(*_omissions(done))
    if not done.resources:
        raise HotplateError("there is no object to write a template for")
    if format == "json":
        resources = [
            {"address": name, "type": each.type, "id": each.id, "gaps": each.gaps}
            for name, each in done.resources.items()
        ]
        left_out = [each._asdict() for each in done.left_out]
        say_json({"stage": stage_name, "resources": resources, "left_out": left_out})
    else:
        say(plain(f"Wrote {counted(len(done.resources), 'resource')} to {folder / 'main.yaml'}."))
        note(f"To adopt them, run `hotplate up --stage {stage_name}` in that folder.")


def _omissions(done: use_case.Generated) -> Iterator[str]:
    if done.left_out:
        yield "Left out:"
    for each in done.left_out:
        if each.stack is None:
            what = filter(None, (each.kind, each.name, each.id != each.name and each.id))
            yield plain(f"  {' '.join(map(str, what))}: {each.reason}")
    owned = Counter(each.reason for each in done.left_out if each.stack is not None)
    for reason, number in owned.items():
        yield plain(f"  {counted(number, 'object')}: {reason}")
    gaps = [f"  {name}: {gap}" for name, each in done.resources.items() for gap in each.gaps]
    if any("user_data" in each.ignored for each in done.resources.values()):
        gaps.append("  every server: its user_data is not read, and is in ignore_changes")
    if gaps:
        yield "Not in the template:"
        yield from map(plain, gaps)
