"""Writes results to standard output, and notes to standard error.

Text from templates, clouds and users goes through `plain` or `paint`, so that none of it can
steer a terminal.
"""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TextIO

import click

_STATUS_COLOURS = {"COMPLETE": "green", "FAILED": "red", "PROGRESS": "yellow"}
_WIDEST_COLUMN = 60  # a longer cell pushes on its own row only


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def has_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"


def plain(value: object) -> str:
    """The value as one line, with control characters spelled out."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def plain_lines(text: str) -> list[str]:
    return [plain(line.expandtabs()) for line in text.rstrip("\n").split("\n")]


def paint(value: object, colour: str | None = None, **style: Any) -> str:
    """`plain`, in a style that `say` and `note` drop where there is no terminal."""
    return click.style(plain(value), fg=colour, **style)


def status_colour(state: str) -> str | None:
    return _STATUS_COLOURS.get(state.rpartition("_")[2])


def say(*lines: str) -> None:
    """Print a result."""
    if lines:
        click.echo("\n".join(lines), color=has_colour(sys.stdout))


def note(*lines: str) -> None:
    """Print progress or a remark. An operation goes on if nobody is left to read it."""
    if lines:
        try:
            click.echo("\n".join(lines), err=True, color=has_colour(sys.stderr))
        except OSError:
            silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Send the rest nowhere, or Python would fail again as it flushes at exit."""
    with suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


def say_json(data: object) -> None:
    try:
        text = json.dumps(data, indent=2, allow_nan=False)
    except ValueError:  # JSON has no word for YAML's .nan and .inf
        text = json.dumps(json.loads(json.dumps(data), parse_constant=str), indent=2)
    say(text)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Aligned columns that never wrap or clip, so that `grep` and `awk` work on them."""
    cells = [["-" if cell in (None, "") else plain(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, each)), _WIDEST_COLUMN) for each in zip(headings, *cells)]  # noqa: B905
    widths[-1] = 0
    yield paint("  ".join(map(str.ljust, headings, widths)), bold=True)
    for row in cells:
        padded = list(map(str.ljust, row, widths))
        if "STATUS" in headings:
            at = headings.index("STATUS")
            padded[at] = paint(padded[at], status_colour(row[at]))
        yield "  ".join(padded)


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
