"""`serve` and `worker` as processes of their own, on one PostgreSQL database and one sandbox."""

import json
import re
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.command import spawn, until


class Member:
    def __init__(self, log, *args, env):
        self._log = log
        with log.open("w") as stream:
            self.process = spawn(*args, "--sandbox", env=env, stdout=stream, stderr=stream)
        self.pid = self.process.pid

    @property
    def text(self):
        return self._log.read_text()

    @property
    def records(self):
        return [json.loads(line) for line in self.text.splitlines() if line.startswith("{")]

    @property
    def url(self):
        """Waits until it listens."""

        def announced():
            assert self.process.poll() is None, self.text
            return re.search(r"http://127\.0\.0\.1:\d+", self.text)

        return until(announced, 180)[0]

    def end(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(120)


class Fleet:
    def __init__(self, home, database_url):
        self.home, self.members = home, []
        self.key_file = home / "key"
        self.key_file.write_bytes(b"k" * 32)
        self._env = {
            "HOTPLATE_HOME": str(home),
            "HOTPLATE_DATABASE_URL": database_url,
            "HOTPLATE_KEY_FILE": str(self.key_file),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.end(signal.SIGKILL)

    def start(self, command, settings="", latency=0):
        name = self.home / f"{command}-{len(self.members)}"
        (config := name.with_suffix(".toml")).write_text(settings)
        env = self._env | {"HOTPLATE_SANDBOX_LATENCY": str(latency)}
        member = Member(name.with_suffix(".log"), command, "--port", 0, "--config", config, env=env)
        self.members.append(member)
        return member

    def pause(self, member):
        """The sandbox runs inside its callers. A real cloud would not freeze with one of them."""
        with closing(sqlite3.connect(self.home / "sandbox.db", 120, isolation_level=None)) as cloud:
            cloud.execute("BEGIN IMMEDIATE")
            member.process.send_signal(signal.SIGSTOP)
            until(lambda: _has_stopped(member.pid))


def _has_stopped(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/stat")
    try:
        return all(each.read_text().rpartition(")")[2].split()[0] == "T" for each in threads)
    except (FileNotFoundError, ProcessLookupError):  # a thread has just ended
        return False
