"""A stack's name and id, and the one cloud and project that it belongs to."""

from __future__ import annotations

import re
import uuid

from hotplate.cloud.transport import CloudIdentity
from hotplate.errors import ConflictError, UsageError
from hotplate.state.records import Stack, StackCloud

_STACK_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,254}")


def new_stack(name: str, cloud: CloudIdentity) -> Stack:
    if not _STACK_NAME.fullmatch(name):
        raise UsageError(
            f"Invalid stack name {name!r}",
            "A name starts with a letter, and has up to 255 letters, digits, `_`, `.` or `-`.",
        )
    home = StackCloud(cloud.kind, cloud.name, cloud.auth_url, cloud.region, cloud.project_id)
    return Stack(str(uuid.uuid4()), name, cloud.project_id, home)


def identity_of(stack: Stack) -> CloudIdentity:
    own = stack.cloud
    return CloudIdentity(own.kind, own.name, own.auth_url, own.region, own.project_id)


def check_cloud(stack: Stack, cloud: CloudIdentity) -> None:
    own = identity_of(stack)
    if own._replace(name="") != cloud._replace(name=""):
        raise ConflictError(
            f"stack {stack.name} is on {_describe(own)}, not on {_describe(cloud)}",
            "Give the stack's own cloud, or choose another name for a new stack.",
        )


def _describe(cloud: CloudIdentity) -> str:
    if cloud.kind == "sandbox":
        return "the sandbox"
    return f"{cloud.auth_url} (region {cloud.region}, project {cloud.project_id})"
