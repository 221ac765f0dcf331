"""Runs `ansible-playbook`. It is a program of its own, and never imported."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hotplate.ansible.formats import as_yaml
from hotplate.ansible.inventory import Host, Inventory
from hotplate.errors import UsageError
from hotplate.extras import missing_extra

_STANDARD_ERROR = 2
_DRY_RUNS = {"--check", "-C", "--syntax-check", "--list-hosts", "--list-tags", "--list-tasks"}
_LISTED_HOST = re.compile(r"^ {6}(\S+)$", re.MULTILINE)


class Playbook:
    """A user's playbook, run with `ansible-playbook` on an inventory."""

    def __init__(self, path: str, arguments: Sequence[str] = ()) -> None:
        """Refuses one that cannot run, so that a caller can find out before it changes anything."""
        self.path = Path(path)
        self._arguments = arguments
        if not self.path.is_file():
            raise UsageError(f"cannot read the playbook {path}: there is no such file")
        # pipx and uv put the extra's programs beside hotplate, and not on the PATH.
        folders = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
        if (program := shutil.which("ansible-playbook", path=folders)) is None:
            raise missing_extra("ansible", "--playbook")
        self._program = program

    def run(self, inventory: Inventory) -> int:
        """Run it, and return its exit status. What it prints goes to standard error."""
        with self._started(inventory, stdout=_STANDARD_ERROR) as process:
            return process.wait()

    def served(self, inventory: Inventory, hosts: Sequence[Host]) -> list[Host]:
        """Those of the hosts for which a run that succeeded has done its work.

        A playbook whose plays name none of them, but do name others, works for all of them from
        there, as one that enters them in a load balancer does. One that drains does not.
        """
        if not hosts or _DRY_RUNS.intersection(self._arguments):
            return []
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self._started(inventory, "--list-hosts", **quiet) as process:
            targets = set(_LISTED_HOST.findall(process.communicate()[0]))
        if named := [host for host in hosts if host.name in targets]:
            return named
        drains = any(host.leaving for host in inventory.hosts)
        return list(hosts) if targets and not drains else []

    @contextmanager
    def _started(
        self, inventory: Inventory, *options: str, stdout: int, stderr: int | None = None
    ) -> Iterator[subprocess.Popen[str]]:
        with tempfile.TemporaryDirectory(prefix="hotplate-") as folder:
            file = Path(folder, "hotplate.yml")
            file.write_text(as_yaml(inventory), encoding="utf-8")
            command = [self._program, *options, "-i", str(file), str(self.path.absolute())]
            # Else an inventory that cannot be read is a warning, and the run succeeds on no host.
            strict = os.environ | {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true"}
            with subprocess.Popen(
                [*command, *self._arguments], stdout=stdout, stderr=stderr, env=strict, text=True
            ) as process:
                try:
                    yield process
                except KeyboardInterrupt:
                    process.terminate()
                    raise
