"""The one place where an error becomes a message and an exit status."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click

from hotplate.cli.terminal import has_colour, note, paint, plain_lines, say, say_json, silence
from hotplate.errors import HotplateError, UsageError

if TYPE_CHECKING:
    from hotplate.check import Finding

FAILURE = 1
WRONG_CALL = 2
HAS_CHANGES = 3  # of a plan, under --detailed-exitcode
INTERRUPTED = 130  # as shells report SIGINT and SIGPIPE
BROKEN_PIPE = 141

FORMAT_KEY = "hotplate.format"  # in `Context.meta`


@contextmanager
def error_boundary(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except (click.ClickException, click.exceptions.Exit):
        raise
    except (KeyboardInterrupt, click.Abort):
        note("", "Interrupted.")
        ctx.exit(INTERRUPTED)
    except BrokenPipeError:
        silence(sys.stdout)
        ctx.exit(BROKEN_PIPE)
    except Exception as error:
        if os.environ.get("HOTPLATE_DEBUG"):
            raise
        with suppress(OSError):
            _report(_for_users(error), ctx.meta.get(FORMAT_KEY))
        ctx.exit(WRONG_CALL if isinstance(error, UsageError) else FAILURE)


def note_findings(findings: Sequence[Finding]) -> None:
    from hotplate.check import render

    if findings:
        note(render(findings, colour=has_colour(sys.stderr)), "")


def _for_users(error: Exception) -> HotplateError:
    if isinstance(error, HotplateError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return HotplateError(": ".join(map(str, filter(None, [error.filename, error.strerror]))))
    return HotplateError(
        f"{type(error).__name__}: {error}",
        "This is a fault in hotplate. HOTPLATE_DEBUG=1 shows where it happened.",
    )


def _report(error: HotplateError, format: str | None) -> None:
    from hotplate.check import as_json, render, summary
    from hotplate.language.diagnostics import TemplateError

    if isinstance(error, TemplateError):
        from hotplate.app.refusals import findings_of

        findings = findings_of(error)
        note_findings(findings)
        note(f"{summary(findings)}. Nothing was changed.")
        if format == "json":
            say_json(as_json(findings))
        elif format == "markdown":
            _say_markdown(render(findings).split("\n"))
        return
    first, *rest = plain_lines(error.message)
    advice = plain_lines(error.advice) if error.advice else []
    note(f"{paint('error', 'red', bold=True)}: {first}", *(f"  {line}" for line in rest + advice))
    if format == "json":
        say_json({"error": {"message": error.message, "advice": error.advice}})
    elif format == "markdown":
        _say_markdown([first, *rest, *advice])


def _say_markdown(lines: Sequence[str]) -> None:
    """A pipeline posts whatever the command prints, so a refusal must be a comment too."""
    from hotplate.cli.plan_markdown import refusal_markdown

    say(refusal_markdown(lines))
