"""Bringing a database up to this version's schema."""

from contextlib import suppress
from pathlib import Path

from psycopg import sql
from sqlalchemy import Connection, Engine, text

from store import codebook, researchers, tables
from store.connection import StoreError, driver_connection, lock_schema, transaction

MIGRATIONS = Path(__file__).parents[1] / "migrations"
OLDEST_SERVER = 15

OUR_COLUMNS = text("""
    SELECT table_schema, table_name, column_name FROM information_schema.columns
    WHERE table_schema = :schema OR (table_schema = 'public' AND table_name = ANY (:views))
""")


def migrate(engine: Engine) -> None:
    """Apply any missing revisions, all or none. Any number of processes may do so at once."""
    with transaction(engine) as connection:
        if _is_current(connection):
            return
    with transaction(engine) as connection:
        lock_schema(connection)
        if _is_current(connection):
            return
        _check_server(connection)
        upgrade(connection)


def upgrade(connection: Connection) -> None:
    """Apply the missing revisions, and then the views, comments and grants."""
    apply_revisions(connection, tables.REVISION)
    for name in ("views.sql", "analysis_views.sql"):
        driver_connection(connection).execute(Path(__file__).with_name(name).read_bytes())
    _write_comments(connection)
    # Without the right to make roles everything else still works, and `mhl sql` says what to ask for.
    with suppress(researchers.NoRoleError), connection.begin_nested():
        researchers.set_up_role(connection)


def _is_current(connection: Connection) -> bool:
    # A query of the catalogue sees a table made while we waited for the lock; `to_regclass` may not.
    exists = text("SELECT 1 FROM pg_tables WHERE (schemaname, tablename) = (:schema, 'alembic_version')")
    if not connection.scalar(exists, {"schema": tables.SCHEMA}):
        return False
    revision: str = connection.scalar(text(f"SELECT version_num FROM {tables.SCHEMA}.alembic_version")) or ""
    if revision > tables.REVISION:
        raise StoreError(
            f"The database was last used by a newer mhl (schema {revision}; this one knows "
            f"{tables.REVISION}). Upgrade mhl."
        )
    return revision == tables.REVISION


def _check_server(connection: Connection) -> None:
    server = driver_connection(connection).info
    if server.server_version < OLDEST_SERVER * 10_000:
        raise StoreError(f"The database server is too old. Use PostgreSQL {OLDEST_SERVER} or later.")
    if (encoding := server.parameter_status("server_encoding")) != "UTF8":
        raise StoreError(f"The database's encoding is {encoding}. Use one created with ENCODING 'UTF8'.")


def apply_revisions(connection: Connection, last: str) -> None:
    # Imported here because it is slow to load, and almost every start finds nothing to do.
    from alembic import command
    from alembic.config import Config

    connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {tables.SCHEMA}")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, last)


def _write_comments(connection: Connection) -> None:
    columns = connection.execute(OUR_COLUMNS, {"schema": tables.SCHEMA, "views": list(codebook.VIEWS)})
    statements = [
        sql.SQL("COMMENT ON VIEW {} IS {}").format(sql.Identifier("public", view), comment)
        for view, comment in codebook.VIEWS.items()
    ] + [
        sql.SQL("COMMENT ON COLUMN {} IS {}").format(
            sql.Identifier(schema, relation, column), codebook.describe(relation, column)
        )
        for schema, relation, column in columns
        if column in codebook.COLUMNS
    ]
    driver_connection(connection).execute(sql.SQL(";").join(statements))
