"""lsp."""

from __future__ import annotations

from importlib.util import find_spec

import click

from hotplate.extras import missing_extra
from hotplate.limits import Limits


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
def lsp() -> None:
    """Run the language server, on standard input and output. An editor starts it."""
    if find_spec("pygls") is None:
        raise missing_extra("editor", "the language server")
    from hotplate.editor.server import serve

    serve(Limits.from_environment())
