"""Reads the files and the variables of a stage's stacks into bundles."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from hotplate.check.inputs import order_of
from hotplate.errors import HotplateError
from hotplate.language.bundle import Bundle, is_url
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.project.sources import UnreadableError, load_sources
from hotplate.project.stages import StackDefinition, Stage
from hotplate.tree.graph import reachable
from hotplate.tree.secrecy import secrecy_of


def load_bundles(
    stage: Stage, keys: Collection[str], limits: Limits, *, allow_remote: bool = False
) -> dict[str, Bundle]:
    """The bundles of these stacks, each after those that it reads, with all values but outputs.

    Raises TemplateError, with every cycle, missing file and unset variable.
    """
    order, faults = stack_order(stage)
    wanted = [stage.stacks[key] for key in order if key in keys]
    for stack in wanted:
        faults += [*missing_files(stack), *_missing_secrets(stack)]
    if faults:
        raise TemplateError(as_named_here(faults))
    bundles = {stack.key: _bundle(stack, limits, allow_remote) for stack in wanted}
    secret = _outputs_that_feed_secrets(stage, order, bundles, limits)
    return {
        key: bundle._replace(secret_outputs=tuple(sorted(secret[key])))
        for key, bundle in bundles.items()
    }


def stack_order(stage: Stage) -> tuple[list[str], list[Diagnostic]]:
    return order_of({key: (stack.reads, stack.places) for key, stack in stage.stacks.items()})


def as_named_here(faults: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Findings in the project's file, which they now name as the user would."""
    return [each.relocated(lambda span: span._replace(file=_shown(span.file))) for each in faults]


def _shown(path: str) -> str:
    return min(os.path.relpath(path), path, key=len)


def missing_files(stack: StackDefinition) -> Iterator[Diagnostic]:
    """The template and the environments that are not there."""
    yield from _missing_file(stack.template, stack.spans["template"])
    for path in stack.environments:
        yield from _missing_file(path, stack.spans["environments"])


def _missing_file(path: str, span: Span) -> Iterator[Diagnostic]:
    if not is_url(path) and (not os.path.exists(path) or Path(path).is_dir()):  # noqa: PTH110
        yield Diagnostic("missing-file", f"there is no file {_shown(path)}", span)


def _missing_secrets(stack: StackDefinition) -> Iterator[Diagnostic]:
    spans = stack.places.parameters
    for name, path in stack.files.items():
        yield from _missing_file(path, spans[name])
    for name, variable in stack.variables.items():
        value = os.environ.get(variable)
        if not value:  # a CI job gets an empty one for a secret that it may not see
            problem = "is not set" if value is None else "is empty"
        elif value != value.encode(errors="replace").decode():
            problem = "is not UTF-8 text"
        else:
            continue
        message = f"the variable {variable} {problem}, so the parameter {name!r} has no value"
        yield Diagnostic("missing-parameter", message, spans[name])


def _bundle(stack: StackDefinition, limits: Limits, allow_remote: bool) -> Bundle:
    values = {name: os.environ[variable] for name, variable in stack.variables.items()}
    try:
        bundle = load_sources(
            stack.template,
            stack.environments,
            {**stack.parameters, **values},
            stack.files,
            allow_remote=allow_remote,
            limits=limits,
        ).bundle
    except UnreadableError as error:
        fault = Diagnostic("missing-file", error.message, stack.span, error.advice)
        raise TemplateError(as_named_here([fault])) from None
    return bundle._replace(outside_parameters=tuple(sorted([*stack.variables, *stack.files])))


def _outputs_that_feed_secrets(
    stage: Stage, order: list[str], bundles: Mapping[str, Bundle], limits: Limits
) -> Mapping[str, set[str]]:
    """By stack. Its readers count even if they are not deployed now, so they are read as well."""
    readers: dict[str, list[str]] = defaultdict(list)
    for key, stack in stage.stacks.items():
        for source in stack.reads.values():
            readers[source.stack].append(key)
    concerned = reachable(bundles, readers.__getitem__)
    secret: dict[str, set[str]] = defaultdict(set)
    for stack in (stage.stacks[key] for key in reversed(order) if key in concerned):
        if not any(source.stack in concerned for source in stack.reads.values()):
            continue
        with suppress(HotplateError):  # a broken stack must not keep another from being deployed
            files = stack.template, stack.environments
            bundle = bundles.get(stack.key) or load_sources(*files, limits=limits).bundle
            program = Program(bundle._replace(secret_outputs=tuple(secret[stack.key])), limits)
            for name, source in stack.reads.items():
                if secrecy_of(program).hides(program.root, name):
                    secret[source.stack].add(source.output)
    return secret
