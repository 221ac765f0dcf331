"""graph."""

from __future__ import annotations

import os

import click

from hotplate.app import Workspace
from hotplate.cli.in_heat import or_in_heat
from hotplate.cli.options import Inputs, formats, input_options, pass_workspace
from hotplate.cli.stage_options import chosen_stage, stage_option
from hotplate.cli.terminal import say, say_json
from hotplate.errors import NotFoundError, UsageError
from hotplate.graph.deployed import picture_of_stack
from hotplate.graph.diagrams import abridged, as_dot, as_mermaid
from hotplate.graph.page import as_html
from hotplate.graph.picture import Box
from hotplate.graph.written import picture_of_template
from hotplate.language.bundle import TEMPLATE_SUFFIXES
from hotplate.language.program import Program


@click.command()
@click.argument("subject", metavar="STACK|TEMPLATE", type=click.Path(readable=False))
@stage_option()
@input_options
@formats("mermaid", "dot", "html", "json")
@click.option("--all", "whole", is_flag=True, help="In Mermaid and DOT, draw every group in full.")
@pass_workspace
@or_in_heat(stack="subject", has_cloud=False)
def graph(workspace: Workspace, subject: str, inputs: Inputs, format: str, whole: bool) -> None:
    """Draw the resources of a stack or a template, and their dependencies.

    Arrows follow the order of creation. The HTML file stands alone, and works offline.

    \b
      hotplate graph web --format html > web.html
      hotplate graph main.yaml -e prod.yaml --format dot | dot -Tsvg > main.svg
    """
    picture = _picture(workspace, subject, inputs)
    if format == "json":
        say_json(picture.to_json())
    elif format == "html":
        say(as_html(picture).rstrip())
    else:
        write = as_dot if format == "dot" else as_mermaid
        say(write(picture if whole else abridged(picture)).rstrip())


def _picture(workspace: Workspace, subject: str, inputs: Inputs) -> Box:
    if chosen := chosen_stage():
        subject = chosen.stack_name(workspace, subject)
    if chosen or ("/" not in subject and not os.path.isfile(subject)):  # noqa: PTH113 (it never raises)
        try:
            stack = workspace.stack(subject.encode(errors="replace").decode())
        except NotFoundError:
            if chosen or not subject.endswith(TEMPLATE_SUFFIXES):
                raise
        else:
            if any(inputs):
                raise UsageError(f"{subject} is a stack, and only a template takes inputs")
            return picture_of_stack(workspace.store, stack, workspace.limits)
    return picture_of_template(Program(inputs.bundle(subject, workspace.limits), workspace.limits))
