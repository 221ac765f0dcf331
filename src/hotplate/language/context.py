"""What an expression may ask of the stack that it stands in."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.values import Unknown, Value
from hotplate.limits import Limits


class Context(Protocol):
    """The stack, as an expression sees it. The tree implements it for check, plan and deploy."""

    @property
    def limits(self) -> Limits: ...

    @property
    def listening(self) -> bool:
        """Whether anyone hears `warn`. If not, expressions do not look for oddities."""

    def fail(self, diagnostic: Diagnostic) -> Unknown:
        """Report a fault. Evaluation goes on with the result, which silences its echoes."""

    def warn(self, diagnostic: Diagnostic) -> None:
        """Note an oddity that Heat lets pass. Only check listens."""

    def supposing(self) -> AbstractContextManager[None]:
        """Within this, evaluation is in a branch that may never be taken."""

    def as_text(self, unknown: Unknown) -> str | Unknown:
        """What stands for an unknown value within a text. An unknown makes all of it unknown."""

    def parameter(self, name: str, span: Span) -> Value:
        """A parameter or pseudo parameter."""

    def condition(self, name: str, span: Span) -> bool | Unknown: ...

    def reference(self, resource: str, span: Span) -> Value: ...

    def attribute(self, resource: str, name: str, path: Sequence[Value], span: Span) -> Value:
        """An attribute, with `path` applied as the resource's type applies it."""

    def attributes(self, resource: str, span: Span) -> Value:
        """The map of all attributes but `show`."""

    def file(self, name: str, span: Span) -> str | Unknown:
        """The text of a file, named as in the file of `span`."""

    def facade(self, part: str, span: Span) -> Value:
        """`metadata`, `deletion_policy` or `update_policy` of the resource above this stack."""

    def availability_zones(self, span: Span) -> Value: ...
