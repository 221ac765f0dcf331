"""render."""

from __future__ import annotations

import click

from hotplate.check import check
from hotplate.check.expansion import tree_as_json
from hotplate.cli.options import FILE, Inputs, formats, input_options
from hotplate.cli.terminal import say, say_json
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.project.settings import settings_for


@click.command()
@click.argument("template", type=FILE)
@input_options
@formats("json", "yaml")
def render(template: str, inputs: Inputs, format: str) -> None:
    """Print every resource of the expanded tree, with its properties.

    It needs no cloud. Secrets are masked, and a value that only the deployment will tell is
    {"unknown": TYPE}. A template with an error is refused.

    \b
      hotplate render main.yaml -e prod.yaml > tree.json
    """
    limits = Limits.from_environment()
    program = Program(inputs.bundle(template, limits), limits)
    findings = check(program, ignore=settings_for(program.bundle.origin).ignore)
    if errors := [each for each in findings if each.severity == "error"]:
        from hotplate.app import RefusedError  # slow to load

        raise RefusedError(errors, program)
    if format == "json":
        say_json(tree_as_json(program))
    else:
        import yaml

        say(yaml.safe_dump(tree_as_json(program), sort_keys=False).rstrip())
