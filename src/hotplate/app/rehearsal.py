"""Watches a stack while an operation runs, and gives each server its scripts in turn."""

from __future__ import annotations

import ipaddress
import logging
import tempfile
import threading
import time
from base64 import b64decode
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from hotplate.app.listener import LocalEndpoint
from hotplate.app.workspace import Workspace
from hotplate.catalog.identifiers import NOVA_SERVERS
from hotplate.cloud.transport import Request
from hotplate.drivers.compute import SERVERS
from hotplate.errors import HotplateError, UsageError
from hotplate.guest.boot.jobs import boot_jobs, deployment_job
from hotplate.guest.boot.machine import Bubblewrap, Job, Machine, Result
from hotplate.guest.signals import signal
from hotplate.state.records import COMPLETE, DELETE, IN_PROGRESS, Stack, storable
from hotplate.state.resources import ResourceState
from hotplate.store.software import Software

logger = logging.getLogger(__name__)

_BOOTED = "[hotplate] The boot has finished\n"  # in the console log, so that none runs twice
_LOOK_SECONDS = 0.15
_GRACE_SECONDS = 10  # after the operation, for scripts that nothing waited for
_SCRIPTS_AT_ONCE = 16
_MOST_MACHINES = 64
_DEPLOYMENTS = ("OS::Heat::SoftwareDeployment", "OS::Heat::StructuredDeployment")


def _check_place(stack: Stack) -> None:
    if not stack.is_rehearsal:
        raise UsageError("--boot is for the sandbox: a real cloud boots its own servers")
    url = urlsplit(stack.settings.signal_url or "http://localhost:1024")
    if url.scheme != "http" or not _is_loopback(url.hostname or "") or (url.port or 0) < 1024:
        raise UsageError(
            "under --boot a script has no network, so its signal URL must be on loopback",
            "Give --signal-url http://127.0.0.1:PORT, with a port above 1023.",
        )


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        return False


class _Server:
    def __init__(self, id: str, name: str) -> None:
        self.id, self.name = id, name
        self.tasks: deque[Callable[[], None]] = deque()
        self.working: Future[None] | None = None
        self.machine: Machine | None = None

    @property
    def is_idle(self) -> bool:
        return self.working is None or self.working.done()

    def shut_down(self) -> None:
        if self.machine is not None:
            self.machine.close()
            self.machine = None


class Rehearsal:
    """Runs the scripts of a sandbox stack's servers, while its operation is under way."""

    def __init__(self, workspace: Workspace, stack: Stack) -> None:
        """Refuses, before anything is made, where scripts cannot be run or cannot signal."""
        _check_place(stack)
        self._bubblewrap = Bubblewrap(workspace.limits)
        self._workspace, self._stack, self._started = workspace, stack, time.time()
        self._servers: dict[str, _Server] = {}
        self._seen: set[Hashable] = set()
        self._ended, self._stopped = threading.Event(), threading.Event()
        self._workers = ThreadPoolExecutor(_SCRIPTS_AT_ONCE, "boot")
        self._watcher = threading.Thread(target=self._watch, name="rehearsal")

    @contextmanager
    def running(self, endpoint: LocalEndpoint) -> Iterator[None]:
        with tempfile.TemporaryDirectory(prefix="hotplate-") as folder:
            self._endpoint, self._socket = endpoint, Path(folder) / "signals"
            endpoint.listen_at(self._stack, self._socket)
            # Bubblewrap may run as another user. The routes do their own authentication.
            self._socket.parent.chmod(0o711)
            self._socket.chmod(0o666)
            self._watcher.start()
            try:
                yield
            finally:
                self._stop()

    def finish(self) -> None:
        """Give the scripts that nothing has waited for a little time to end."""
        self._ended.set()
        self._watcher.join()
        deadline = time.monotonic() + _GRACE_SECONDS
        while (busy := self._look()) and (left := deadline - time.monotonic()) > 0:
            wait(busy, left)

    def _stop(self) -> None:
        self._ended.set()
        self._stopped.set()
        self._watcher.join()
        while busy := [each.working for each in self._servers.values() if not each.is_idle]:
            for server in self._servers.values():
                if (machine := server.machine) is not None:
                    machine.kill()
            wait(filter(None, busy), _LOOK_SECONDS)
        for server in self._servers.values():
            server.shut_down()
        self._workers.shutdown()

    # Finding work.

    def _watch(self) -> None:
        while not self._ended.wait(_LOOK_SECONDS):
            self._look()

    def _look(self) -> list[Future[None]]:
        """Start the scripts that are due, and return the work that is under way."""
        rows = self._workspace.store.rows_of_types(self._stack.id, [*NOVA_SERVERS, *_DEPLOYMENTS])
        for row in rows:
            if row.physical_id is None or (
                row.canonical_type in NOVA_SERVERS and row.status != COMPLETE
            ):
                continue
            if row.canonical_type in NOVA_SERVERS and row.action != DELETE and not row.external:
                self._queue(str(row.physical_id), row, (row.serial, row.intent_at), self._boot)
        for row in rows:
            if (
                record := row.canonical_type in _DEPLOYMENTS and row.contents.private.get("record")
            ) and (row.waiting or (row.updated_at or row.created_at) >= self._started):
                self._queue(record["server_id"], row, record["config_id"], self._deploy)
        for server in self._servers.values():
            if server.tasks and server.is_idle:
                server.working = self._workers.submit(self._work, server)
        running = [each for each in self._servers.values() if each.machine is not None]
        for server in [each for each in running if each.is_idle][:-_MOST_MACHINES]:
            server.shut_down()
        return [
            each.working for each in self._servers.values() if each.working and not each.is_idle
        ]

    def _queue(
        self,
        server_id: str,
        row: ResourceState,
        key: Hashable,
        task: Callable[[_Server, ResourceState], None],
    ) -> None:
        if key not in self._seen:
            self._seen.add(key)
            server = self._servers.setdefault(server_id, _Server(server_id, row.address.name))
            server.tasks.append(partial(task, server, row))

    # Doing it.

    def _work(self, server: _Server) -> None:
        while server.tasks and not self._stopped.is_set():
            try:
                server.tasks.popleft()()
            except HotplateError as error:  # its resource has gone meanwhile
                logger.info("A script's result was not taken: %s", error.message)
            except Exception:
                logger.exception("The rehearsal of server %s has failed", server.name)

    def _boot(self, server: _Server, row: ResourceState) -> None:
        reply = self._workspace.sandbox.handle(Request("compute", "GET", _guest(server)))
        if reply.status >= 400 or _BOOTED in reply.body["guest"]["console"]:
            return
        server.shut_down()  # a rebuild wipes the disk
        server.name = row.contents.properties.get("name") or server.name
        user_data = b64decode(reply.body["guest"]["user_data"] or "").decode(errors="replace")
        for job in boot_jobs(user_data):
            if isinstance(job, str):
                self._echo(server, f"[hotplate] {job}\n")
            elif status := self._run(server, job).status:
                self._echo(server, f"[hotplate] The script exited with status {status}\n")
        if not self._stopped.is_set():
            self._echo(server, _BOOTED)

    def _deploy(self, server: _Server, row: ResourceState) -> None:
        workspace, record = self._workspace, row.contents.private["record"]
        is_silent = row.contents.properties.get("signal_transport") == "NO_SIGNAL"
        if record["status"] != IN_PROGRESS and not is_silent:
            return
        config = Software(workspace.store).config(self._stack.project_id, record["config_id"])
        if (job := deployment_job(config, record["action"])) is None:
            self._echo(server, f"[hotplate] Not rehearsed, since it is no script: {row.address}\n")
            return
        result = self._run(server, job)
        details = {
            **result.outputs,
            "deploy_stdout": result.stdout,
            "deploy_stderr": result.stderr,
            "deploy_status_code": result.status,
        }
        if not is_silent and not self._stopped.is_set():
            signal(workspace.engine, self._stack, row, details)

    def _run(self, server: _Server, job: Job) -> Result:
        if self._stopped.is_set():
            return Result()
        if server.machine is None or not server.machine.is_up:
            server.shut_down()
            url = urlsplit(self._endpoint.open(self._stack).signal_url or "")
            place = self._socket, url.hostname or "", url.port or 0
            server.machine = Machine(self._bubblewrap, server.name, *place)
        return server.machine.run(job, partial(self._echo, server))

    def _echo(self, server: _Server, text: str) -> None:
        """A deployed server has no console, and the sandbox's refusal is of no account."""
        request = Request(
            "compute", "POST", _guest(server, "console"), json={"text": storable(text)}
        )
        self._workspace.sandbox.handle(request)


def _guest(server: _Server, *rest: str) -> str:
    return SERVERS.path_to(server.id, "guest", *rest)
