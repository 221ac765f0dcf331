"""The real engine on a real store and a cloud, for tests."""

import asyncio
from pathlib import Path

from hotplate.address import Address
from hotplate.app import deploy, lifecycle, new_stack
from hotplate.app.approval import approved
from hotplate.engine.engine import Engine
from hotplate.engine.preparing.prepared import Request
from hotplate.language.bundle import Bundle
from hotplate.limits import Limits
from hotplate.project.sources import load_bundle
from hotplate.sandbox import open_sandbox
from hotplate.state.declarations import Declarations
from hotplate.state.options import PlanOptions
from hotplate.store.invariants import violations
from hotplate.store.opening import open_store


async def no_wait(seconds):
    await asyncio.sleep(0)


def bundle_of(template, parameters=None, *, files=None, environments=()):
    """`template` is a path, or text. `files` maps names to texts, environments among them."""
    if isinstance(template, Path):
        return load_bundle(str(template), [str(each) for each in environments], parameters or {})
    files = {**(files or {}), "main.yaml": template}
    return Bundle("main.yaml", files, tuple(environments), parameters or {})


def bound(prepared):
    """Approved with every loss. One that is sure to fail starts, as it does through the API."""
    return approved(prepared._replace(warnings=()), ["*"])


class World:
    """By default on SQLite and the sandbox, where nothing really sleeps.

    Every operation is approved as `up --yes --allow-data-loss '*'` approves it, and is followed by
    a check of the store's invariants.
    """

    def __init__(self, home, transport=None, *, database_url=None, sleep=None, limits=None):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.sandbox = None if transport else open_sandbox(self.home)
        self.transport = transport or self.sandbox
        key_file = None
        if database_url:
            key_file = self.home / "key"
            key_file.write_bytes(b"k" * 32)
        self.store = open_store(self.home, database_url, key_file)
        on_sandbox = self.transport.identity.kind == "sandbox"
        sleep = sleep or (no_wait if on_sandbox else asyncio.sleep)
        self.engine = Engine(self.store, limits or Limits(), sleep)

    def close(self):
        self.store.close()

    def prepare(self, source=None, parameters=None, *, name="demo", **options):
        """`source` is a Bundle, or what `bundle_of` takes; with none, the stored one is used.

        Options: `files`, `environments`, `existing`, `replace`, `repairs`, `declare` (the keys
        of a project's declarations), and any directive.
        """
        inputs = {key: options.pop(key) for key in ("files", "environments") if key in options}
        existing = options.pop("existing", source is None)
        if source is None:
            source = Bundle("", {}, (), parameters) if parameters else None
        elif not isinstance(source, Bundle):
            source = bundle_of(source, parameters, **inputs)
        replace = [Address.parse(each) for each in options.pop("replace", ())]
        repairs = options.pop("repairs", False)
        declare = options.pop("declare", None)
        settings = options.pop("settings", None)
        request = Request(source, existing, replace, PlanOptions(**options), settings)
        request = request._replace(repair=repairs)
        if declare is not None:
            request = request._replace(declarations=Declarations(**declare))
        self.last_request = request
        stack = self.store.find(name) or new_stack(name, self.transport.identity)
        return deploy.prepare_up(self.engine, stack, self.transport, request)

    def plan(self, *args, **options):
        """Each address that would change, with its action."""
        changes = self.prepare(*args, **options).plan.changes
        return {str(change.address): change.action for change in changes}

    def apply(self, prepared):
        outcome = self.engine.apply(bound(prepared), self.transport)
        assert list(violations(self.store, self.store.stack(outcome.stack.id))) == []
        return outcome

    def up(self, *args, **options):
        return self.apply(self.prepare(*args, **options))

    def deploy(self, *args, **options):
        """`up`, which must succeed. Gives the outputs."""
        outcome = self.up(*args, **options)
        assert outcome.succeeded, outcome.stack.reason
        outputs = self.store.outputs(outcome.stack.id)
        assert not outputs.errors
        return outputs.values

    def rollback(self, revision=None, *, name="demo"):
        return self.apply(
            deploy.prepare_rollback(self.engine, self.stack(name), self.transport, revision)
        )

    def down(self, name="demo"):
        return self.apply(deploy.prepare_down(self.engine, self.stack(name), self.transport))

    def act(self, action, name="demo"):
        """SUSPEND, RESUME or CHECK."""
        return self.apply(lifecycle.prepare_action(self.engine, self.stack(name), action))

    def mark(self, address, unhealthy=True, name="demo"):
        where = self.stack(name), self.transport, Address.parse(address)
        lifecycle.mark_unhealthy(self.engine, *where, unhealthy=unhealthy)

    def ask(self, method, service, path, body=None):
        """Call the cloud behind the stacks' backs."""
        cloud = self.engine.cloud(self.transport)
        arguments = (service, path) if body is None else (service, path, body)
        return asyncio.run(getattr(cloud, method)(*arguments))

    def stack(self, name="demo"):
        return self.engine.stack(name)

    def outputs(self, name="demo"):
        return self.store.outputs(self.stack(name).id)

    def rows(self, name="demo"):
        """The current rows, by address."""
        return {
            str(row.address): row for row in self.store.rows(self.stack(name).id) if row.current
        }

    def ids(self, name="demo"):
        rows = self.rows(name).items()
        return {address: row.physical_id for address, row in rows if row.physical_id}

    def events(self, name="demo"):
        return self.store.events(self.stack(name).id)
