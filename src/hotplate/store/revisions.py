"""Revisions: the files and values that a stack was asked to follow. They never change."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import field

from hotplate.errors import NotFoundError
from hotplate.language.bundle import Bundle, Signals
from hotplate.state.forms import Form
from hotplate.state.shared_values import Cut, StoredValues, ValuesToWrite, cut, merged
from hotplate.state.vault import Vault
from hotplate.store import statements as sql
from hotplate.store.database import Database
from hotplate.store.shared_values import load_values, write_values
from hotplate.store.tables import file_uses, files

FILES_LOCK = "files"  # keeps a purge from a file that is found, and not yet marked as used
_OUTSIDE = re.compile(r"^/|(^|/)\.[^/]+/")  # absolute, or through `..` or a dot-folder


class Manifest(Form):
    """A bundle as it is stored, with a digest in the place of each file."""

    template: str = field(name="template")
    files: dict[str, str] = field(name="files")
    environments: tuple[str, ...] = field(name="environments")
    parameters: dict[Any, Any] = field(name="parameters")
    parameters_win: bool = field(name="parameters_win")
    origin: str = field(name="origin")
    outside: Sequence[str] | None = field(name="outside", default=None)
    outside_parameters: Sequence[str] = field(name="outside_parameters", default=[])
    secret_outputs: Sequence[str] = field(name="secret_outputs", default=[])
    signals: Signals = field(name="signals", default="direct")


def add(
    database: Database, connection: sa.Connection, vault: Vault, stack_id: str, bundle: Bundle
) -> int:
    """The number of a revision that holds the bundle: the newest, if that already does."""
    key, values = vault.key, ValuesToWrite(vault, stack_id)
    parameters = merged({"parameters": cut(dict(bundle.parameters))})
    digests = {name: key.digest(text) for name, text in bundle.files.items()}
    manifest = Manifest(
        bundle.template,
        digests,
        bundle.environments,
        parameters.rest["parameters"],
        bundle.parameters_win,
        bundle.origin,
        list(bundle.outside),
        list(bundle.outside_parameters),
        list(bundle.secret_outputs),
        bundle.signals,
    ).dump()
    stored, shared = values.link(Cut(manifest, parameters.links))
    newest = connection.execute(sql.NEWEST_REVISION, {"stack": stack_id}).first()
    if newest and key.digest(key.open(newest.manifest, stack_id)) == key.digest(stored):
        return int(newest.number)
    # Sorted, so that two writers of the same files take their locks in one order.
    texts = dict(sorted((digest, bundle.files[name]) for name, digest in digests.items()))
    database.lock(connection, FILES_LOCK, shared=True)
    connection.execute(
        database.insert(files).on_conflict_do_nothing(),
        [{"digest": digest, "content": key.seal(text, digest)} for digest, text in texts.items()],
    )
    connection.execute(
        database.insert(file_uses).on_conflict_do_nothing(),
        [{"stack_id": stack_id, "digest": digest} for digest in texts],
    )
    write_values(connection, values)
    number = newest.number + 1 if newest else 1
    connection.execute(
        sql.ADD_REVISION,
        {
            "stack_id": stack_id,
            "number": number,
            "manifest": key.seal(stored, stack_id),
            "shared": shared,
            "created_at": time.time(),
        },
    )
    return number


def find(connection: sa.Connection, stack_id: str, number: int) -> sa.Row[Any, Any]:
    """A revision as it is stored. It raises if there is none."""
    if revision := connection.execute(sql.REVISION, {"stack": stack_id, "nth": number}).first():
        return revision
    newest = connection.execute(sql.NEWEST_REVISION, {"stack": stack_id}).first()
    if newest and 0 < number < newest.number:
        raise NotFoundError(
            f"revision {number} has been erased by `hotplate purge --trim`",
            "To return to it, deploy its files again.",
        )
    raise NotFoundError(f"the stack has no revision {number}", "`hotplate history` lists them.")


def read(connection: sa.Connection, vault: Vault, stack_id: str, number: int) -> Bundle:
    revision = find(connection, stack_id, number)
    key, values = vault.key, StoredValues(vault)
    load_values(connection, values, [revision.shared])
    manifest = Manifest.load(values.open(revision.manifest, stack_id))
    found = connection.execute(sql.FILES, {"digests": [*{*manifest.files.values()}]})
    texts = {digest: key.open(content, digest) for digest, content in found}
    if (outside := manifest.outside) is None:  # the first release did not say, so go by the names
        outside = [name for name in manifest.files if manifest.origin and _OUTSIDE.search(name)]
    return Bundle(
        manifest.template,
        {name: texts[digest] for name, digest in manifest.files.items()},
        manifest.environments,
        manifest.parameters,
        manifest.parameters_win,
        manifest.origin,
        tuple(outside),
        tuple(manifest.outside_parameters),
        tuple(manifest.secret_outputs),
        manifest.signals,
    )
