"""The first process of a rehearsed server. It runs inside bubblewrap, on any Python 3 with nothing
but the standard library, so it imports nothing of hotplate's.

It reads one job from each line of its input, and reports in lines of JSON.
"""

from __future__ import annotations

import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

SOCKET = "/run/hotplate/signals"
OUTPUTS = "/run/heat-config-script/output"  # a script writes its output NAME to OUTPUTS.NAME

_CHUNK = 65536
_LONGEST_OUTPUT = 262144
_MOST_PROCESSES = 256
_GROUND = {
    "/etc/passwd": "root:x:0:0:root:/root:/bin/sh\n",
    "/etc/group": "root:x:0:\n",
    "/etc/hosts": "127.0.0.1 localhost\n",
}


def report(**fields: Any) -> None:
    sys.stdout.write(json.dumps(fields) + "\n")
    sys.stdout.flush()


def forward(listener: socket.socket) -> None:
    """Relay the signal port to the one socket that leads out."""
    while True:
        caller, outside = listener.accept()[0], socket.socket(socket.AF_UNIX)
        with suppress(OSError, RuntimeError):
            outside.connect(SOCKET)
            for ends in ((caller, outside), (outside, caller)):
                threading.Thread(target=copy, args=ends, daemon=True).start()


def copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(_CHUNK):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def write(files: dict[str, str]) -> None:
    for name, text in files.items():
        try:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text.encode(errors="replace"))
            Path(name).chmod(0o755)
        except (OSError, ValueError) as error:
            report(stderr=f"cannot write {name}: {error}\n")


def run(job: dict[str, Any], memory: int) -> int:
    """Output goes through files, which a daemon may keep open without holding anything up."""
    folder = Path(tempfile.mkdtemp(dir="/run"))
    script = folder / "script"
    write({**job["files"], str(script): job["script"]})
    command = [str(script)] if job["script"].startswith("#!") else ["/bin/sh", str(script)]

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    with (folder / "stdout").open("ab") as out, (folder / "stderr").open("ab") as err:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out if job["merged"] else err,
            env={**os.environ, **job["environment"]},
            preexec_fn=limit,
        )
    with (folder / "stdout").open("rb") as stdout, (folder / "stderr").open("rb") as stderr:
        while True:
            status = process.poll()
            for name, stream in (("stdout", stdout), ("stderr", stderr)):
                while stream.tell() < _LONGEST_OUTPUT and (data := stream.read(_CHUNK)):
                    report(**{name: data.decode(errors="replace")})
            if status is not None:
                return status if status >= 0 else 128 - status
            time.sleep(0.02)


def collect(names: list[str]) -> None:
    for name in names:
        with suppress(OSError, ValueError), Path(f"{OUTPUTS}.{name}").open("rb") as file:
            report(output=[name, file.read(_LONGEST_OUTPUT).decode(errors="replace")])
            Path(file.name).unlink()


def main(host: str, port: int, memory: int) -> None:
    resource.setrlimit(resource.RLIMIT_NPROC, (_MOST_PROCESSES, _MOST_PROCESSES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    write(_GROUND)
    Path(OUTPUTS).parent.mkdir(parents=True)
    listener = socket.create_server((host, port))
    threading.Thread(target=forward, args=(listener,), daemon=True).start()
    for line in sys.stdin:
        job = json.loads(line)
        try:
            status = run(job, memory)
        except (OSError, ValueError) as error:
            report(stderr=f"cannot run the script: {error}\n")
            status = 126
        collect(job["outputs"])
        report(status=status)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
