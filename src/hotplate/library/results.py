"""What the public API gives and raises. Fields may be added, so none is taken by position."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from hotplate.errors import HotplateError


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A mistake in a template or an environment. Lines and columns count from 1."""

    code: str
    severity: Literal["error", "warning"]
    message: str
    help: str
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.severity}[{self.code}] {self.message}"


@dataclass(frozen=True, kw_only=True)
class Change:
    """What `up` would do to one resource."""

    address: str
    type: str
    action: Literal["create", "update", "replace", "delete"]
    certain: bool  # false where it depends on a value that only the deployment will tell
    because: Sequence[str]  # the properties that cause it
    loses_data: bool  # it deletes a volume, say, or rebuilds a server
    loss: Literal["local", "stored"] | None = None  # only stored data needs `allow_data_loss`


@dataclass(frozen=True, kw_only=True)
class Resource:
    address: str
    type: str
    status: str
    id: str | None  # in the cloud


@dataclass(frozen=True, kw_only=True)
class Stack:
    """A stack as an operation left it. Outputs may be secret, so its `repr` leaves them out."""

    name: str
    id: str
    status: str
    reason: str
    outputs: Mapping[str, Any] = field(repr=False)
    output_errors: Mapping[str, str]
    resources: Mapping[str, Resource] = field(repr=False)  # by address, at every depth


class CheckError(HotplateError):
    """The templates have an error, and nothing was changed. `findings` has the warnings too."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = findings


class OperationError(HotplateError):
    """An operation began and did not succeed. `stack` is how it left things."""

    def __init__(self, message: str, advice: str, stack: Stack) -> None:
        super().__init__(message, advice)
        self.stack = stack
