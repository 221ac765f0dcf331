"""`check` and `explain`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from pathlib import Path
from typing import NamedTuple

import click

import hotplate.check as checker
from hotplate.check import FORMATS, CloudName, Finding, present, render, summary
from hotplate.check.explanations import Explanation, codes, explanation
from hotplate.check.project import hold_to_known_codes, settings_for, stacks_in
from hotplate.cli.options import FILE, Inputs, format_option, formats, ignore_option, input_options
from hotplate.cli.terminal import counted, has_colour, note, paint, plain, say, say_json, table
from hotplate.errors import HotplateError, UsageError
from hotplate.language.bundle import Bundle, is_url
from hotplate.language.diagnostics import TemplateError
from hotplate.language.program import Program
from hotplate.limits import Limits

LookUp = Callable[[Set[CloudName]], Mapping[CloudName, HotplateError]]


class _Job(NamedTuple):
    template: str
    inputs: Inputs
    ignore: Sequence[str]


@click.command()
@click.argument("paths", metavar="TEMPLATE|FOLDER...", nargs=-1, required=True, type=FILE)
@input_options
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--fix", is_flag=True, help="Make the edits that are certain, such as retired names.")
@ignore_option
@click.option("--os-cloud", metavar="NAME", help="Also look up the objects that the stack names.")
@formats(*FORMATS)
def check(
    paths: Sequence[str],
    inputs: Inputs,
    strict: bool,
    fix: bool,
    ignore: Sequence[str],
    os_cloud: str | None,
    format: str,
) -> None:
    """Find mistakes in templates, and in all that they include.

    In a folder, it checks each template that no other includes. Parameters need no values.
    """
    limits = Limits.from_environment()
    jobs = [job for path in paths for job in _jobs(path, inputs, ignore, limits)]
    look_up = None if os_cloud is None else _cloud_look_up(os_cloud)
    for job in jobs if fix else ():
        _fix(job, limits)
    findings = checker.merged(each for job in jobs for each in _findings(job, limits, look_up))
    if report := render(findings, format, colour=has_colour(sys.stdout)):
        say(report + "\n" * (format == "text"))
    _conclude(findings, len(jobs))
    if any(strict or each.diagnostic.severity == "error" for each in findings):
        raise click.exceptions.Exit(1)


def _jobs(path: str, inputs: Inputs, ignore: Sequence[str], limits: Limits) -> Iterator[_Job]:
    settings = settings_for(Path() if is_url(path) else path)
    ignore = (*ignore, *settings.ignore)
    if os.path.isdir(path):  # noqa: PTH112 (it never raises)
        if not (stacks := stacks_in(Path(path), settings, limits)):
            raise UsageError(f"there is no template in {path}")
    elif not (stacks := settings.stacks_of(Path(path))):
        yield _Job(path, inputs, ignore)
    for template, environments, parameters in stacks:
        own = inputs._replace(parameters={**parameters, **inputs.parameters})
        if environments and not inputs.environments:
            own = own._replace(environments=[os.path.relpath(each) for each in environments])
            note(plain(f"{os.path.relpath(template)}: with {', '.join(own.environments)}"))
        yield _Job(str(template), own, ignore)


def _findings(job: _Job, limits: Limits, look_up: LookUp | None) -> list[Finding]:
    try:
        program = Program(job.inputs.bundle(job.template, limits), limits)
    except TemplateError as error:
        return present(error.diagnostics, _bundle_without_files(job.template))
    absent = look_up(checker.cloud_names(program)) if look_up else None
    found = checker.check(program, ignore=job.ignore, absent=absent)
    return present(found, program.bundle, limits)


def _bundle_without_files(template: str) -> Bundle:
    """Enough to name a file that could not be read as the user would."""
    return Bundle(
        template, {}, origin="" if is_url(template) else str(Path(template).absolute().parent)
    )


def _fix(job: _Job, limits: Limits) -> None:
    from hotplate.check.fixing import fix_files

    try:
        bundle = job.inputs.bundle(job.template, limits)
    except TemplateError:
        return  # it is reported by the check that follows
    found = checker.check(Program(bundle, limits), ignore=job.ignore)
    for name, count in fix_files(bundle, found).items():
        note(plain(f"{bundle.display(name)}: made {counted(count, 'edit')}"))


def _cloud_look_up(name: str) -> LookUp:
    import asyncio

    from hotplate.cloud.client import Cloud
    from hotplate.cloud.openstack import open_cloud
    from hotplate.drivers.lookup import refusals

    if not name:
        raise UsageError("--os-cloud is given an empty name")
    transport = open_cloud(name)

    def look_up(names: Set[CloudName]) -> Mapping[CloudName, HotplateError]:
        refused = asyncio.run(refusals(Cloud(transport), names))
        return {CloudName(*key): error for key, error in refused.items()}

    return look_up


def _conclude(findings: Sequence[Finding], stacks: int) -> None:
    line = f"Checked {counted(stacks, 'stack')}: {summary(findings)}."
    if fixable := sum(bool(each.diagnostic.edits) for each in findings):
        line += f" --fix mends {fixable}."
    note(line + " `hotplate explain CODE` says more." * bool(findings))


def _codes(ctx: click.Context, argument: click.Parameter, start: str) -> list[str]:
    return [code for code in codes() if code.startswith(start)]


@click.command()
@click.argument("code", required=False, shell_complete=_codes)
@format_option
def explain(code: str | None, format: str) -> None:
    """Explain a code that check reports. Without one, list them all."""
    if code is not None:
        hold_to_known_codes([code], "explain")
        page = explanation(code)
        say_json(page._asdict()) if format == "json" else say(*_page(page))
    elif format == "json":
        say_json([explanation(each)._asdict() for each in codes()])
    else:
        rows = ((page.code, page.severity, page.title) for page in map(explanation, codes()))
        say(*table(("CODE", "SEVERITY", "MISTAKE"), rows))


def _page(page: Explanation) -> Iterator[str]:
    yield from (paint(f"{page.code}: {page.title}", bold=True), page.standing, "")
    prose, _, example = page.body.partition("```diff\n")
    yield from prose.splitlines()
    for line in example.removesuffix("```").splitlines():
        yield "  " + paint(line, {"-": "red", "+": "green"}.get(line[0]))
