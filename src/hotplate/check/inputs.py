"""Checks what a project gives to a stack's parameters. The findings stand in hotplate.toml."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from hotplate.address import Address
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.parameters import Parameter
from hotplate.language.program import Program
from hotplate.language.spelling import choices
from hotplate.language.template import bind_parameters
from hotplate.language.types import describe, type_of
from hotplate.language.values import Unknown, Value
from hotplate.tree.graph import in_order
from hotplate.tree.secrecy import secrecy_of


class OutputRef(NamedTuple):
    """An output of another stack of the same stage."""

    stack: str  # its key
    output: str

    def __str__(self) -> str:
        return f"{self.stack}.{self.output}"


class Places(NamedTuple):
    """Where the project's file defines a stack, and where it gives each of its parameters."""

    stack: Span
    parameters: Mapping[str, Span]


Reads = Mapping[str, OutputRef]  # by parameter


def order_of(stacks: Mapping[str, tuple[Reads, Places]]) -> tuple[list[str], list[Diagnostic]]:
    """The stacks' keys, each after those that it reads, and the inputs that allow no such order."""
    faults = []
    for reads, places in stacks.values():
        for name, source in reads.items():
            if source.stack not in stacks:
                message, span = f"there is no stack {source.stack!r}", places.parameters[name]
                advice = choices(source.stack, stacks)
                faults.append(Diagnostic("unknown-output", message, span, advice))
    upstream = {
        key: list(dict.fromkeys(each.stack for each in reads.values() if each.stack in stacks))
        for key, (reads, _) in stacks.items()
    }
    order, cycles = in_order(upstream)
    for cycle in cycles:
        reads, places = stacks[cycle[-1]]
        closing = next(name for name, source in reads.items() if source.stack == cycle[0])
        message = f"stacks read each other's outputs: {' -> '.join([*cycle, cycle[0]])}"
        faults.append(Diagnostic("cycle", message, places.parameters[closing]))
    return list(order), faults


def from_stack(value: Value, key: str) -> Value:
    """An output in which each origin names its stack, so that none is taken for the reader's."""
    if isinstance(value, dict):
        return {name: from_stack(item, key) for name, item in value.items()}
    if isinstance(value, list):
        return [from_stack(item, key) for item in value]
    if isinstance(value, Unknown) and value.origin and ":" not in value.origin[0]:
        return Unknown(value.type, Address.parse(f"{key}:{value.origin}"), is_new=value.is_new)
    return value


def no_such_output(source: OutputRef, outputs: Collection[str], span: Span) -> Diagnostic:
    advice = choices(source.output, outputs) if outputs else "Its template has no outputs."
    message = f"the stack {source.stack} has no output {source.output!r}"
    return Diagnostic("unknown-output", message, span, advice)


def input_faults(program: Program, reads: Reads, places: Places) -> dict[str, Diagnostic]:
    """By parameter, each value of the project's that does not fit, and each that is lacking."""
    root, given = program.root, program.bundle.parameters
    faults: dict[str, Diagnostic] = {}
    for name, span in places.parameters.items():
        for fault in _misfits(program, name, given.get(name), reads.get(name)):
            is_secret = secrecy_of(program).hides(root, name)
            faults[name] = (fault.masked() if is_secret else fault)._replace(span=span)
    environment = program.environment
    *_, missing = bind_parameters(root, environment.parameters, environment.parameter_defaults)
    for name in (parameter.name for parameter in missing):
        message = f"the parameter {name!r} has no value"
        advice = "Give it in the stack's parameters or inputs, or in an environment."
        if name in reads:
            message, advice = f"{message}: the output {reads[name]} is null", ""
        span = places.parameters.get(name, places.stack)
        faults[name] = Diagnostic("missing-parameter", message, span, advice)
    return faults


def _misfits(
    program: Program, name: str, value: Value, source: OutputRef | None
) -> Iterator[Diagnostic]:
    root = program.root
    if name not in root.parameters:
        if root.readable:
            message = f"{program.bundle.display(root.file)} has no parameter {name!r}"
            advice = choices(name, root.parameters) if root.parameters else ""
            yield Diagnostic("unknown-parameter", message, Span(""), advice)
        return
    if value is None:
        return
    try:
        _admit(root.parameters[name], value, is_output=source is not None)
    except TemplateError as error:
        fault = error.diagnostics[0]
        if source is not None:
            fault = fault._replace(help=f"The output {source} is {describe(type_of(value))}.")
        yield fault


def _admit(parameter: Parameter, value: Value, *, is_output: bool) -> None:
    # Nobody has looked at an output, so a list or a map must not pass for its own text.
    if is_output and parameter.type == "string" and type_of(value).kind in ("list", "map"):
        parameter.receive(value)
    parameter.parse(value)
