"""A backup: a zip file with each table in PostgreSQL's COPY format, and a manifest.

It holds data and no SQL, so it restores on any server, and into any later version: the schema is built up to
the backup's revision, filled, and then migrated.
"""

import zipfile
from collections.abc import Collection
from datetime import UTC, datetime
from io import BufferedWriter

import msgspec
from psycopg import sql
from sqlalchemy import Connection, Engine

from store import removal, schema, tables
from store.connection import StoreError, driver_connection, lock, lock_schema, run, transaction

FORMAT = 1
MANIFEST = "manifest.json"
IDENTITIES = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = :schema AND is_identity = 'YES'
"""
# Foreign keys, and indexes that enforce nothing: how to drop each, and how to make it again.
DEFERRED = """
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
           format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,
                  pg_get_constraintdef(oid))
    FROM pg_constraint WHERE contype = 'f' AND connamespace = to_regnamespace(:schema)
    UNION ALL
    SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    WHERE NOT indisunique AND relnamespace = to_regnamespace(:schema)
"""
# Whatever is lost in the others is made again by itself.
PRECIOUS = (tables.posts, tables.boards, tables.accounts, tables.exports)


class Manifest(msgspec.Struct, frozen=True):
    """`tables` has each one's columns, in an order in which the tables can be filled."""

    format: int
    revision: str
    made_at: datetime
    tables: dict[str, list[str]]


def _copy(table: str, columns: list[str], direction: sql.SQL) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier(tables.SCHEMA, table), names, direction)


def write(engine: Engine, archive: zipfile.ZipFile) -> None:
    """Copy the store as it is at one moment. The researchers' password is left out, and made anew."""
    kept = {
        str(t.name): list(map(str, t.columns.keys()))
        for t in tables.metadata.sorted_tables
        if t is not tables.logins
    }
    archive.writestr(
        MANIFEST, msgspec.json.encode(Manifest(FORMAT, tables.REVISION, datetime.now(UTC), kept))
    )
    with transaction(engine.execution_options(isolation_level="REPEATABLE READ")) as connection:
        cursor = driver_connection(connection).cursor()
        for table, columns in kept.items():
            with (
                archive.open(f"{table}.copy", "w", force_zip64=True) as file,
                cursor.copy(_copy(table, columns, sql.SQL("TO STDOUT"))) as rows,
                BufferedWriter(file, 2**20) as buffered,
            ):
                buffered.writelines(rows)


def restore(
    connection: Connection, archive: zipfile.ZipFile, forgotten: Collection[str], *, replace: bool
) -> int:
    """Put a backup in place of the store. Return how many of its posts had since been forgotten.

    What the store or `forgotten` bars stays barred.
    """
    manifest = msgspec.json.decode(archive.read(MANIFEST), type=Manifest)
    if manifest.format > FORMAT or manifest.revision > tables.REVISION:
        raise StoreError("The backup was made by a newer mhl. Upgrade mhl.")
    lock_schema(connection)
    lock(connection, removal.LOCK)
    if not replace and any(run(connection, f"SELECT EXISTS (TABLE {t.fullname})").scalar() for t in PRECIOUS):
        raise StoreError(
            "The database is not empty. Restore into a new MHL_HOME, or give --replace to destroy its data."
        )
    barred = removal.read_digests(connection).union(forgotten)
    run(connection, f"DROP SCHEMA {tables.SCHEMA} CASCADE")
    schema.apply_revisions(connection, manifest.revision)
    cursor = driver_connection(connection).cursor()
    # Made once over full tables, they take a fraction of the time that they take row by row.
    deferred = run(connection, DEFERRED, schema=tables.SCHEMA).all()
    for drop, _ in deferred:
        connection.exec_driver_sql(drop)
    for table, columns in manifest.tables.items():
        with (
            archive.open(f"{table}.copy") as file,
            cursor.copy(_copy(table, columns, sql.SQL("FROM STDIN"))) as rows,
        ):
            while block := file.read(2**20):
                rows.write(block)
    for _, make in deferred:
        connection.exec_driver_sql(make)
    for table, column in run(connection, IDENTITIES, schema=tables.SCHEMA).all():
        name = f"{tables.SCHEMA}.{table}"
        run(
            connection,
            f"SELECT setval(pg_get_serial_sequence('{name}', '{column}'), max({column})) FROM {name}",
        )
    schema.upgrade(connection)
    run(connection, f"ANALYZE {', '.join(table.fullname for table in tables.metadata.sorted_tables)}")
    return removal.forget(connection, barred)
