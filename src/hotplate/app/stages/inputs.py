"""Gives a stack the outputs that it reads: as they are stored, or as a plan foretells them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hotplate.app.stages.request import StageStack
from hotplate.check.inputs import OutputRef, from_stack, input_faults, no_such_output
from hotplate.engine.engine import Engine
from hotplate.engine.preparing.prepared import PreparedOperation, RefusedError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.program import Program
from hotplate.language.values import Value
from hotplate.limits import Limits
from hotplate.plan.causes import causes
from hotplate.plan.changes import Plan
from hotplate.state.records import DELETE, Stack


class Input(NamedTuple):
    """An output, on its way to a parameter."""

    value: Value  # it may hold `Unknown`
    secret: bool
    causes: Sequence[str] = ()  # of its change, from the first to the nearest


def stored_input(
    engine: Engine, stack: Stack | None, source: OutputRef, span: Span
) -> Input | Diagnostic:
    """The output of a stack that is not about to change."""
    if stack is None or stack.action == DELETE:
        message = f"the stack {source.stack} is not deployed, so {source} has no value"
        return Diagnostic("unknown-output", message, span, f"Deploy {source.stack} too.")
    outputs = engine.outputs(stack)
    if source.output not in outputs.values:
        advice = f"If its template has that output by now, deploy {source.stack} too."
        return no_such_output(source, outputs.values, span)._replace(help=advice)
    if source.output in outputs.errors:
        return _failed_output(source, outputs.errors[source.output], span)
    return Input(outputs.values[source.output], source.output in outputs.secret)


def planned_input(prepared: PreparedOperation, source: OutputRef, span: Span) -> Input | Diagnostic:
    """The output of a stack once its plan is carried out."""
    assert prepared.program is not None
    if (output := prepared.plan.outputs.get(source.output)) is None:
        return no_such_output(source, prepared.program.root.outputs, span)
    if output.error:
        return _failed_output(source, output.error, span)
    chain: Sequence[str] = ()
    if output.parameters or output.resources:
        changes = {change.address: change for change in prepared.plan.changes}
        chain = causes(output, changes, f"{source.stack}:")
    return Input(from_stack(output.value, source.stack), output.secret, chain)


def _failed_output(source: OutputRef, error: str, span: Span) -> Diagnostic:
    return Diagnostic("unknown-output", f"the output {source} has no value: {error}", span)


def bundle_with(
    source: StageStack, inputs: Mapping[str, Input | Diagnostic], limits: Limits
) -> Bundle:
    """The stack's bundle with its inputs. Raises `RefusedError` if one is lacking or misfits."""
    bundle = source.request.bundle
    assert bundle is not None
    given = {name: each for name, each in inputs.items() if isinstance(each, Input)}
    secret = {*bundle.outside_parameters, *(name for name, each in given.items() if each.secret)}
    bundle = bundle._replace(
        parameters={**bundle.parameters, **{name: each.value for name, each in given.items()}},
        outside_parameters=tuple(sorted(secret)),
    )
    program = Program(bundle, limits)
    faults = input_faults(program, source.reads, source.places)
    faults |= {name: each for name, each in inputs.items() if isinstance(each, Diagnostic)}
    if faults:
        raise RefusedError(list(faults.values()), program)
    return bundle


def with_upstream_causes(
    plan: Plan, source: StageStack, inputs: Mapping[str, Input | Diagnostic]
) -> Plan:
    """The plan, in which all that an input changes says why that input changes."""
    chains = {
        name: [*each.causes, f"output {source.reads[name]}"]
        for name, each in inputs.items()
        if isinstance(each, Input)
    }

    def upstream(parameters: Sequence[str]) -> Sequence[str]:
        return next((chains[name] for name in parameters if name in chains), ())

    if not chains:
        return plan
    changes = [
        change._replace(
            differences=[
                each._replace(upstream=upstream(each.parameters)) for each in change.differences
            ]
        )
        for change in plan.changes
    ]
    outputs = {
        name: each._replace(upstream=upstream(each.parameters))
        for name, each in plan.outputs.items()
    }
    return plan._replace(changes=changes, outputs=outputs)
