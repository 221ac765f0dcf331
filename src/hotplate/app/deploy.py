"""up, down, rollback, restore and adoption.

Each is prepared here, and bound to its plan in `approval`. Then a command or the library runs it
with `Engine.apply`, and the API records it for a worker with `Engine.submit`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from hotplate.check.policies import NO_RULESET, Ruleset
from hotplate.cloud.transport import Transport
from hotplate.engine.engine import Engine
from hotplate.engine.operations.adopt import Entry
from hotplate.engine.preparing.prepared import PreparedOperation, Request
from hotplate.engine.preparing.preparer import check_owned
from hotplate.engine.runtime.policies import ruleset_of
from hotplate.event_loop import result_of
from hotplate.language.bundle import Bundle
from hotplate.limits import Limits
from hotplate.project.settings import settings_for
from hotplate.state.options import PlanOptions
from hotplate.state.records import Settings, Snapshot, Stack
from hotplate.store.lease import refuse_if_leased

_PLAIN = PlanOptions()


def prepare_up(
    engine: Engine, stack: Stack, transport: Transport, request: Request
) -> PreparedOperation:
    """Check and plan an update or, for a stack that is not stored yet, its create."""
    return result_of(engine.preparer(stack, transport).change(request))


def with_rules(
    request: Request,
    settings: Settings,
    given: Iterable[str] = (),
    ruleset: Ruleset = NO_RULESET,
) -> Request:
    """A request from a user's files, with what its stack is to keep of the rules of check.

    That is the codes to silence, the selected sets and the policies: the given ones, and those of
    `hotplate.toml`. They last for `scale` and `--existing`.
    """
    codes = {*given, *(settings.ignored_codes if request.existing else ())}
    if request.bundle is not None and request.bundle.template:
        project = settings_for(request.bundle.origin)
        codes.update(project.ignore)
        ruleset = project.rules.load(Limits.from_environment()).joined(ruleset)
    if request.existing:
        ruleset = ruleset_of(settings).joined(ruleset)
    settings = with_ruleset(settings, ruleset).evolve(ignored_codes=sorted(codes))
    return request._replace(settings=settings)


def with_ruleset(settings: Settings, ruleset: Ruleset) -> Settings:
    """The settings with these rules as their own. A later file replaces one of the same name."""
    selected = tuple(sorted({*ruleset.select}))
    return settings.evolve(selected=selected, policy_files=dict(ruleset.policy_files))


def prepare_down(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    options: PlanOptions = _PLAIN,
    together: Collection[str] = (),
) -> PreparedOperation:
    """A delete. `together` has the names of the stacks that will have been deleted before it."""
    return result_of(engine.preparer(stack, transport).deletion(options, together))


def prepare_rollback(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    revision: int | None = None,
    options: PlanOptions = _PLAIN,
) -> PreparedOperation:
    """A return to a revision: by default the last good one, or for a sound stack the one before."""
    return result_of(engine.preparer(stack, transport).rollback(revision, options))


def prepare_restore(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    snapshot: Snapshot,
    options: PlanOptions = _PLAIN,
) -> PreparedOperation:
    """An update to the snapshot's revision, in which servers and volumes get their contents."""
    return result_of(engine.preparer(stack, transport).restore(snapshot, options))


def prepare_adoption(
    engine: Engine,
    stack: Stack,
    transport: Transport,
    bundle: Bundle,
    entries: Mapping[str, Entry],
    options: PlanOptions = _PLAIN,
) -> PreparedOperation:
    """A new stack whose resources exist. A nested stack with no id gets a new one."""
    return result_of(engine.preparer(stack, transport).adoption(bundle, entries, options))


def refuse_if_busy(engine: Engine, stack: Stack) -> None:
    """Raise what `Engine.apply` would, before a user is asked anything."""
    refuse_if_leased(engine.store.database, stack.id)
    check_owned(stack)
