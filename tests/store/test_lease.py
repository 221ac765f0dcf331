"""A lease is renewed for as long as its holder lives."""

import sqlalchemy as sa

from hotplate.store.lease import Lease
from tests.support.command import until
from tests.support.world import World


def test_renewal_goes_on_after_any_error(tmp_path, caplog):
    world = World(tmp_path)
    world.deploy("heat_template_version: wallaby")
    database, faults = world.store.database, [RuntimeError("a fault in a library")]

    def fail_once(*_):
        if faults:
            raise faults.pop()

    with Lease(database, world.stack().id) as lease:
        with database.writing() as connection:
            lease.take(connection)
        taken_at = lease.renewed_at
        sa.event.listen(connection.engine, "before_execute", fail_once)
        until(lambda: not faults and lease.renewed_at > taken_at)
    assert "a fault in a library" in caplog.text
    world.close()
