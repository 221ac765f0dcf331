"""One rehearsed server: a bubblewrap sandbox with no network and a throwaway root."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hotplate.errors import HotplateError
from hotplate.guest.boot import inside
from hotplate.limits import Limits, variable

_NOBODY = 65534
_SYSTEM_PYTHON = "/usr/bin/python3"
_LONGEST_LINE = 2 * 1024 * 1024
_MOST_REPORTED = 16 * 1024 * 1024
_KILLED = 137
_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives")
_FOLDERS = ("/home", "/opt", "/root", "/run", "/srv", "/tmp", "/var/lib", "/var/log", "/var/tmp")
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Job(NamedTuple):
    script: str
    files: Mapping[str, str] = {}  # written first
    environment: Mapping[str, str] = {}
    outputs: Sequence[str] = ()
    merged: bool = True  # its standard error goes with its output


@dataclass
class Result:
    status: int = _KILLED
    stdout: str = ""
    stderr: str = ""
    outputs: dict[str, str] = field(default_factory=dict)


class Bubblewrap:
    """How sandboxes are started here. Making one proves that they can be, or refuses."""

    def __init__(self, limits: Limits) -> None:
        if (program := shutil.which("bwrap")) is None:
            raise HotplateError(
                "--boot needs bubblewrap, and `bwrap` is not installed",
                "Install the package bubblewrap. No script is ever run without it.",
            )
        self._program, self.limits = program, limits
        system = Path(_SYSTEM_PYTHON).exists()
        self._python = _SYSTEM_PYTHON if system else os.path.realpath(sys.executable)
        probe = self.start([], ["-c", ""], stderr=subprocess.PIPE)
        said = probe.communicate()[1].decode(errors="replace").strip()
        if probe.returncode:
            raise HotplateError(
                f"--boot needs bubblewrap, which cannot make a sandbox here: {said}",
                "Allow unprivileged user namespaces. No script is ever run without one.",
            )

    def start(
        self, options: Sequence[str], arguments: Sequence[str], stderr: int = subprocess.DEVNULL
    ) -> subprocess.Popen[bytes]:
        command = [self._program, *self._walls(), *options, self._python, "-I", "-S", *arguments]
        # The kernel exempts root from the limit on processes, even inside a namespace.
        user: dict[str, Any] = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd="/",
            env={"PATH": _PATH, "HOME": "/root", "LANG": "C.UTF-8"},
            start_new_session=True,
            **(user if os.geteuid() == 0 else {}),
        )

    def _walls(self) -> list[str]:
        sized = ["--size", str(self.limits.boot_bytes), "--tmpfs"]
        options = ["--unshare-all", "--unshare-user", "--disable-userns", "--uid", "0"]
        options += ["--gid", "0", "--cap-drop", "ALL", "--die-with-parent", *sized, "/"]
        for path in _PROGRAMS:
            options += ["--ro-bind-try", path, path]
        options += [*sized, "/usr/local", "--dir", "/usr/local/bin"]
        if self._python != _SYSTEM_PYTHON:
            options += ["--ro-bind", sys.base_prefix, sys.base_prefix]
        options += ["--proc", "/proc", "--dev", "/dev", *sized, "/dev/shm", "--remount-ro", "/dev"]
        return options + [word for folder in _FOLDERS for word in ("--dir", folder)]


class Machine:
    """One simulated server. Its files and daemons last from job to job, until it is stopped."""

    def __init__(
        self, bubblewrap: Bubblewrap, name: str, signals: Path, host: str, port: int
    ) -> None:
        self._limits = bubblewrap.limits
        hostname = "".join(char if char.isalnum() and char.isascii() else "-" for char in name)
        options = ["--hostname", hostname[:63], "--ro-bind", str(signals), inside.SOCKET]
        source = Path(inside.__file__).read_text()
        arguments = ["-c", source, host, str(port), str(self._limits.boot_bytes)]
        self._process = bubblewrap.start(options, arguments)

    @property
    def is_up(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job, echo: Callable[[str], None]) -> Result:
        result, expired = Result(), threading.Event()

        def expire() -> None:
            expired.set()
            self.kill()

        timer = threading.Timer(self._limits.boot_seconds, expire)
        timer.start()
        try:
            self._converse(job, result, echo)
        except (OSError, ValueError, TypeError):  # it has died, or a script has garbled its words
            self.kill()
            self._process.wait()
            limit = f"after {self._limits.boot_seconds} s, the limit in {variable('boot_seconds')}"
            ending = f"[hotplate] The server was stopped{' ' + limit if expired.is_set() else ''}\n"
            result.stderr += ending
            echo(ending)
        finally:
            timer.cancel()
        return result

    def _converse(self, job: Job, result: Result, echo: Callable[[str], None]) -> None:
        requests, reports = self._process.stdin, self._process.stdout
        assert requests is not None and reports is not None
        requests.write(json.dumps(job._asdict()).encode() + b"\n")
        requests.flush()
        room = _MOST_REPORTED
        while True:
            line = reports.readline(min(room, _LONGEST_LINE))
            room -= len(line)
            match json.loads(line):
                case {"status": int(status)}:
                    result.status = status
                    return
                case {"output": [str(name), str(text)]}:
                    result.outputs[name] = text
                case {"stdout": str(text)}:
                    result.stdout += text
                    echo(text)
                case {"stderr": str(text)}:
                    result.stderr += text
                    echo(text)

    def kill(self) -> None:
        """All that runs inside dies with it. Safe in any thread."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)
