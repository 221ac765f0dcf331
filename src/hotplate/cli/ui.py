"""ui."""

from __future__ import annotations

import os
import sys
import threading
import webbrowser
from contextlib import suppress

import click

from hotplate.app import Workspace
from hotplate.cli.options import pass_workspace
from hotplate.cli.stage_options import stage_option
from hotplate.cli.terminal import is_terminal, note, say
from hotplate.console.running import Console


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="Listen on this port of 127.0.0.1.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
@stage_option("Read the state that this stage of hotplate.toml names.")
@pass_workspace
def ui(workspace: Workspace, port: int, no_browser: bool) -> None:
    """Watch the stacks in a browser.

    The console only reads. It listens on loopback, and needs the token in the URL that it prints.
    That works once, and a new URL is printed when it has been used.
    """
    console = Console(workspace, port)

    def print_url() -> None:
        with suppress(OSError):  # nobody may be reading any more
            say(console.new_url(on_use=print_url))

    print_url()
    note("The console is at that URL, which works once. Ctrl-C stops it.")
    if not no_browser and is_terminal(sys.stdout) and _has_desktop():
        threading.Thread(target=webbrowser.open, args=[console.new_url()], daemon=True).start()
    with suppress(KeyboardInterrupt):
        console.run()


def _has_desktop() -> bool:
    """Whether there is a desktop. Without one, Python would start a text browser here."""
    return sys.platform == "darwin" or bool(os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"))
