"""Findings about a template, each tied to a place in a file."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from hotplate.errors import HotplateError
from hotplate.limits import Limits, variable

Severity = Literal["error", "warning"]


class Span(NamedTuple):
    """A stretch of a file. Lines and columns count characters from 1; the end is exclusive."""

    file: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Edit(NamedTuple):
    span: Span
    text: str


class Diagnostic(NamedTuple):
    """One finding.

    `message` and `help` hold names, never computed values. The offending value goes in `value`,
    so that whoever knows it to be made from a secret can drop it.
    """

    code: str
    message: str
    span: Span
    help: str = ""
    value: str | None = None
    severity: Severity = "error"
    edits: tuple[Edit, ...] = ()
    chain: tuple[Span, ...] = ()  # the resources through which the file was reached, root first

    @property
    def text(self) -> str:
        return self.message if self.value is None else f"{self.message} (got {self.value})"

    def masked(self) -> Diagnostic:
        return self._replace(value=None)

    def __str__(self) -> str:
        return f"{self.span}: {self.text}"


class TemplateError(HotplateError):
    """One or more findings that stop the work."""

    def __init__(self, diagnostics: Diagnostic | Iterable[Diagnostic]) -> None:
        self.diagnostics = (
            (diagnostics,) if isinstance(diagnostics, Diagnostic) else tuple(diagnostics)
        )
        super().__init__("\n".join(map(str, self.diagnostics)), self.diagnostics[0].help)


def over_limit(what: str, limit: str, limits: Limits, span: Span) -> Diagnostic:
    """The refusal of `what`, which passes the field of `Limits` named `limit`."""
    return Diagnostic(
        "limit-exceeded",
        f"{what}: the limit {limit} is {getattr(limits, limit):,}",
        span,
        f"If this is meant, raise {variable(limit)}.",
    )
