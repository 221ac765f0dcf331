"""Chooses how a stack's guests call, and finds the calls that could not arrive."""

from __future__ import annotations

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import SWIFT, CloudError, NoSuchService
from hotplate.drivers.guests import NEEDS, Need
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.errors import ConflictError
from hotplate.language.bundle import Signals
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.program import Program
from hotplate.plan.changes import Change, Plan
from hotplate.plan.stack_state import StackState, driver_of_type
from hotplate.state.records import Stack

_GO_DIRECT = "add --signals direct and --signal-url http://HOST:PORT, an address of this machine"


async def chosen_signals(
    stack: Stack,
    state: StackState,
    previous: Program | None,
    cloud: Cloud,
    endpoint: SignalEndpoint,
) -> Signals:
    """The way in which the guests of resources that name no transport are to call."""
    if stack.settings.signals is not None:
        return stack.settings.signals
    url = endpoint.url_for(stack)
    if previous is not None:
        # A URL changes the choice only until a guest depends on it.
        is_bound = any("swift" in row.driver_data for row in state.rows.values())
        return "direct" if url and not is_bound else previous.bundle.signals
    if url or stack.is_rehearsal:
        return "direct"
    try:
        await cloud.transport.endpoint(SWIFT)
    except NoSuchService:
        return "direct"
    return "swift"


def with_signals_of(program: Program, stack: Stack) -> Stack:
    """The stack with the program's choice, so that no update undoes a rollback's change of it."""
    if stack.settings.signals is None:
        return stack
    return stack._replace(settings=stack.settings.evolve(signals=program.bundle.signals))


async def unserved_transports(
    stack: Stack, program: Program, plan: Plan, cloud: Cloud, endpoint: SignalEndpoint
) -> list[Diagnostic]:
    """An error for each transport of the plan that cannot be served, or not safely."""
    found, through_swift = [], program.bundle.signals == "swift"
    uses_swift = Need.SWIFT in map(NEEDS.get, plan.transports)
    lack = await _lack_of_swift(cloud) if uses_swift else None
    for transport, span in plan.transports.items():
        if obstacle := endpoint.obstacle(stack, transport):
            found.append(Diagnostic("unserved-transport", obstacle[0], span, obstacle[1]))
        elif lack and NEEDS.get(transport) is Need.SWIFT:
            message = f"{transport} needs Swift's temporary URLs, and {lack}"
            advice = _GO_DIRECT if through_swift else "use the CFN transport"
            found.append(Diagnostic("unserved-transport", message, span, advice))
    if plan.served_secret and not found:
        urls = [endpoint.url_for(stack)]
        if through_swift and not stack.is_rehearsal:
            urls.append(await cloud.transport.endpoint(SWIFT))
        if obstacle := next(filter(None, (endpoint.exposure(stack, url) for url in urls)), None):
            span = plan.served_secret
            found.append(Diagnostic("insecure-signal-url", obstacle[0], span, obstacle[1]))
    return found


async def _lack_of_swift(cloud: Cloud) -> str | None:
    try:
        await cloud.request(SWIFT, "HEAD", "")
    except NoSuchService:
        return "this cloud has no Swift"
    except CloudError as error:
        if error.status in (401, 403):
            return "this login may not use Swift"
        if error.status != 404:  # an account that holds nothing yet
            raise
    info = await cloud.swift_info()
    return None if info is None or "tempurl" in info else "this cloud has switched them off"


def refuse_if_unheard(stack: Stack, program: Program, plan: Plan, endpoint: SignalEndpoint) -> None:
    """Raise if the operation would wait for calls that go to another machine."""
    calls = Need.URL in map(NEEDS.get, plan.transports)
    calls |= program.bundle.signals == "direct" and any(map(_waits_for_a_guest, plan.changes))
    if calls and (reason := endpoint.distance(stack)):
        raise ConflictError(
            reason,
            "Nothing was changed. Run it on that machine. If the URL does lead here, give it again "
            "in --signal-url, with --signal-listen HOST:PORT.",
        )


def _waits_for_a_guest(change: Change) -> bool:
    driver = driver_of_type(change.canonical_type)
    return change.action != "delete" and driver is not None and driver.waits_for_guest
