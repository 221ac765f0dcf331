"""Evaluates a stack's outputs from its rows."""

from __future__ import annotations

from hotplate.engine.reading.reader import StateReader
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.nodes import path_to
from hotplate.language.program import Program
from hotplate.language.values import Value, has_unknown
from hotplate.plan.state_values import StateValues, root_parameters
from hotplate.state.records import Outputs
from hotplate.tree.expand import open_root
from hotplate.tree.reader import output
from hotplate.tree.scope import Identity, TemplateScope, Tree
from hotplate.tree.trace import Mark, addresses_in


def recorded_root(reader: StateReader, program: Program, facts: StateValues) -> TemplateScope:
    stack = reader.stack
    tree = Tree(program, facts, stack.project_id)
    tree.condenses_traces = True
    return open_root(tree, Identity(stack.id, stack.name), root_parameters(program))


async def outputs_of(reader: StateReader, scope: TemplateScope) -> Outputs:
    """An output that cannot be computed is null, and has an error."""
    return await reader.evaluate(lambda: known_outputs(reader, scope))


def known_outputs(reader: StateReader, scope: TemplateScope) -> Outputs:
    values: dict[str, Value] = {}
    errors: dict[str, str] = {}
    secret: list[str] = []
    for name in scope.template.outputs:
        values[name] = None
        try:
            value, trace, faults = output(scope, name)
        except TemplateError as error:
            errors[name] = error.diagnostics[0].text
            continue
        if faults:
            errors[name] = _account_of(faults[0], scope)
        elif Mark.MISSING in trace or has_unknown(value):
            sources = addresses_in(trace)
            causes = (text for row, text in reader.cache.errors.items() if row.address in sources)
            errors[name] = next(causes, "a value that it needs is not known")
        else:
            values[name] = value
            if Mark.SECRET in trace:
                secret.append(name)
    return Outputs(values, {name: reader.mask(text) for name, text in errors.items()}, secret, True)


def _account_of(fault: Diagnostic, scope: TemplateScope) -> str:
    """A fault in the output of a nested stack says whose it is."""
    if len(fault.chain) > len(scope.chain):
        holder, program = fault.chain[-1], scope.tree.program
        resource = path_to(program.template(holder.file).document, holder)[1:2]
        path = path_to(program.template(fault.span.file).document, fault.span)
        if resource and len(path) > 1 and path[0].lower() == "outputs":
            return f"Error in {resource[0]} output {path[1]}: {fault.text}"
    return fault.text
