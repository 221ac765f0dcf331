"""The findings for which one stack, or several, are refused."""

from __future__ import annotations

from collections.abc import Sequence

from hotplate.check import Finding, merged, present
from hotplate.engine.preparing.prepared import RefusedError
from hotplate.language.diagnostics import TemplateError


class StageRefusedError(TemplateError):
    """The refusals of several stacks, each of which has files of its own to quote."""

    def __init__(self, refusals: Sequence[RefusedError]) -> None:
        super().__init__(found for each in refusals for found in each.diagnostics)
        self.refusals = refusals


def findings_of(error: TemplateError) -> list[Finding]:
    """The error's findings as people see them."""
    if isinstance(error, StageRefusedError):
        return merged(found for each in error.refusals for found in findings_of(each))
    program = getattr(error, "program", None)  # there is none if a file could not be read
    return present(error.diagnostics, program and program.bundle)
