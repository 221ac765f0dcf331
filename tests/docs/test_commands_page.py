"""docs/commands.md is made from the commands' own help."""

import click

from hotplate import cli
from tests.support.checking import expect_snapshot
from tests.support.command import ROOT

INTRODUCTION = """\
# Commands

<!-- Made by tests/docs/test_commands_page.py: run `make snapshots`. -->

This is what `hotplate COMMAND --help` prints. [Deploying](deploying.md#in-scripts) has the exit \
statuses and the JSON, and [its section on state](deploying.md#state) the environment variables.
"""


def index():
    for heading, section in cli.SECTIONS.items():
        rows = [f"| [`{name}`](#{name}) | {summary} |\n" for name, (_, summary) in section.items()]
        yield f"| {heading} | |\n|---|---|\n{''.join(rows)}"


def helps_below(parent):
    for name in parent.command.list_commands(parent):
        command = parent.command.get_command(parent, name)
        context = click.Context(command, parent, name)
        title = context.command_path.removeprefix("hotplate ")
        yield f"#{'#' * len(title.split())} {title}\n\n```text\n{context.get_help()}\n```\n"
        if isinstance(command, click.Group):
            yield from helps_below(context)


def test_the_page_is_current():
    root = click.Context(cli.hotplate, None, "hotplate", terminal_width=100, help_option_names=[])
    page = "\n".join([INTRODUCTION, *index(), *helps_below(root)])
    expect_snapshot(ROOT / "docs/commands.md", page)
