"""Moves the state to another place: SQLite, PostgreSQL or a bucket."""

from __future__ import annotations

import shutil
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from hotplate.app.workspace import Workspace
from hotplate.errors import ConflictError, UsageError
from hotplate.store.copying import differing_tables, is_empty, read_contents, write_contents
from hotplate.store.database import StoreError
from hotplate.store.lease import refuse_if_leased
from hotplate.store.opening import key_file_of, kind_of, open_store, sqlite_file

_DISCARD = "Go on using the present state. Discard the copy, and copy again to an empty place."


class Copy(NamedTuple):
    """A copy of the state that has been read back, and found equal."""

    label: str  # says where it is, with no password
    key_file: Path
    stacks: int
    rows: int


def copy_state(workspace: Workspace, destination: str) -> Copy:
    """Copy the whole state to an empty one, which is named by a URL or, for SQLite, a folder."""
    home, url = workspace.home, _as_url(destination)
    kind, source = kind_of(url), workspace.store
    source.vault.key  # noqa: B018 (a copy that its key does not open would be of no use)
    key_file = key_file_of(home, workspace.database_url, workspace.key_file)
    stacks = source.stacks()
    for stack in stacks:
        refuse_if_leased(source.database, stack.id)
    contents = read_contents(source.database)
    if is_empty(contents):  # or a backup of the wrong place would pass for a good one
        raise UsageError(
            f"the state {source.database.label} is empty, so there is nothing to copy",
            "Name the state to copy from with --stage, HOTPLATE_DATABASE_URL or HOTPLATE_HOME.",
        )

    with closing(open_store(home, url, key_file)) as target:
        label = target.database.label
        write_contents(target.database, contents)
    if workspace.key_file is None and kind == "sqlite":
        beside = sqlite_file(home, url).with_name("key")
        if not beside.exists():
            shutil.copy(key_file, beside)

    with closing(open_store(home, url, key_file)) as target:
        if differing := differing_tables(contents, read_contents(target.database)):
            raise StoreError(f"the copy in {label} differs in: {', '.join(differing)}", _DISCARD)
    if differing_tables(contents, read_contents(source.database)):
        raise ConflictError("another process has changed the state while it was copied", _DISCARD)
    return Copy(label, key_file, len(stacks), sum(map(len, contents.values())))


def _as_url(destination: str) -> str:
    if not destination:
        raise UsageError("the place to copy to is empty")
    if ":" in destination.partition("/")[0]:
        return destination
    return f"sqlite://{Path(destination).expanduser().absolute() / 'state.db'}"
