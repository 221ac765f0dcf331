"""The options that say how servers report back."""

from __future__ import annotations

from functools import wraps
from typing import Any

import click

from hotplate.app.listener import SignalOptions
from hotplate.cli.options import Command, Decorator
from hotplate.language.bundle import Signals

_OPTIONS: list[Decorator] = [
    click.option(
        "--signals",
        type=click.Choice(["swift", "direct"]),
        help="Whether servers report through Swift, or to this command. The stack remembers this.",
    ),
    click.option(
        "--signal-url", metavar="URL", help="Where servers reach this machine, to report back."
    ),
    click.option(
        "--signal-listen", metavar="HOST:PORT", help="Listen here, and not at that URL's address."
    ),
    click.option(
        "--signal-insecure",
        is_flag=True,
        help="Serve secrets to the servers over plain HTTP. The stack remembers this.",
    ),
]


def signal_options(command: Command) -> Command:
    """`--signals` and those that start with `--signal-`. The command gets `signals`."""

    @wraps(command)
    def gather(
        *args: Any,
        signals: Signals | None,
        signal_url: str | None,
        signal_listen: str | None,
        signal_insecure: bool,
        **options: Any,
    ) -> Any:
        given = SignalOptions(signals, signal_url, signal_listen, signal_insecure)
        return command(*args, signals=given, **options)

    gathering: Command = gather
    for option in reversed(_OPTIONS):
        gathering = option(gathering)
    return gathering
