"""Checks what flows between the stacks of a stage, with no cloud, state or secret at hand."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from hotplate.check.inputs import OutputRef, from_stack, input_faults, no_such_output
from hotplate.check.walk import model_of
from hotplate.errors import HotplateError
from hotplate.language.bundle import is_url
from hotplate.language.diagnostics import Diagnostic, Span, warning
from hotplate.language.program import Program
from hotplate.language.types import ERROR, STRING, type_of
from hotplate.language.values import Unknown, Value
from hotplate.limits import Limits
from hotplate.project.settings import Stack
from hotplate.project.sources import load_bundle
from hotplate.project.stage_sources import missing_files, stack_order
from hotplate.project.stages import StackDefinition, Stage
from hotplate.tree.reader import output
from hotplate.tree.scope import TemplateScope
from hotplate.tree.secrecy import secrecy_of
from hotplate.tree.trace import Mark


def check_stages(
    stages: Iterable[Stage],
    limits: Limits,
    ignore: Collection[str] = (),
    overrides: Mapping[Path, str] = {},
) -> tuple[list[Stack], list[Diagnostic]]:
    """Each stack of each stage, with a typed value for every input, and the findings on those.

    The findings are in hotplate.toml. The templates' own are left to a check of the stacks.
    """
    checks = [_StageCheck(stage, limits, overrides) for stage in stages]
    findings = dict.fromkeys(found for each in checks for found in each.findings)
    kept = [each for each in findings if each.severity == "error" or each.code not in ignore]
    return [stack for each in checks for stack in each.stacks], kept


class _StageCheck:
    def __init__(self, stage: Stage, limits: Limits, overrides: Mapping[Path, str]) -> None:
        self._limits, self._overrides = limits, overrides
        self._rules = stage.rules
        self._read = {
            each.stack for stack in stage.stacks.values() for each in stack.reads.values()
        }
        self._roots: dict[str, TemplateScope] = {}  # of the stacks that are read
        self.stacks: list[Stack] = []
        order, self.findings = stack_order(stage)
        for stack in (stage.stacks[key] for key in order):
            missing = list(missing_files(stack))
            self.findings += missing
            if not missing and not any(map(is_url, [stack.template, *stack.environments])):
                self._add(stack)

    def _add(self, stack: StackDefinition) -> None:
        secret = [*stack.variables, *stack.files]
        values: dict[str, Value] = {
            **stack.parameters,
            **{name: Unknown(STRING) for name in secret},
        }
        for name, source in stack.reads.items():
            value, is_secret = self._output(source, stack.places.parameters[name])
            values[name] = from_stack(value, source.stack)
            secret += [name] if is_secret else []
        with suppress(HotplateError):  # the check of its template reports that
            values = self._fitting(stack, values, secret)
        environments = list(map(Path, stack.environments))
        self.stacks.append(Stack(Path(stack.template), environments, values, self._rules))

    def _output(self, source: OutputRef, span: Span) -> tuple[Value, bool]:
        """What is known of an output, and whether it is secret. Of a secret, that is the type."""
        root = self._roots.get(source.stack)
        if root is None or not root.template.readable:
            return Unknown(ERROR), False
        if source.output not in root.template.outputs:
            self.findings.append(no_such_output(source, root.template.outputs, span))
            return Unknown(ERROR), False
        value, trace, faults = output(root, source.output)
        is_secret = Mark.SECRET in trace or Mark.GENERATED in trace
        if faults:
            return Unknown(ERROR), is_secret
        return Unknown(type_of(value)) if is_secret and value is not None else value, is_secret

    def _fitting(
        self, stack: StackDefinition, values: dict[str, Value], secret: list[str]
    ) -> dict[str, Value]:
        """The values, without those that are reported here, so that no finding comes twice."""
        bundle = load_bundle(
            stack.template, stack.environments, values, self._limits, self._overrides
        )
        program = Program(bundle, self._limits)
        self._warn_of_unhidden(stack, program, secret)
        program = Program(bundle._replace(outside_parameters=tuple(secret)), self._limits)
        faults = input_faults(program, stack.reads, stack.places)
        self.findings += faults.values()
        if stack.key in self._read and (scopes := model_of(program, complete=False).scopes):
            self._roots[stack.key] = scopes[0]
        declared = program.root.parameters
        values = values | {name: Unknown(ERROR) for name in faults}
        return {name: value for name, value in values.items() if name in declared}

    def _warn_of_unhidden(
        self, stack: StackDefinition, program: Program, secret: list[str]
    ) -> None:
        for name in (each for each in secret if each in stack.reads):
            if name in program.root.parameters and not secrecy_of(program).hides(
                program.root, name
            ):
                message = f"the output {stack.reads[name]} is secret, and {name!r} is not hidden"
                advice = "Give that parameter `hidden: true`."
                span = stack.places.parameters[name]
                self.findings.append(warning("unhidden-secret", message, span, advice))
