"""Runs `ansible-playbook`. It is a program of its own, and never imported."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hotplate.ansible.formats import as_yaml
from hotplate.ansible.inventory import Inventory
from hotplate.errors import UsageError
from hotplate.extras import missing_extra

_STANDARD_ERROR = 2


class Playbook:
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
        """Its exit status. What it prints is progress, and goes to standard error."""
        with tempfile.TemporaryDirectory(prefix="hotplate-") as folder:
            file = Path(folder, "hotplate.yml")
            file.write_text(as_yaml(inventory), encoding="utf-8")
            command = [self._program, "-i", str(file), str(self.path.absolute()), *self._arguments]
            # Else an inventory that cannot be read is a warning, and the run succeeds on no host.
            strict = os.environ | {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true"}
            with subprocess.Popen(command, stdout=_STANDARD_ERROR, env=strict) as process:
                try:
                    return process.wait()
                except KeyboardInterrupt:
                    process.terminate()
                    raise
