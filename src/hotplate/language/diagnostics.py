"""Findings about a template, each tied to a place in a file."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from hotplate.errors import HotplateError
from hotplate.language.types import Kind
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
    # For code that acts on a finding, and must not read its words. They are never shown.
    key: str | None = None  # the name that is unknown
    got: Kind | None = None  # the kind of the offending value
    looks_misspelt: bool = False  # a path's key is much like one that exists
    quotable: bool = True  # False where its line may hold a password that nothing marks as secret

    @property
    def text(self) -> str:
        return self.message if self.value is None else f"{self.message} (got {self.value})"

    def masked(self) -> Diagnostic:
        return self._replace(value=None)

    def as_warning(self) -> Diagnostic:
        return self._replace(severity="warning")

    def relocated(self, moved: Callable[[Span], Span]) -> Diagnostic:
        """This finding with `moved` applied to every place that it names."""
        edits = tuple(Edit(moved(span), text) for span, text in self.edits)
        return self._replace(
            span=moved(self.span), chain=tuple(map(moved, self.chain)), edits=edits
        )

    def __str__(self) -> str:
        return f"{self.span}: {self.text}"


class TemplateError(HotplateError):
    """One or more findings that stop the work."""

    def __init__(self, diagnostics: Diagnostic | Iterable[Diagnostic]) -> None:
        self.diagnostics = (
            (diagnostics,) if isinstance(diagnostics, Diagnostic) else tuple(diagnostics)
        )
        super().__init__("\n".join(map(str, self.diagnostics)), self.diagnostics[0].help)


def warning(code: str, message: str, span: Span, advice: str = "") -> Diagnostic:
    return Diagnostic(code, message, span, advice, severity="warning")


def over_limit(what: str, limit: str, limits: Limits, span: Span) -> Diagnostic:
    """The refusal of `what`, which passes the field of `Limits` named `limit`."""
    return Diagnostic(
        "limit-exceeded",
        f"{what}: the limit {limit} is {getattr(limits, limit):,}",
        span,
        f"If this is meant, raise {variable(limit)}.",
    )
