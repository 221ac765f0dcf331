"""The file of a saved plan: one line that says what it is, and then the plan, encrypted."""

from __future__ import annotations

import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hotplate.errors import HotplateError, UsageError
from hotplate.state.vault import Key

_MARK = b"hotplate-plan "


def write_plan_file(path: Path, key: Key, contents: Any) -> None:
    """Write the file whole or not at all, for its owner alone. It overwrites only a plan."""
    heading = f"{_MARK.decode()}{version('hotplate')} {key.fingerprint}\n"
    try:
        if path.exists() and not _is_replaceable(path):
            raise UsageError(f"{path} exists, and is not a saved plan", "Name another file.")
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".plan") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            draft.write_bytes(heading.encode() + key.seal(contents, heading))
            draft.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write the plan {path}: {error.strerror}") from None


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK)) in (_MARK, b"")


def read_plan_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read the plan {path}: {error.strerror}") from None


def opened(path: Path, data: bytes, key: Key) -> Any:
    """What `write_plan_file` was given. It raises if any byte of the file has changed."""
    first, _, sealed = data.partition(b"\n")
    words = first.decode(errors="replace").split(" ")
    if not first.startswith(_MARK) or len(words) != 3:
        raise HotplateError(f"{path} is not a saved plan", "`hotplate plan --out FILE` writes one.")
    _, made_by, fingerprint = words
    if fingerprint != key.fingerprint:
        raise HotplateError(
            f"{path} was made with another encryption key, or has been altered",
            "Name the key that made it in HOTPLATE_KEY_FILE, or make a new plan.",
        )
    try:
        contents = key.open(sealed, " ".join(words) + "\n")
    except HotplateError:
        raise HotplateError(f"{path} has been altered or cut short", "Make a new plan.") from None
    if made_by != version("hotplate"):
        message = f"{path} was made by hotplate {made_by}, and this is {version('hotplate')}"
        raise HotplateError(message, "Use that version, or make a new plan.")
    return contents
