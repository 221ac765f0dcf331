"""import: takes a running stack over from Heat."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator

import click

from hotplate.app import CloudChoice, Outcome, Workspace
from hotplate.cli.approval import confirm
from hotplate.cli.drift import drift_lines
from hotplate.cli.operating import announce, conclude
from hotplate.cli.options import format_option, pass_workspace, stack_argument, yes_option
from hotplate.cli.terminal import counted, note, paint, plain
from hotplate.cloud.openstack import OpenStackTransport
from hotplate.cloud.transport import Transport
from hotplate.errors import HotplateError, UsageError
from hotplate.importing import heat_api
from hotplate.importing.takeover import Proof, Takeover


@click.command("import")
@stack_argument
@click.option("--from-heat", required=True, metavar="HEAT_STACK", help="Its name or id in Heat.")
@click.option("--os-cloud", metavar="NAME", help="Use this cloud of clouds.yaml.")
@click.option("--heat-url", metavar="URL", help="Where Heat is, if not where the catalog says.")
@click.option("--give-up", is_flag=True, help="Forget an interrupted import. Heat keeps the stack.")
@yes_option
@format_option
@pass_workspace
def import_stack(
    workspace: Workspace,
    name: str,
    from_heat: str,
    os_cloud: str | None,
    heat_url: str | None,
    give_up: bool,
    yes: bool,
    format: str,
) -> None:
    """Take a running stack over from Heat, with no change to its resources.

    It stores Heat's export, proves that the plan is empty, and asks. Only then does Heat abandon
    the stack. After an interruption, run the same command again.
    """
    started, transport = time.monotonic(), _connect(workspace, name, os_cloud, heat_url)
    announce(name, transport)
    takeover = Takeover(workspace.engine, transport, name, from_heat)
    if give_up:
        takeover.give_up()
        note(f"Heat keeps {plain(from_heat)}, and nothing of it is stored here.")
        return
    if not takeover.is_done:
        if (proof := takeover.prepare()) is not None:
            note(*_proof_lines(proof, name))
            if not yes:
                _confirm(takeover, from_heat)
                takeover.prepare()  # the answer may have been long in coming
        note(f"Waiting for Heat to abandon {plain(from_heat)}. Its resources stay as they are.")
        takeover.finish()
    conclude(workspace, Outcome(takeover.stack), format, started)


def _connect(workspace: Workspace, name: str, cloud: str | None, url: str | None) -> Transport:
    stack = workspace.store.find(name)
    transport = workspace.cloud(stack, CloudChoice(name=cloud))
    if not isinstance(transport, OpenStackTransport):
        raise UsageError("the sandbox has no Heat", "Name the stack's cloud with --os-cloud.")
    if url is not None and not url.startswith(("http://", "https://")):
        raise UsageError("--heat-url must start with http:// or https://")
    # Any other service would say that it has no such stack, which looks like an abandoned one.
    if stack is not None and stack.settings.pending_import is not None:
        url = url or stack.settings.pending_import.url
    url = url or asyncio.run(transport.endpoint(heat_api.SERVICE))
    whole = heat_api.completed(url, transport.identity.project_id)
    return transport.redirected(heat_api.SERVICE, whole)


def _confirm(takeover: Takeover, source: str) -> None:
    try:
        confirm(f"Have Heat abandon {source}? This cannot be undone.")
    except (HotplateError, click.Abort):
        takeover.give_up()
        raise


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
