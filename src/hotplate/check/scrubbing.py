"""Masks a hidden value that a message holds because the template uses it as a name or a key."""

from __future__ import annotations

from functools import cache

from hotplate.check.findings import MASK, masked_lines
from hotplate.check.survey import Survey
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import texts_in

_SHORTEST = 4  # masking a shorter one in ordinary words would give it away


def scrubbed(survey: Survey, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    if not diagnostics:
        return diagnostics
    secrets = {
        text
        for scope in survey.scopes
        for name, parameter in scope.template.parameters.items()
        if parameter.hidden
        for text in texts_in(scope.parameters[name])
        if len(text) >= _SHORTEST
    }
    spellings = sorted({*secrets, *(repr(each)[1:-1] for each in secrets)}, key=len, reverse=True)

    @cache
    def public_text(file: str) -> str:
        return "\n".join(masked_lines(survey.program.bundle, file, survey.program.limits))

    def scrub(text: str, file: str) -> str:
        for secret in spellings:
            # A default such as "password" may also be a name, which is there for all to read.
            if secret in text and secret not in public_text(file):
                text = text.replace(secret, MASK)
        return text

    return [
        each._replace(
            message=scrub(each.message, each.span.file), help=scrub(each.help, each.span.file)
        )
        for each in diagnostics
    ]
