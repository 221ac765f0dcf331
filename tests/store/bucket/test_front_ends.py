"""The library, the console and a migration, on a bucket. Other tests run the commands."""

import lzma
import sqlite3
from contextlib import closing

from hotplate import Hotplate
from hotplate.app import Workspace
from hotplate.store.bucket.database import BucketDatabase
from hotplate.store.copying import read_contents
from hotplate.store.opening import open_store
from tests.store.bucket.writing import NETWORK
from tests.support.command import ROOT, write
from tests.support.console import Visitor


def test_the_console_follows_what_the_library_deploys(state_in_bucket, tmp_path, monkeypatch):
    monkeypatch.setattr("hotplate.store.bucket.database.FRESH_SECONDS", 0)
    monkeypatch.delenv("HOTPLATE_DATABASE_URL")
    stage = f'[stages.dev]\nsandbox = true\nstate = "{state_in_bucket.url}"\n'
    write(tmp_path, "hotplate.toml", stage, None)
    with Workspace(tmp_path / "viewer", state_in_bucket.url, tmp_path / "key") as workspace:
        visitor = Visitor(workspace)
        assert "CREATE_COMPLETE" not in visitor.get("/api/stacks", headers=visitor.session).text
        with Hotplate.on_stage("dev", tmp_path) as library:
            library.up("demo", write(tmp_path, "main.yaml", NETWORK, None))
        assert "CREATE_COMPLETE" in visitor.get("/api/stacks", headers=visitor.session).text


def test_an_older_format_is_migrated_as_it_is_in_a_file(bucket, tmp_path):
    for name in ("state.db", "key"):
        packed = ROOT / f"tests/data/stored/0002/sqlite/{name}.xz"
        (tmp_path / name).write_bytes(lzma.decompress(packed.read_bytes()))
    with closing(sqlite3.connect(tmp_path / "state.db")) as released:
        statements = list(released.iterdump())[1:-1]  # without BEGIN and COMMIT

    def as_released(connection):
        for statement in sorted(statements, key=_order_of_loading):
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    with closing(BucketDatabase(bucket.url, tmp_path, tmp_path / "key")) as database:
        database.open(as_released)
    with closing(open_store(tmp_path)) as file:
        expected = read_contents(file.database)
    for _ in range(2):  # the first migrates it, and the second reads that commit
        with closing(open_store(tmp_path, bucket.url, tmp_path / "key")) as store:
            assert read_contents(store.database) == expected


def _order_of_loading(statement):
    """Tables first, then the rows that others refer to."""
    firsts = ["CREATE", *(f'INSERT INTO "{name}"' for name in ("stacks", "files", "resources"))]
    return next((rank for rank, each in enumerate(firsts) if statement.startswith(each)), 9)
