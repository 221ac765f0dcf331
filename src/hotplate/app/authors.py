"""Who asks for an operation, and from which commit. `history` shows both."""

from __future__ import annotations

import getpass
import os
import subprocess
from contextlib import suppress

from hotplate.engine.preparing.prepared import Request
from hotplate.language.bundle import Bundle, is_url
from hotplate.state.options import Author
from hotplate.state.records import storable

# A runner's own account says nothing, so the person who started its job comes first.
_USER_VARIABLES = ("HOTPLATE_USER", "GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN")


def local_user() -> str | None:
    for name in filter(None, map(os.environ.get, _USER_VARIABLES)):
        return storable(name)
    with suppress(KeyError, OSError):  # a container may run under a number that has no name
        return storable(getpass.getuser())
    return None


def with_author(request: Request, message: str | None = None, *, edited: bool = False) -> Request:
    """The request, with its message and the commit of its template. The engine adds the user.

    `edited` says that it comes from a project's file which is not as it was committed.
    """
    author = _commit_of(request.bundle) if request.bundle and request.bundle.template else Author()
    author = author.evolve(
        message=message and storable(message),
        uncommitted=author.uncommitted or (edited and author.commit is not None),
    )
    return request._replace(options=request.options.evolve(author=author))


def _commit_of(bundle: Bundle) -> Author:
    if is_url(bundle.template) or (commit := _git(bundle.origin, "rev-parse", "HEAD")) is None:
        return Author()
    files = [name for name in bundle.files if not is_url(name) and name not in bundle.outside]
    return Author(commit=commit, uncommitted=is_uncommitted(bundle.origin, *files))


def is_uncommitted(folder: str, *files: str) -> bool:
    return bool(_git(folder, "status", "--porcelain", "--", *files))


def _git(folder: str, *arguments: str) -> str | None:
    """What the command prints, or None where there is no git or no repository."""
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", folder, *arguments]
    try:
        done = subprocess.run(command, capture_output=True, check=True, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.decode(errors="replace").strip()
