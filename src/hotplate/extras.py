"""Tells how to install an optional part of hotplate, from where hotplate itself came."""

from __future__ import annotations

import json
import shlex
import sys
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from hotplate.errors import UsageError


def missing_extra(extra: str, what: str) -> UsageError:
    """hotplate is on no package index, so its name alone would find nothing, or a stranger's."""
    installed = distribution("hotplate")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if (installed.read_text("INSTALLER") or "").strip() == "uv":
        command = ["uv", "pip", "install", "--python", sys.executable]
    else:
        command = [sys.executable, "-m", "pip", "install"]
    if origin.get("dir_info", {}).get("editable"):
        command.append("-e")
    source = unquote(url.path) if url.scheme == "file" else ""
    is_at_hand = source and Path(source).exists()
    command.append(f"{source if is_at_hand else '.'}[{extra}]")
    lead = "Install it with" if is_at_hand else "In a clone of hotplate, run"
    return UsageError(f"{what} needs the extra {extra!r}", f"{lead}: {shlex.join(command)}")
