"""import: takes a running stack over from Heat."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Mapping, Sequence

import click

from hotplate.address import Address
from hotplate.app import CloudChoice, Outcome, Workspace, importing
from hotplate.cli.approval import confirm
from hotplate.cli.drift import drift_lines
from hotplate.cli.in_heat import heat_url_option
from hotplate.cli.operating import announce, conclude
from hotplate.cli.options import (
    Inputs,
    format_option,
    input_options,
    pass_workspace,
    stack_argument,
    yes_option,
)
from hotplate.cli.terminal import counted, is_terminal, note, paint, plain, say_json
from hotplate.cloud.transport import Transport
from hotplate.errors import UsageError
from hotplate.importing.hidden import PARAMETERS, Hidden
from hotplate.importing.stored import Proof, Retention
from hotplate.language.environment import Environment
from hotplate.language.values import Value
from hotplate.limits import Limits


@click.command("import")
@stack_argument
@click.option("--from-heat", required=True, metavar="HEAT_STACK", help="Its name or id in Heat.")
@click.option("--os-cloud", metavar="NAME", help="Use this cloud of clouds.yaml.")
@heat_url_option
@input_options
@click.option("--give-up", is_flag=True, help="Undo an interrupted import. Heat keeps the stack.")
@yes_option
@format_option
@pass_workspace
def import_stack(
    workspace: Workspace,
    name: str,
    from_heat: str,
    os_cloud: str | None,
    heat_url: str | None,
    inputs: Inputs,
    give_up: bool,
    yes: bool,
    format: str,
) -> None:
    """Take a running stack over from Heat, with no change to its resources.

    It stores the stack, proves that the plan is empty, and asks. Only then does Heat let go: it
    abandons the stack or, where that is not allowed, retains every resource and deletes the
    stack. After an interruption, run the same command again.

    The inputs give the values of hidden parameters that Heat does not show.
    """
    started, transport = time.monotonic(), _connect(workspace, name, os_cloud, heat_url)
    announce(name, transport)
    user = _AtTheTerminal(name, from_heat, _given(inputs, workspace.limits), yes=yes)
    if give_up:
        groups = importing.give_up_import(workspace.engine, transport, name, from_heat, user)
        for group in groups:
            note(plain(f"{group} has no desired capacity now, since that would have resized it."))
        note(f"Heat keeps {plain(from_heat)}, and nothing of it is stored here.")
        if format == "json":
            unsized = list(map(str, groups))
            say_json({"name": name, "heat_stack": from_heat, "without_desired_capacity": unsized})
        return
    stack = importing.import_stack(workspace.engine, transport, name, from_heat, user)
    conclude(workspace, Outcome(stack), format, started)


def _connect(workspace: Workspace, name: str, cloud: str | None, url: str | None) -> Transport:
    stack = workspace.store.find(name)
    # Any other service would say that it has no such stack, which looks like an abandoned one.
    if stack is not None and stack.settings.pending_import is not None:
        url = url or stack.settings.pending_import.url
    return importing.with_heat(workspace.cloud(stack, CloudChoice(name=cloud)), url)


def _given(inputs: Inputs, limits: Limits) -> Environment:
    environment = Environment(inputs.bundle(None, limits), limits, lambda _: "string")
    for fault in (each for each in environment.diagnostics if each.severity == "error"):
        raise UsageError(f"{fault.span}: {fault.message}", fault.help)
    return environment


class _AtTheTerminal:
    """An `Importer` who answers with options, or at prompts."""

    def __init__(self, name: str, source: str, given: Environment, *, yes: bool) -> None:
        self._name, self._source, self._given, self._yes = name, source, given, yes

    def hidden_values(
        self, masked: Sequence[Hidden], unreadable: Sequence[Hidden]
    ) -> Mapping[Hidden, Value]:
        parameters, defaults = self._given.parameters, self._given.parameter_defaults
        if others := sorted({*parameters, *defaults} - {each.name for each in masked}):
            note(plain(f"note: only hidden values are taken, and not {', '.join(others)}"))
        values = {}
        for each in masked:
            # -P serves for a value of `parameter_defaults` too.
            source = parameters if each.section == PARAMETERS else parameters | defaults
            if source.get(each.name) is not None:
                values[each] = source[each.name]
            elif each in unreadable and is_terminal(sys.stdin):
                question = plain(f"Heat does not show the value of {each.name}. Type it")
                values[each] = click.prompt(question, hide_input=True, err=True)
        return values

    def approve(self, proof: Proof) -> bool:
        note(*_proof_lines(proof, self._name))
        verb = "abandon" if proof.retention is None else "retain every resource and delete"
        if not self._yes:
            confirm(f"Have Heat {verb} {self._source}? This cannot be undone.")
        note(f"Waiting for Heat to {verb} {plain(self._source)}. Its resources stay as they are.")
        return not self._yes

    def approve_reruns(self, deployments: Sequence[Address]) -> None:
        note("As it takes its templates back, Heat will run these deployments' UPDATE action:")
        note(*(f"  {plain(each)}" for each in deployments))
        if not self._yes:
            confirm("Go ahead?")


def _proof_lines(proof: Proof, name: str) -> Iterator[str]:
    warning = paint("warning", "yellow", bold=True)
    yield f"Stored {counted(proof.resources, 'resource')}." + " The plan is empty." * (
        not proof.due
    )
    if proof.due:
        yield f"{warning}: as in Heat, the next update will change these:"
        yield from (f"  {each.action} {plain(each.address)}" for each in proof.due)
    if proof.drift:
        yield f"{warning}: these differ from the template, and `up --repair` would restore them:"
        yield from (f"  {line}" for line in drift_lines(proof.drift))
    if proof.other_outputs:
        names = plain(", ".join(proof.other_outputs))
        yield f"{warning}: these outputs differ from Heat's: {names}"
    if proof.callers:
        yield f"{warning}: the guests behind these still call Heat, which will turn them away:"
        yield from (f"  {plain(at)} ({plain(place)})" for at, place in proof.callers.items())
        yield f"Renew one with `hotplate up {name} --existing --replace ADDRESS`."
    if proof.retention is not None:
        yield from _retention_lines(proof.retention, warning, has_callers=bool(proof.callers))


def _retention_lines(retention: Retention, warning: str, *, has_callers: bool) -> Iterator[str]:
    if has_callers:
        yield "Those guests will lose their credentials: Heat deletes its users with the stack."
    if names := ", ".join(retention.unconfirmed):
        yield f"{warning}: Heat has too few events left to confirm the value of {plain(names)}."
    if retention.other_properties:
        yield f"{warning}: Heat has recorded other values for these, and its update may apply ours:"
        for address, properties in retention.other_properties.items():
            yield plain(f"  {address}: {', '.join(properties)}")
    stacks = counted(retention.stacks, "stack")
    yield "This Heat does not abandon stacks, so the import will:"
    yield f"1. update {stacks} in Heat, giving every resource `deletion_policy: Retain`;"
    yield "2. read every template and id back;"
    yield "3. delete Heat's stack, with its events. Nobody may update it in Heat meanwhile."
    if count := len(retention.deployments):
        again = counted(count, "deployment")
        yield f"No deployment is run. A --give-up after step 1 would make Heat run {again} again."
