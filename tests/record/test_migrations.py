import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from boards.errors import Misconfigured
from record.log import sql as sql_log
from record.migrations import migrate
from record.store import tables


@pytest.mark.parametrize(("schema", "metadata"), [("store", tables.metadata), ("log", sql_log.metadata)])
def test_the_migrations_make_the_tables_that_the_code_uses(database, schema, metadata):
    for _ in range(2):
        migrate(database, schema)
    with database.reading() as sql:
        context = MigrationContext.configure(sql, opts={"version_table": f"{schema}_version"})
        assert compare_metadata(context, metadata) == []


def test_a_schema_from_a_newer_release_is_refused(database):
    migrate(database, "store")
    with database.writing() as sql:
        sql.exec_driver_sql("UPDATE store_version SET version_num = '999'")
    with pytest.raises(Misconfigured, match="newer release"):
        migrate(database, "store")
