"""Starts, watches and stops the lab's processes."""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from rest import request
from settings import APIS, DATA, ETC, EXTRAS, HOME, LOG, PASSWORD, PORT, RUN, URL
from steps import LabError, failure, run, say


def conf(service):
    return ETC / ("glance-api.conf" if service == "glance" else f"{service}.conf")


def service_env(service, **extra):
    """A clean environment: the caller's OS_* and proxy variables stay out."""
    home = DATA / service
    home.mkdir(exist_ok=True)
    paste = f"{HOME}/venv/cloud/etc/nova/api-paste.ini;" if service == "nova" else ""
    return {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "TMPDIR": str(DATA),
        "LAB_SERVICE_CONF": str(conf(service)),
        f"OS_{service.upper()}_CONFIG_DIR": str(ETC),
        f"OS_{service.upper()}_CONFIG_FILES": f"{paste}{conf(service)}",
        **extra,
    }


def link_home(service, *files):
    """Link files into a service's home, for programs that take no --config-file."""
    for path in (conf(service), *files):
        link = Path(service_env(service)["HOME"]) / path.name
        if not link.is_symlink():
            link.symlink_to(path)


def command(program):
    """For `nova-manage` and the like: the service's name and the start of its command line."""
    service = program.split("-")[0]
    return service, [
        HOME / "venv" / APIS[service][0] / "bin" / program,
        "--config-file",
        conf(service),
    ]


def manage(program, *args):
    service, argv = command(program)
    run(program, *argv, *args, env=service_env(service), cwd=DATA)


def identity(pid):
    """What tells a live process from a later one with the same pid; None if there is none."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if fields[0] == "Z" else f"{boot}/{fields[19]}"


def alive(name):
    """The pid recorded for NAME, if that very process still runs."""
    try:
        pid, recorded = (RUN / f"{name}.pid").read_text().split()
    except FileNotFoundError:
        return None
    return int(pid) if identity(pid) == recorded else None


def recorded():
    """Names of started processes, oldest first."""
    return [path.stem for path in sorted(RUN.glob("*.pid"), key=lambda p: p.stat().st_mtime)]


def listening(name):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT[name])) == 0


def start(name, argv, env):
    """Start a daemon in a process group of its own, unless it already runs."""
    if alive(name):
        return
    if name in PORT and listening(name):
        raise LabError(f"port {PORT[name]} ({name}) is taken; choose another LAB_PORT_BASE")
    say(f"starting {name}")
    with (LOG / f"{name}.log").open("a") as log:
        child = subprocess.Popen(
            [str(arg) for arg in argv],
            env=env,
            cwd=DATA,
            stdout=log,
            stderr=log,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
    (RUN / f"{name}.pid").write_text(f"{child.pid} {identity(child.pid)}\n")


def wait(name, ready=None, timeout=400):
    deadline = time.monotonic() + timeout
    while True:
        if not alive(name):
            raise failure(name, f"{name} exited")
        try:
            if ready() if ready else listening(name):
                return
        except (OSError, LabError):
            pass
        if time.monotonic() > deadline:
            raise failure(name, f"{name} was not ready after {timeout} s")
        time.sleep(0.5)


def sql(query):
    result = subprocess.run(
        [
            "mariadb",
            "--no-defaults",
            "-h127.0.0.1",
            f"-P{PORT['mariadb']}",
            "-ulab",
            f"-p{PASSWORD}",
            "-Ne",
            query,
        ],
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise LabError(result.stderr)
    return result.stdout.strip()


def wait_heartbeat(program, table, workers=1):
    """Wait for a daemon's first report. An RPC call sent any earlier may be lost."""
    started = time.gmtime((RUN / f"{program}.pid").stat().st_mtime)
    query = (
        f"SELECT COUNT(*) FROM {table} WHERE `binary` = '{program}' AND deleted_at IS NULL "
        f"AND updated_at > '{time.strftime('%F %T', started)}'"
    )
    wait(program, lambda: workers <= int(sql(query)))


def wait_consumer(program, queue):
    """The same, for a daemon that only shows itself by listening on its RPC queue."""
    probe = (
        f"import amqp; link = amqp.Connection('127.0.0.1:{PORT['rabbitmq']}', 'lab', "
        f"'{PASSWORD}'); link.connect(); "
        f"assert link.channel().queue_declare('{queue}', passive=True).consumer_count; "
        "link.close()"
    )
    wait(
        program,
        lambda: (
            not subprocess.run([EXTRAS / "python", "-c", probe], capture_output=True).returncode
        ),
    )


def stop(names):
    groups = {name: alive(name) for name in names if alive(name)}
    for pid in groups.values():
        os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + 20
    while any(map(alive, groups)) and time.monotonic() < deadline:
        time.sleep(0.2)
    for pid in groups.values():
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)  # whatever is left of its workers
    for name in names:
        (RUN / f"{name}.pid").unlink(missing_ok=True)


def start_daemon(program):
    service, argv = command(program)
    start(program, argv, service_env(service))


def start_api(name, venv=None, **env):
    usual_venv, service, module, workers = APIS[name][:4]
    # Keystone keeps the caller's token in an object that its threads share, so with several, a
    # request can be judged in another caller's scope, and refused.
    threads = ["--threads", 1] if name == "keystone" else []
    start(
        name,
        [
            HOME / "venv" / (venv or usual_venv) / "bin/gunicorn",
            "-c",
            ETC / "gunicorn.conf.py",
            "-b",
            f"127.0.0.1:{PORT[name]}",
            "-w",
            workers,
            *threads,
            module,
        ],
        service_env(service, **env),
    )
    wait(name, lambda: request("GET", URL[name] + "/"))
