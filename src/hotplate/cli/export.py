"""export: what a stack was deployed from, as files."""

from __future__ import annotations

from pathlib import Path

import click

from hotplate.app import Workspace
from hotplate.app import export as use_case
from hotplate.cli.options import format_option, pass_workspace, stack_argument
from hotplate.cli.terminal import counted, note, plain, say, say_json


@click.command()
@stack_argument
@click.argument("folder", type=click.Path(readable=False, path_type=Path))
@click.option(
    "--revision",
    type=click.IntRange(1, 2**31 - 1),
    metavar="N",
    help="This revision of `history`, and not the stack's own.",
)
@click.option("--secrets", is_flag=True, help="Write the hidden values too.")
@format_option
@pass_workspace
def export(
    workspace: Workspace, name: str, folder: Path, revision: int | None, secrets: bool, format: str
) -> None:
    """Write the files that a stack was deployed from into a new folder.

    They are main.yaml, the files that it names, and environment.yaml, which holds all of the
    stack's environments and parameters. Secrets are left out unless --secrets is given.

    \b
      hotplate export web deployed
      hotplate plan web -t deployed/main.yaml -e deployed/environment.yaml
    """
    stack = workspace.stack(name)
    revision = revision or stack.revision
    done = use_case.export(workspace.engine, stack, revision, folder, secrets=secrets)
    left_out = list(dict.fromkeys(done.left_out))
    if format == "json":
        say_json({"revision": revision, "files": sorted(done.files), "left_out": left_out})
    else:
        files = counted(len(done.files), "file")
        say(plain(f"Wrote revision {revision} of {stack.name} to {folder}, as {files}."))
    if left_out:
        note("These secrets are left out, and --secrets would write them:")
        note(*(f"  {plain(each)}" for each in left_out))
