"""Masks a secret that a message holds because a template uses it as a name, a key or a template."""

from __future__ import annotations

from functools import cache

from hotplate.check.findings import distinct, masked_lines
from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.values import texts_in
from hotplate.masking import Masker, leaves
from hotplate.tree.secrecy import secrecy_of

_SHORTEST = 4  # masking a shorter one in ordinary words would give it away


def scrubbed(model: CheckModel, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    if not diagnostics:
        return diagnostics
    program = model.program
    secrecy, unquoted = secrecy_of(program), {*program.bundle.secret_files}
    computed = [
        value
        for scope in model.scopes
        for name, value in scope.parameters.items()
        if secrecy.hides(scope.template, name)
    ]
    # Of a map that is declared hidden, even the keys are secret.
    hidden = [
        scope.parameters[name]
        for scope in model.scopes
        for name, parameter in scope.template.parameters.items()
        if parameter.hidden
    ]
    texts = (*leaves([secrecy.values, computed]), *texts_in(hidden))
    secrets = {text for text in texts if len(text) >= _SHORTEST}

    @cache
    def masker_for(file: str) -> Masker:
        # A default such as "password" may also be a name, which is there for all to read.
        public = "\n".join(masked_lines(program.bundle, file, program.limits))
        return Masker(each for each in secrets if each not in public)

    def scrub(found: Diagnostic) -> Diagnostic:
        if found.span.file in unquoted:
            message = "this file is not a template"
            advice = "It is outside the project, so nothing in it is quoted."
            refusal = Diagnostic("invalid-template", message, Span(found.span.file), advice)
            return refusal._replace(severity=found.severity, chain=found.chain)
        if not secrets:
            return found
        mask = masker_for(found.span.file).mask
        return found._replace(message=mask(found.message), help=mask(found.help))

    return distinct(map(scrub, diagnostics))
