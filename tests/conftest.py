"""The fixtures for what lies outside the checkout. docs/development.md describes them."""

import os
import shlex
import subprocess
import sys
import uuid
from contextlib import closing
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings

from tests.support.needs import need

ROOT = Path(__file__).resolve().parent.parent

# Each marker and its fixture imply each other, so `-m "not lab"` leaves out all that need it.
MARKERS = {
    "lab": ("lab", "needs the lab's Keystone, Heat, Nova, Neutron, Glance and Cinder"),
    "lab_extras": ("lab_extras", "needs the lab's Octavia, Designate, Swift, Barbican or Aodh"),
    "lab_addons": ("lab_addons", "needs the lab's Gnocchi, Manila, VPNaaS or Aodh's evaluator"),
    "tacker": ("tacker_python", "needs Tacker's package"),
    "postgres": ("postgres_admin_url", "needs a PostgreSQL server"),
    "s3": ("s3_server", "needs an S3 server"),
    "corpus": ("corpus", "needs the public templates in ../shared/corpus"),
}
# Each of these has a make target, and its tests run only where `-m` names it.
ON_REQUEST = {"parity", "lab_addons", "tacker"}
_USERS_OWN = ("OS_", "AWS_", "HOTPLATE_")

settings.register_profile("hotplate", derandomize=True, deadline=None, database=None)
settings.load_profile("hotplate")


def pytest_configure(config):
    for marker, (_, meaning) in MARKERS.items():
        config.addinivalue_line("markers", f"{marker}: {meaning}")
    config.addinivalue_line("markers", "parity: a slow comparison with Heat")


def pytest_collection_modifyitems(config, items):
    unasked = {marker for marker in ON_REQUEST if marker not in config.option.markexpr}
    wanted, others = [], []
    for item in items:
        (others if any(map(item.get_closest_marker, unasked)) else wanted).append(item)
    config.hook.pytest_deselected(items=others)
    items[:] = wanted


def pytest_itemcollected(item):
    for marker, (fixture, _) in MARKERS.items():
        if fixture in item.fixturenames:
            item.add_marker(marker)
        elif item.get_closest_marker(marker):
            item.fixturenames = [fixture, *item.fixturenames]  # the cases of a test share the list


@pytest.fixture(scope="session", autouse=True)
def _own_folder(tmp_path_factory):
    """Keep every test, and all that it starts, off the user's state and clouds."""
    folder = tmp_path_factory.mktemp("user")
    # The SDK reads only the first such file that it finds, so this one hides the user's.
    clouds = folder / "clouds.yaml"
    clouds.write_text("clouds: {}\n")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_USERS_OWN) and not name.startswith("HOTPLATE_TEST_"):
                patch.delenv(name)
        patch.delenv("CI", raising=False)
        patch.setenv("OS_CLIENT_CONFIG_FILE", str(clouds))
        patch.setenv("OS_CLIENT_SECURE_FILE", str(clouds))
        patch.setenv("HOTPLATE_HOME", str(folder / "home"))
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield folder


@pytest.fixture(autouse=True)
def _own_home(_own_folder, monkeypatch):
    monkeypatch.setenv("HOTPLATE_HOME", str(_own_folder / uuid.uuid4().hex))


def ask_lab(verb):
    command = [sys.executable, ROOT / "tools/lab/lab", verb]
    return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()


@pytest.fixture(scope="session")
def _lab_processes():
    return {line.split()[0] for line in ask_lab("status") if " pid " in line}


@pytest.fixture(scope="session")
def lab(_lab_processes):
    """The variables of `lab env`, for the user `demo`. They are not set in the environment."""
    need(
        {"keystone", "heat", "nova", "neutron", "glance", "cinder"} <= _lab_processes,
        "the lab is not running: start it with `tools/lab/lab up`",
    )
    variables = dict(shlex.split(line)[1].split("=", 1) for line in ask_lab("env"))
    variables["PATH"] = variables["PATH"].replace("$PATH", os.environ["PATH"])
    return variables


@pytest.fixture(scope="session")
def lab_extras(lab, _lab_processes):
    """The same variables, where the lab also runs its extras."""
    need(
        {"octavia", "designate", "swift", "barbican", "aodh"} <= _lab_processes,
        "the lab's extras are not running: start them with `tools/lab/lab up all extras`",
    )
    return lab


@pytest.fixture(scope="session")
def lab_addons(lab, _lab_processes):
    """The same variables, where the lab also runs its add-ons."""
    need(
        {"gnocchi", "aodh-evaluator", "aodh-wallaby", "manila-share"} <= _lab_processes,
        "the lab's add-ons are not running: start them with `tools/lab/lab up all addons`",
    )
    return lab


@pytest.fixture(scope="session")
def tacker_python():
    """A Python that has Tacker installed."""
    python = os.environ.get("HOTPLATE_TEST_TACKER")
    need(python, "Tacker is not installed: `make tacker` installs it and runs its tests")
    return python


@pytest.fixture(scope="session")
def postgres_admin_url():
    url = os.environ.get("HOTPLATE_TEST_POSTGRES")
    need(url, "no PostgreSQL: set HOTPLATE_TEST_POSTGRES to what `tools/postgres start` prints")
    return url


@pytest.fixture
def postgres_url(postgres_admin_url):
    """The postgresql:// URL of an empty database that lasts for one test."""
    import psycopg

    name = f"hotplate_test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_admin_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield urlsplit(postgres_admin_url)._replace(path=f"/{name}").geturl()
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def s3_server():
    url = os.environ.get("HOTPLATE_TEST_S3")
    need(url, "no S3 server: set HOTPLATE_TEST_S3 to what `tools/minio start` prints")
    import botocore.session

    with pytest.MonkeyPatch.context() as patch:
        # Else each client parses the description of S3 anew, which costs more than most tests.
        patch.setattr(botocore.session, "create_loader", cache(botocore.session.create_loader))
        yield url


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """An empty `OwnBucket` that lasts for one test, with its AWS_* variables set."""
    from tests.support.buckets import OwnBucket

    with closing(OwnBucket(s3_server)) as bucket:
        for name, value in bucket.variables.items():
            monkeypatch.setenv(name, value)
        yield bucket


@pytest.fixture
def state_in_bucket(bucket, tmp_path, monkeypatch):
    """The same, as the state of the test's commands."""
    from tests.support.buckets import KEY

    (tmp_path / "key").write_bytes(KEY)
    monkeypatch.setenv("HOTPLATE_KEY_FILE", str(tmp_path / "key"))
    monkeypatch.setenv("HOTPLATE_DATABASE_URL", bucket.url)
    return bucket


@pytest.fixture(scope="session")
def corpus():
    """The folder of public templates. It is not ours to ship, so even CI may lack it."""
    folder = ROOT.parent / "shared/corpus"
    if not folder.is_dir():
        pytest.skip("the public templates are not in ../shared/corpus")
    return folder
