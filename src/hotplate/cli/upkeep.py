"""purge, rotate-key and copy-state."""

from __future__ import annotations

from pathlib import Path

import click

from hotplate.app import Workspace, copying
from hotplate.cli.options import FILE, format_option, pass_workspace
from hotplate.cli.stage_options import stage_option
from hotplate.cli.terminal import counted, note, plain, say, say_json
from hotplate.store import opening
from hotplate.store.purging import days_ago, purge_files, purge_stacks
from hotplate.store.trimming import trim_stacks

_stage_option = stage_option("Work on the whole state that this stage of hotplate.toml names.")


@click.command()
@click.option(
    "--older-than",
    "days",
    type=click.IntRange(0, 100_000),
    default=30,
    show_default=True,
    metavar="DAYS",
    help="Only stacks that were deleted, and history that was made, at least so long ago.",
)
@click.option(
    "--trim",
    is_flag=True,
    help="Also erase the old events and revisions of live stacks, and give the space back.",
)
@_stage_option
@format_option
@pass_workspace
def purge(workspace: Workspace, days: int, trim: bool, format: str) -> None:
    """Erase the history of deleted stacks, and the files that no stack uses.

    With --trim, a live stack keeps the events of its latest operation, and the revisions that its
    resources, its snapshots and a plain `rollback` use. `history` still lists every operation.
    """
    database = workspace.store.database
    trimmed = trim_stacks(workspace.store, days_ago(days)) if trim else None
    stacks = purge_stacks(database, days)
    files = purge_files(database)
    if trim:
        database.shrink()
    database.compact()
    if format == "json":
        say_json({"stacks": stacks, "files": files, **(trimmed._asdict() if trimmed else {})})
        return
    say(f"Erased {counted(stacks, 'deleted stack')} and {counted(files, 'file')}.")
    if trimmed:
        events, revisions = counted(trimmed.events, "event"), counted(trimmed.revisions, "revision")
        say(f"Trimmed {events} and {revisions} from live stacks.")


@click.command()
@click.argument("new_key", type=FILE)
@_stage_option
@pass_workspace
def rotate_key(workspace: Workspace, new_key: str) -> None:
    """Make NEW_KEY, a file of 32 or more random bytes, the database's encryption key.

    Processes that are running carry on. Those that start afterwards need the new key.
    """
    old = opening.key_file_of(workspace.home, workspace.database_url, workspace.key_file)
    opening.rotate_key(workspace.store.database, old, Path(new_key))
    say(f"The key is now {plain(new_key)}.")
    note(
        f"Name it in HOTPLATE_KEY_FILE, or put it in the place of {plain(str(old))}.",
        "Keep the old key for as long as you keep the backups that were made before now.",
    )


@click.command()
@click.argument("url")
@_stage_option
@format_option
@pass_workspace
def copy_state(workspace: Workspace, url: str, format: str) -> None:
    """Copy the whole state to an empty one at URL, and verify the copy.

    The copy has the same key. The present state stays as it is.

    \b
      hotplate copy-state s3://BUCKET/PREFIX
      hotplate copy-state postgresql://USER@HOST/DATABASE
      hotplate copy-state FOLDER       for SQLite; or sqlite:///FOLDER/state.db
    """
    copy = copying.copy_state(workspace, url)
    if format == "json":
        say_json({"stacks": copy.stacks, "rows": copy.rows})
    else:
        say(
            f"Copied {counted(copy.stacks, 'stack')} to {plain(copy.label)}, and verified the copy."
        )
    note(
        "To use it, name it in HOTPLATE_DATABASE_URL, or its folder in HOTPLATE_HOME, and name "
        f"{plain(str(copy.key_file))} in HOTPLATE_KEY_FILE.",
        "From then on change no stack through the old state, which has the same cloud objects.",
    )
