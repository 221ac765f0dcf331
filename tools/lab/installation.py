"""Installs the services and writes their configuration."""

import os
import re
import shutil
import subprocess

from settings import DATA, DB, DEBS, ETC, HERE, HOME, PASSWORD, PORT, PYTHON, URL
from steps import run, say

UV = "uv==0.13.15"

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
