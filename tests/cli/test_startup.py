"""The commands that only read the store load nothing that they do not need."""

import subprocess
import sys

import pytest

from tests.support.command import ROOT, hotplate, up

SLOW = {
    "alembic", "botocore", "keystoneauth1", "openstack", "psycopg", "rich", "yaml", "yaql",
    "sqlalchemy.dialects.postgresql", "sqlalchemy.orm", "hotplate.catalog", "hotplate.check",
    "hotplate.drivers", "hotplate.engine.engine", "hotplate.language.template", "hotplate.project",
    "hotplate.sandbox",
}  # fmt: skip
LISTING_MODULES = """
import atexit, sys
from hotplate.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""


@pytest.mark.parametrize("command", ["list", "outputs demo", "show demo"])
def test_reading_loads_nothing_slow(command):
    up(ROOT / "benchmarks/workloads/group.yaml", "-P", "count=2")
    python = [sys.executable, "-c", LISTING_MODULES, *command.split()]
    done = subprocess.run(python, capture_output=True, text=True, check=True)
    assert done.stdout == hotplate(*command.split()).stdout != ""
    loaded = set(done.stderr.split())
    assert "hotplate.store.store" in loaded
    assert not loaded & SLOW
