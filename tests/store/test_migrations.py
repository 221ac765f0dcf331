import pytest
import sqlalchemy as sa

from hotplate.store.database import StoreError
from hotplate.store.opening import open_store


def test_a_database_from_a_newer_release_is_refused(tmp_path):
    store = open_store(tmp_path)
    with store.database.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="from a newer hotplate"):
        open_store(tmp_path)


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (tmp_path / "state.db").write_text("not a database, though long enough to be read as one\n" * 9)
    with pytest.raises(StoreError, match="not a database"):
        open_store(tmp_path)
