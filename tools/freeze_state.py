"""Freezes what a release of hotplate stores, for tests/store/test_released.py.

    HOTPLATE_TEST_POSTGRES=URL .venv/bin/python tools/freeze_state.py PATH/TO/hotplate

The stacks are made through that executable's command line and HTTP API, on the sandbox.
tests/data/stored/README.md describes them.
"""

import argparse
import json
import lzma
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg

ROOT = Path(__file__).resolve().parent.parent
STORED = ROOT / "tests/data/stored"
# Revisions hold their templates' folder, encrypted, so it cannot be neutralised afterwards.
NEUTRAL = Path("/tmp/stacks")
NEUTRALISE = (
    "UPDATE stacks SET lease_owner = 'host 1 machine 000000000000', lease_until = 1"
    " WHERE lease_owner IS NOT NULL",
    "UPDATE workers SET host = 'host'",
)
REPORTS = ("show", "resources", "outputs", "history", "events", "snapshot list")
PASSWORD = "correct horse"


def require(condition, complaint):
    if not condition:
        sys.exit(f"freeze_state: {complaint}")


def until(probe, what):
    deadline = time.monotonic() + 120
    while not (result := probe()):
        require(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.1)
    return result


class Release:
    """One executable, on one store."""

    def __init__(self, executable, home, database_url):
        self.executable, self.home, self.database_url = executable, home, database_url
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OS_", "HOTPLATE_", "PYTHON"))
        }
        self.env["HOTPLATE_HOME"] = str(home)
        home.mkdir()
        if database_url:
            (home / "key").write_bytes(os.urandom(32))
            self.env["HOTPLATE_DATABASE_URL"] = database_url
            self.env["HOTPLATE_KEY_FILE"] = str(home / "key")

    def run(self, *args, status=0):
        command = [self.executable, *args]
        done = subprocess.run(
            command, cwd=NEUTRAL, env=self.env, input="", capture_output=True, text=True
        )
        require(
            status in (None, done.returncode),
            f"`{' '.join(args)}` exited with {done.returncode}:\n{done.stdout}{done.stderr}",
        )
        return done.stdout

    def read(self, *args):
        return json.loads(self.run(*args, "--format", "json"))

    def up(self, name, template, *args, status=0):
        self.run("up", name, "-t", template, "--sandbox", "--yes", *args, status=status)

    def ids(self, name):
        return {each["address"]: each["id"] for each in self.read("resources", name)}

    def objects(self):
        return {each["id"] for each in self.read("sandbox", "list")}

    def waits(self, name):
        shown = self.run("show", name, "--format", "json", status=None)  # it may not exist yet
        return json.loads(shown or "{}").get("waiting")

    @cached_property
    def any_loss(self):
        option = "--allow-data-loss"
        return (option, "*") if option in self.run("up", "--help") else ()

    @contextmanager
    def doomed(self, *args, latency=0):
        """Runs a command until the block ends, and then sends it SIGKILL. Gives its log."""
        log, env = self.home / "log", self.env | {"HOTPLATE_SANDBOX_LATENCY": str(latency)}
        with log.open("w") as stream:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
            process = subprocess.Popen([self.executable, *args], cwd=NEUTRAL, env=env, **streams)
        try:
            yield log
            require(process.poll() is None, f"`{args[0]}` ended too soon:\n{log.read_text()}")
        finally:
            process.kill()
            process.wait()

    @contextmanager
    def serving(self, settings="", latency=0):
        """Gives a client for the project that the command line uses."""
        (config := self.home / "server.toml").write_text(settings)
        command = ("serve", "--sandbox", "--port", "0", "--config", config)
        with self.doomed(*command, latency=latency) as log:
            url = until(lambda: re.search(r"Serving (\S+/v1/)", log.read_text()), "serve")[1]
            with httpx.Client(
                base_url=f"{url}sandbox",
                headers={"X-Auth-Token": "any"},
                event_hooks={"response": [accepted]},
                follow_redirects=True,
                timeout=60,
                trust_env=False,
            ) as api:
                yield api


def accepted(reply):
    require(not reply.is_error, f"{reply.request.method} {reply.url.path}: {reply.read()}")


def complete(release):
    inputs = ("-e", "environment.yaml", "-P", f"password={PASSWORD}")
    release.up("complete", "complete.yaml", *inputs)
    release.up("complete", "complete.yaml", *inputs, "-P", "size=2")
    release.up("complete", "complete.yaml", *inputs, "-P", "size=2", "-P", "label=third")


def failed_create(release):
    release.up("failed-create", "groups.yaml", "-P", "fail=true", status=1)


def failed_update(release):
    release.up("failed-update", "groups.yaml")
    release.run("scale", "failed-update", "nodes", "3", "--yes")
    changes = ("-P", "size=4", "-P", "image=cirros-next", "-P", "fail=true")
    release.up("failed-update", "groups.yaml", *changes, *release.any_loss, status=1)


def killed(release):
    """The cloud has made a volume, and its reply has not arrived."""
    release.up("killed", "plain.yaml")
    before = release.objects()
    with release.doomed("up", "killed", "--existing", "-P", "more=true", "--yes", latency=6):
        until(lambda: release.objects() - before, "the volume")
    require(release.ids("killed")["extra"] is None, "the kill came after the cloud's reply")


def scaled(release):
    release.up("scaled", "groups.yaml")
    release.run("scale", "scaled", "nodes", "4", "--yes")
    release.run("scale", "scaled", "nodes", "3", "--remove", "1", "--yes")
    release.run("scale", "scaled", "pool", "2", "--yes")


def moving(release, name="moving"):
    release.up(name, "plain.yaml")
    release.run("move", name, "data", "db/data")
    release.run("move", name, "secret", "db/secret")


def moved(release):
    moving(release, "moved")
    release.up("moved", "moved.yaml")


def adopted(release):
    release.up("donor", "retained.yaml")
    volume = release.ids("donor")["data"]
    release.run("down", "donor", "--yes")
    release.up("adopted", "plain.yaml")
    changes = ("--existing", "-P", "more=true", "-P", "fail=true")
    release.run("adopt", "adopted", "extra", volume, *changes, "--yes", status=1)
    require(release.ids("adopted")["extra"] == volume, "the volume was not adopted")


def snapshotted(release):
    release.up("snapshotted", "server.yaml", "-P", "label=before")
    release.run("snapshot", "create", "snapshotted", "first")
    release.up("snapshotted", "server.yaml", "-P", "label=after")
    release.run("snapshot", "create", "snapshotted", "second")


def waiting(release):
    """One of its two signals has come."""
    with release.doomed("up", "waiting", "-t", "waiting.yaml", "--sandbox", "--yes"):
        until(lambda: release.waits("waiting"), "the wait")
        release.run("signal", "waiting", "handle", "--data", '{"id": "1", "data": "early"}')
        until(lambda: "SIGNAL" in release.run("events", "waiting"), "the signal")


def hooked(release):
    release.up("hooked", "plain.yaml")
    changes = ("-t", "plain.yaml", "-e", "hook.yaml", "-P", "more=true")
    with release.doomed("up", "hooked", *changes, "--yes"):
        until(lambda: release.waits("hooked"), "the hook")


def served(release):
    """A create, an update, an adoption and two policies' signals are accepted, and not done."""
    template = (NEUTRAL / "served.yaml").read_text()
    body = {"template": template, "parameters": {"password": PASSWORD}}
    settings = {"tags": "blue,green", "timeout_mins": 7}

    with release.serving() as api:

        def create(name):
            made = api.post("/stacks", json={"stack_name": name, **body}).json()["stack"]
            path = f"/stacks/{name}/{made['id']}"
            until(lambda: api.get(path).json()["stack"]["stack_status"] == "CREATE_COMPLETE", name)
            return path

        updated, signalled, donor = map(create, ("queued-update", "queued-signal", "abandoned"))
        exported = api.delete(f"{donor}/abandon").json()
        until(lambda: "abandoned" not in release.run("list"), "the abandon")
        time.sleep(1)  # for the jobs to leave the queue

    # With SQLite, `serve` cannot be told to work no jobs. A cloud that never answers holds them.
    idle = {"settings": "work_jobs = false"} if release.database_url else {"latency": 3600}
    with release.serving(**idle) as api:
        api.post("/stacks", json={"stack_name": "queued-create", **body, **settings})
        api.patch(updated, json={"parameters": {"gigabytes": 2}, **settings})
        api.post(f"{updated}/resources/grow/signal")
        api.post(f"{signalled}/resources/grow/signal")
        adoption = {"stack_name": "queued-adopt", "adopt_stack_data": json.dumps(exported)}
        api.post("/stacks", json=adoption | settings)
        time.sleep(1)  # for such jobs to reach their first call
    return {"abandoned": exported}


CASES = (
    complete,
    failed_create,
    failed_update,
    killed,
    scaled,
    moving,
    moved,
    adopted,
    snapshotted,
    waiting,
    hooked,
    served,
)


def make_stacks(release):
    """For each case: its stacks, its objects in the sandbox, and whatever else it returned."""
    cases, names, objects = {}, set(), set()
    for case in CASES:
        print(f"{release.home.name}: {case.__name__}", flush=True)
        notes = case(release) or {}
        new_names = {each["name"] for each in release.read("list")} - names
        new_objects = release.objects() - objects
        cases[case.__name__] = {"stacks": sorted(new_names), "objects": sorted(new_objects)} | notes
        names |= new_names
        objects |= new_objects
    return cases


def report(release):
    release.run("check-store")
    listed = release.read("list")
    return {
        "release": release.run("--version").strip(),
        "list": listed,
        "sandbox": release.read("sandbox", "list"),
        "stacks": {
            name: {command: release.read(*command.split(), name) for command in REPORTS}
            for name in (each["name"] for each in listed)
        },
    }


def neutralise(release):
    """Gives the stored format."""
    if release.database_url:
        connection = psycopg.connect(release.database_url)
    else:
        connection = sqlite3.connect(release.home / "state.db")
    with closing(connection):
        for statement in NEUTRALISE:
            connection.execute(statement)
        connection.commit()
        return connection.execute("SELECT version_num FROM alembic_version").fetchone()[0]


def sqlite_file(path):
    """With its log folded in, and nothing left of what was overwritten."""
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("VACUUM")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return path.read_bytes()


def postgresql_dump(url):
    """Plain statements, with nothing that needs psql, an owner or a server of the same version."""
    command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    dump = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return re.sub(rb"(?m)^(\\(un)?restrict |-- Dumped |SET transaction_timeout ).*\n", b"", dump)


def freeze(release):
    """Gives the stored format, and the fixture's files by name."""
    cases = make_stacks(release)
    version = neutralise(release)
    manifest = report(release) | {"cases": cases}
    files = {
        "manifest.json": json.dumps(manifest, indent=1).encode(),
        "key": (release.home / "key").read_bytes(),
        "sandbox.db": sqlite_file(release.home / "sandbox.db"),
    }
    if release.database_url:
        files["state.sql"] = postgresql_dump(release.database_url)
    else:
        files["state.db"] = sqlite_file(release.home / "state.db")
    traces = [f"{path}/" for path in (ROOT, Path.home(), release.executable.parents[1])]
    traces += [f"{quote}{socket.gethostname()}{quote}" for quote in "'\""]
    for name, content in files.items():
        for trace in traces:
            require(trace.encode() not in content, f"{name} holds {trace}")
    return version, files


@contextmanager
def neutral_folder():
    require(not NEUTRAL.exists(), f"{NEUTRAL} is in the way")
    shutil.copytree(STORED / "templates", NEUTRAL)
    try:
        yield
    finally:
        shutil.rmtree(NEUTRAL)


@contextmanager
def empty_database(admin_url):
    name = f"hotplate_freeze_{uuid.uuid4().hex}"
    with psycopg.connect(admin_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(admin_url)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("hotplate", type=Path, help="the release's executable")
    parser.add_argument("--name", help="of the new folder; by default, the stored format")
    options = parser.parse_args()
    executable, admin_url = options.hotplate.absolute(), os.environ.get("HOTPLATE_TEST_POSTGRES")
    require(shutil.which(executable), f"{executable} is not an executable")
    require(admin_url, "set HOTPLATE_TEST_POSTGRES to what `tools/postgres start` prints")
    with neutral_folder(), empty_database(admin_url) as url, ThreadPoolExecutor() as pool:
        urls = {"sqlite": None, "postgresql": url}
        releases = [Release(executable, NEUTRAL / store, urls[store]) for store in urls]
        frozen = dict(zip(urls, pool.map(freeze, releases), strict=True))
    for store, (version, files) in frozen.items():
        folder = STORED / (options.name or version) / store
        require(not folder.exists(), f"{folder} is frozen already: give another --name")
        folder.mkdir(parents=True)
        for name, content in files.items():
            (folder / f"{name}.xz").write_bytes(lzma.compress(content))
        print(f"wrote {folder.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
