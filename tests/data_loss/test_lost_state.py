"""A state that is lost, or a lease that is, never goes unnoticed."""

import asyncio
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from hotplate.store import tables
from hotplate.store.lease import FencedError
from tests.data_loss.commands import run
from tests.support.command import up
from tests.support.world import World

NETWORK = """
parameters: {name: {type: string, default: a}}
resources: {network: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}}
"""


def executing(statement):
    def execute(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)

    return execute


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": Path.unlink,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "without its format": executing("DELETE FROM alembic_version"),
    "without its data key": executing("DELETE FROM keys"),
    "without a table": executing("ALTER TABLE resources RENAME TO other"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_state_is_refused_with_true_advice(template, cloud, damage):
    up(main := template(NETWORK))
    state, before = Path(os.environ["HOTPLATE_HOME"], "state.db"), cloud.ids("network")
    backup = state.read_bytes()
    DAMAGE[damage](state)
    for _ in range(2):
        refusal = run("up", "-t", main, "--sandbox", status=1)
        assert "restore it from a backup" in refusal and "Nothing is lost" not in refusal
    state.write_bytes(backup)
    run("up", "-t", main)
    assert cloud.ids("network") == before


def test_the_next_update_puts_a_late_write_right(tmp_path):
    paused, successor = World(tmp_path), World(tmp_path)
    paused.deploy("heat_template_version: wallaby" + NETWORK)
    send = paused.transport.send

    def take_over():
        with successor.store.database.writing() as connection:
            connection.execute(sa.update(tables.stacks).values(lease_owner=None))
        successor.deploy(None, {"name": "c"})

    async def pausing(request):
        if request.method == "PUT":
            await asyncio.to_thread(take_over)
        return await send(request)

    paused.transport.send = pausing
    with pytest.raises(FencedError):
        paused.up(None, {"name": "b"})
    assert successor.plan() == {"network": "update"}
    successor.deploy()
    assert [each.name for each in successor.sandbox.objects()] == ["c"]
    assert successor.store.read_inbox(successor.stack().id)[1] == []
    paused.close()
    successor.close()
