import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hotplate.store import tables
from hotplate.store.database import Database, StoreError
from hotplate.store.opening import migrate, open_store


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def database(request, tmp_path):
    if request.param == "sqlite":
        database = Database.sqlite(tmp_path / "state.db")
    else:
        database = Database.postgresql(request.getfixturevalue("postgres_url"))
    yield database
    database.close()


def test_the_migrations_build_the_tables_that_a_new_store_gets(database):
    with database.writing() as connection:
        migrate(connection)
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.VERSION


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
