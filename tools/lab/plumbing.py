"""The lab's settings, and how it installs, configures, runs and calls a service."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
HOME = Path(os.environ.get("LAB_HOME") or "~/.cache/openstack-lab").expanduser().resolve()
ETC, DATA, LOG, RUN = (HOME / name for name in ("etc", "data", "log", "run"))
DEBS = HOME / "debs"
EXTRAS = HOME / "venv/extras/bin"
PYTHON = "/usr/bin/python3"  # Debian's 3.11
UV = "uv==0.13.15"
PASSWORD = "secret"  # of every account

SAVED_BASE = HOME / "port-base"
BASE = int(
    os.environ.get("LAB_PORT_BASE") or (SAVED_BASE.read_text() if SAVED_BASE.exists() else 18000)
)
PORT = {
    name: BASE + offset
    for offset, name in enumerate(
        [
            "heat-cfn",
            "mariadb",
            "memcached",
            "rabbitmq",
            "heat",
            "keystone",
            "glance",
            "placement",
            "nova",
            "neutron",
            "cinder",
            "epmd",
            "erlang",
            "octavia",
            "swift",
            "swift-account",
            "swift-container",
            "swift-object",
            "designate",
            "barbican",
            "aodh",
        ]
    )
}
URL = {name: f"http://127.0.0.1:{port}" for name, port in PORT.items()}
DB = f"mysql+pymysql://lab:{PASSWORD}@127.0.0.1:{PORT['mariadb']}"

# None of these starts a system service. The two packages that would are only unpacked.
APT = [
    "python3-venv",
    "python3-dev",
    "gcc",
    "mariadb-server-core",
    "mariadb-client-core",
    "libevent-2.1-7",
    "libsasl2-2",
    "openssl",
] + [
    "erlang-" + name
    for name in [
        "base",
        "crypto",
        "eldap",
        "inets",
        "mnesia",
        "os-mon",
        "parsetools",
        "public-key",
        "runtime-tools",
        "ssl",
        "syntax-tools",
        "tools",
        "xmerl",
    ]
]
APT_UNPACKED = ["rabbitmq-server", "memcached"]

BARBICAN_PASTE = f"config:{HOME}/venv/extras/etc/barbican/barbican-api-paste.ini"

# name: (virtual environment, service, WSGI module, workers, catalog type, catalog path)
APIS = {
    "keystone": ("heat", "keystone", "keystone.wsgi.api", 2, "identity", "/v3"),
    "heat": ("heat", "heat", "heat.wsgi.api", 2, "orchestration", "/v1/%(project_id)s"),
    "heat-cfn": ("heat", "heat", "heat.wsgi.cfn", 1, "cloudformation", "/v1"),
    "glance": ("cloud", "glance", "glance.wsgi.api", 1, "image", ""),
    "placement": ("cloud", "placement", "placement.wsgi.api", 1, "placement", ""),
    "nova": ("cloud", "nova", "nova.wsgi.osapi_compute", 1, "compute", "/v2.1"),
    "neutron": ("cloud", "neutron", "neutron.wsgi.api", 2, "network", ""),
    "cinder": ("cloud", "cinder", "cinder.wsgi.api", 1, "block-storage", "/v3"),
    "octavia": ("extras", "octavia", "octavia.wsgi.api", 1, "load-balancer", ""),
    "swift": ("extras", "swift", None, 1, "object-store", "/v1/AUTH_%(project_id)s"),
    "designate": ("extras", "designate", "designate.wsgi.api", 1, "dns", ""),
    # Barbican's own WSGI module insists on /etc/barbican.
    "barbican": (
        "extras",
        "barbican",
        f"paste.deploy:loadapp({BARBICAN_PASTE!r})",
        1,
        "key-manager",
        "",
    ),
    "aodh": ("extras", "aodh", "aodh.wsgi.api", 1, "alarming", ""),
}
STARTED = time.monotonic()


class LabError(Exception):
    pass


def say(message):
    print(f"[{time.monotonic() - STARTED:4.0f}s] {message}\n", end="", file=sys.stderr)


def failure(name, what):
    log = LOG / f"{name}.log"
    tail = "\n".join(log.read_text(errors="replace").splitlines()[-20:])
    return LabError(f"{what}; the end of {log}:\n{tail}")


def run(name, *argv, **options):
    """Run a command to its end, with its output in log/NAME.log."""
    with (LOG / f"{name}.log").open("a") as log:
        if subprocess.call(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options):
            raise failure(name, shlex.join(map(str, argv)) + " failed")


def parallel(*jobs):
    with ThreadPoolExecutor(len(jobs) or 1) as pool:
        for future in [pool.submit(job) for job in jobs]:
            future.result()


# ---- Installation and configuration


def install_debian():
    states = subprocess.run(
        ["dpkg-query", "-Wf", "${db:Status-Status}\n", *APT], capture_output=True, text=True
    ).stdout.split()
    missing = states.count("installed") < len(APT)
    if DEBS.exists() and not missing:
        return
    say("installing Debian packages")
    apt = ["apt-get", "-y", "-o", "DPkg::Lock::Timeout=600"]
    run("install", *apt, "update")
    if missing:
        run(
            "install",
            *apt,
            "install",
            "--no-install-recommends",
            "--no-upgrade",
            *APT,
            env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"},
        )
    if not DEBS.exists():
        work = HOME / "debs.partial"
        work.mkdir(exist_ok=True)
        run("install", *apt, "download", *APT_UNPACKED, cwd=work)
        for deb in work.glob("*.deb"):
            run("install", "dpkg", "-x", deb, work)
        work.rename(DEBS)


def install_python(group):
    venv, uv, pins = HOME / "venv" / group, HOME / "venv/uv", HERE / f"pins/{group}.txt"
    stamp = venv / "pins.txt"
    if stamp.exists() and stamp.read_text() == pins.read_text():
        return
    say(f"installing Python packages ({group})")
    if not (uv / "bin/uv").exists():
        run("install", PYTHON, "-m", "venv", uv)
        run("install", uv / "bin/pip", "install", UV)
    env = {**os.environ, "UV_CACHE_DIR": str(HOME / "uv-cache"), "UV_PYTHON_DOWNLOADS": "never"}
    run("install", uv / "bin/uv", "venv", "--allow-existing", "-p", PYTHON, venv, env=env, cwd=HOME)
    env["UV_COMPILE_BYTECODE"] = str(group == "client").lower()  # daemons compile their own
    run("install", uv / "bin/uv", "pip", "sync", "-p", venv, pins, env=env, cwd=HOME)
    stamp.write_text(pins.read_text())


def install_drivers(group, entry_points, **folders):
    """Put each do-nothing back end where its service looks for drivers."""
    site = next(HOME.glob(f"venv/{group}/lib/*/site-packages"))
    for name, folder in folders.items():
        shutil.copyfile(HERE / f"drivers/lab_{name}.py", site / folder / f"lab_{name}.py")
    info = site / "lab-1.dist-info"
    info.mkdir(exist_ok=True)
    (info / "RECORD").touch()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1\n")
    (info / "entry_points.txt").write_text(entry_points)


def configure():
    """Fill in the @names@ of each template in etc/."""
    values = {"home": HOME, "etc": ETC, "data": DATA, "db": DB, "password": PASSWORD}
    for name in PORT:
        key = name.replace("-", "_")
        values.update({f"{key}_port": PORT[name], f"{key}_url": URL[name]})
    values.update({path.stem: path.read_text().strip() for path in HERE.glob("etc/*.inc")})

    def fill(text, service):
        return re.sub(
            r"@([a-z_]+)@",
            lambda match: (
                service if match[1] == "service" else fill(str(values[match[1]]), service)
            ),
            text,
        )

    for path in HERE.glob("etc/*"):
        if path.is_file() and path.suffix != ".inc":
            (ETC / path.name).write_text(fill(path.read_text(), path.stem.split("-")[0]))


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


def once(step, job):
    """Run a set-up step unless this data directory has had it."""
    stamp = DATA / f"{step}.done"
    if not stamp.exists():
        say(step)
        job()
        stamp.touch()


# ---- Processes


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


def start_api(name, **env):
    venv, service, module, workers = APIS[name][:4]
    start(
        name,
        [
            HOME / "venv" / venv / "bin/gunicorn",
            "-c",
            ETC / "gunicorn.conf.py",
            "-b",
            f"127.0.0.1:{PORT[name]}",
            "-w",
            workers,
            module,
        ],
        service_env(service, **env),
    )
    wait(name, lambda: request("GET", URL[name] + "/"))


# ---- REST


def request(method, url, body=None, headers=()):
    """Return (decoded body, headers) of a successful call."""
    kind = "octet-stream" if isinstance(body, bytes) else "json"
    if isinstance(body, dict):
        body = json.dumps(body).encode()
    call = urllib.request.Request(
        url,
        body,
        method=method,
        headers={
            "Content-Type": f"application/{kind}",
            "Accept": "application/json",
            **dict(headers),
        },
    )
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(call, timeout=120)
    except urllib.error.HTTPError as error:
        if error.code != 300:  # version documents come as 300 Multiple Choices
            raise LabError(f"{method} {url}: {error.code} {error.read().decode()}") from None
        reply = error
    with reply:
        return json.loads(reply.read() or "{}"), reply.headers


class Client:
    """Calls one API as a user, in the project of the same name."""

    def __init__(self, api, user="admin", prefix=None):
        named = {"name": user, "domain": {"id": "default"}}
        body, headers = request(
            "POST",
            URL["keystone"] + "/v3/auth/tokens",
            {
                "auth": {
                    "identity": {
                        "methods": ["password"],
                        "password": {"user": {**named, "password": PASSWORD}},
                    },
                    "scope": {"project": named},
                }
            },
        )
        self.project = body["token"]["project"]["id"]
        self.headers = {"X-Auth-Token": headers["X-Subject-Token"]}
        self.url = URL[api] + (prefix or APIS[api][5] % {"project_id": self.project})

    def __call__(self, method, path, body=None):
        return request(method, f"{self.url}/{path}", body, self.headers)[0]

    def ensure(self, kind, name, **fields):
        """The id of the object with this name, created if need be."""
        for found in self("GET", f"{kind}s?name={name}")[f"{kind}s"]:
            if found["name"] == name:
                return found["id"]
        return self("POST", f"{kind}s", {kind: {"name": name, **fields}})[kind]["id"]


def add_user(keystone, name, scope, scope_id, *roles):
    domain = scope_id if scope == "domain" else "default"
    user = keystone.ensure("user", name, password=PASSWORD, domain_id=domain)
    for role in roles:
        keystone("PUT", f"{scope}s/{scope_id}/users/{user}/roles/{keystone.ensure('role', role)}")


def set_endpoints(keystone, api, url=None):
    kind, path = APIS[api][4:]
    url = url or URL[api] + path
    service = keystone.ensure("service", api, type=kind)
    known = {
        endpoint["interface"]: endpoint["id"]
        for endpoint in keystone("GET", f"endpoints?service_id={service}")["endpoints"]
    }
    for interface in ("public", "internal", "admin"):
        if interface in known:
            keystone("PATCH", f"endpoints/{known[interface]}", {"endpoint": {"url": url}})
        else:
            keystone(
                "POST",
                "endpoints",
                {
                    "endpoint": {
                        "service_id": service,
                        "interface": interface,
                        "region_id": "RegionOne",
                        "url": url,
                    }
                },
            )


def register(*apis):
    """Give each API its service user and its place in the catalog."""
    keystone = Client("keystone")
    project = keystone.ensure("project", "service")
    for api in apis:
        add_user(keystone, APIS[api][1], "project", project, "admin", "service")
        set_endpoints(keystone, api)
