"""`check` and `explain`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import click

from hotplate.check import FORMATS, CloudName, Finding, Ruleset, merged, present, render, summary
from hotplate.check.explanations import Explanation, codes, explanation
from hotplate.cli.options import FILE, Inputs, format_option, formats, ignore_option, input_options
from hotplate.cli.ruleset import ruleset_options
from hotplate.cli.stage_options import chosen_stage, stage_option
from hotplate.cli.terminal import counted, has_colour, note, paint, plain, say, say_json, table
from hotplate.errors import HotplateError, UsageError
from hotplate.language.bundle import Bundle, is_url
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.limits import Limits
from hotplate.project.discovery import Folder, discover
from hotplate.project.folders import FolderCheck, LookUp
from hotplate.project.settings import (
    SETTINGS_FILE,
    Settings,
    Stack,
    hold_to_known_codes,
    settings_for,
)
from hotplate.project.sources import absolute
from hotplate.project.stage_check import check_stages
from hotplate.project.stage_sources import as_named_here


class _Job(NamedTuple):
    template: str
    inputs: Inputs
    ruleset: Ruleset = Ruleset()  # of its stage


class _Target(NamedTuple):
    """What one argument asks to be checked."""

    jobs: Sequence[_Job]
    folder: Folder
    inputs: Inputs
    ignore: Sequence[str]
    ruleset: Ruleset
    findings: Sequence[Finding] = ()  # in hotplate.toml


@click.command()
@click.argument("paths", metavar="TEMPLATE|FOLDER...", nargs=-1, type=FILE)
@stage_option("Check only this stage of hotplate.toml. It needs no TEMPLATE or FOLDER.")
@input_options
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--fix", is_flag=True, help="Make the edits that are certain, such as retired names.")
@ignore_option
@ruleset_options
@click.option("--os-cloud", metavar="NAME", help="Also look up the objects that the stack names.")
@formats(*FORMATS)
def check(
    paths: Sequence[str],
    inputs: Inputs,
    strict: bool,
    fix: bool,
    ignore: Sequence[str],
    ruleset: Ruleset,
    os_cloud: str | None,
    format: str,
) -> None:
    """Find mistakes in templates, and in all that they include.

    In a folder, it checks every template. Parameters need no values. The stacks of hotplate.toml
    are checked in each stage, with the types of the outputs that they read.
    """
    if not paths:
        if (chosen := chosen_stage()) is None:
            click.get_current_context().fail("Missing argument 'TEMPLATE|FOLDER...'.")
        paths = [str(chosen.project.folder)]
    limits = Limits.from_environment()
    targets = [_target(path, inputs, ignore, ruleset, limits) for path in paths]
    look_up = None if os_cloud is None else _cloud_look_up(os_cloud)
    for target in targets if fix else ():
        _fix(target, limits)
    findings: list[Finding] = []
    undecided = 0
    for target in targets:
        run, unreadable = _run(target, limits, look_up)
        findings += (*target.findings, *unreadable, *run.findings())
        undecided += run.undecided
    findings = merged(findings)
    if report := render(findings, format, colour=has_colour(sys.stdout)):
        say(f"{report}\n" if format == "text" else report)
    _conclude(findings, sum(len(target.jobs) for target in targets))
    if undecided:
        note(
            f"Left for `up` to judge, once the values are known: {counted(undecided, 'assertion')}."
        )
    if any(strict or each.diagnostic.severity == "error" for each in findings):
        raise click.exceptions.Exit(1)


def _target(
    path: str, inputs: Inputs, ignore: Sequence[str], ruleset: Ruleset, limits: Limits
) -> _Target:
    settings = settings_for(Path() if is_url(path) else path)
    ignore = (*ignore, *settings.ignore)
    ruleset = ruleset.joined(settings.rules.load(limits))
    if Path(path).name == SETTINGS_FILE and os.path.isfile(path):  # noqa: PTH113 (it never raises)
        path = str(settings.folder)
    folder, stacks, faults = _stacks_at(path, settings._replace(ignore=ignore), limits)
    if not stacks and not faults:
        return _Target([_Job(path, inputs)], folder, inputs, ignore, ruleset)
    jobs = []
    for template, environments, parameters, rules in stacks:
        listed = {key: [value] for key, value in parameters.items()}
        own = inputs._replace(parameters={**listed, **inputs.parameters})
        if environments and not inputs.environments:
            own = own._replace(environments=[os.path.relpath(each) for each in environments])
            note(plain(f"{os.path.relpath(template)}: with {', '.join(own.environments)}"))
        jobs.append(_Job(str(template), own, rules.load(limits)))
    return _Target(jobs, folder, inputs, ignore, ruleset, present(as_named_here(faults)))


def _stacks_at(
    path: str, settings: Settings, limits: Limits
) -> tuple[Folder, Sequence[Stack], list[Diagnostic]]:
    """The stacks that a folder or a template stands for, and the faults of their project."""
    chosen = chosen_stage()
    stages = [settings.stage(chosen.stage.name)] if chosen else settings.stages.values()
    staged, faults = check_stages(stages, limits, settings.ignore)
    settings = settings._replace(stacks=staged if chosen else [*settings.stacks, *staged])
    if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
        folder, stacks = Folder(), settings.stacks_of(Path(path))
    else:
        folder = discover(Path(path), settings, limits) if not chosen else Folder()
        # A project's own folder stands for all its stacks, wherever their templates are.
        is_whole = absolute(path) == settings.folder
        own = (s for s in staged if is_whole or s.template.is_relative_to(absolute(path)))
        stacks = [*folder.stacks, *(each for each in own if each not in folder.stacks)]
        if is_whole and faults:
            return folder, stacks, faults
        if not stacks:
            raise UsageError(f"there is no template in {path}")
    return folder, stacks, faults if any(each in staged for each in stacks) else []


def _run(
    target: _Target, limits: Limits, look_up: LookUp | None = None
) -> tuple[FolderCheck, list[Finding]]:
    """The finished check, and the findings on files that could not even be loaded."""
    run = FolderCheck(target.folder, target.ignore, target.ruleset, limits, look_up)
    unreadable = []
    rest = (
        _Job(str(path), target.inputs._replace(parameters={}, parameter_files={}))
        for path in run.check_the_rest()
    )
    for template, inputs, ruleset in chain(target.jobs, rest):
        try:
            run.add(inputs.sources(template, limits), ruleset)
        except TemplateError as error:
            unreadable += present(error.diagnostics, _bundle_without_files(template))
    return run, unreadable


def _bundle_without_files(template: str) -> Bundle:
    """Enough to name a file that could not be read as the user would."""
    return Bundle(
        template, {}, origin="" if is_url(template) else str(Path(template).absolute().parent)
    )


def _fix(target: _Target, limits: Limits) -> None:
    from hotplate.project.fixing import fix_files

    run, _ = _run(target, limits)  # what cannot be read is reported by the check that follows
    for name, count in fix_files(run.results).items():
        note(plain(f"{name}: made {counted(count, 'edit')}"))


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
        line += f" --fix can correct {fixable}."
    note(f"{line} `hotplate explain CODE` says more." if findings else line)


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
        if format == "json":
            say_json(page._asdict())
        else:
            say(*_page(page))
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
