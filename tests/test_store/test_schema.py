import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import msgspec
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from store import backups, codebook, schema, tables
from store.connection import StoreError, make_engine, transaction
from store.database import open_database
from store.embedded import EmbeddedServer
from store.writes import save_verdicts
from tests.test_store.analyses import analysed, sums
from tests.test_store.helpers import ask, execute, mhl, rows, start_mhl

FIRST_REVISIONS_ROWS = """
    SET LOCAL search_path = mhl_store;
    INSERT INTO posts (board, article_id, posted_at, model, stage, flags, in_sample, inclusion_probability)
    VALUES ('prozac', 'M.1.A.001', '2026-03-01', 'old', 'flagged', '{disorder}', true, 1);
    INSERT INTO texts VALUES (1, '近況', '確診憂鬱症');
    INSERT INTO findings VALUES (1, 'old', 'disorder', true, 0.9);
    INSERT INTO evidence VALUES (1, 'old', 'disorder', 1, 'content', 2, 5);
    INSERT INTO tallies VALUES ('prozac', '2026-03-01', 'old', 'flagged', '{disorder}', 0, 1, 1);
    INSERT INTO labels VALUES (1, 'audit', 'disorder', 'amy', false, true, false, '[]');
    INSERT INTO boards VALUES ('prozac', '7')
"""


def test_replaying_the_migrations_gives_the_declared_schema(engine):
    assert ScriptDirectory(str(schema.MIGRATIONS)).get_heads() == [tables.REVISION]
    options = {"include_schemas": True, "version_table_schema": tables.SCHEMA, "compare_server_default": True}
    with engine.connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata)
    # A column's changes come as a list. Comments come from the codebook.
    changes = [change for item in differences for change in (item if isinstance(item, list) else [item])]
    assert [change for change in changes if change[0] != "modify_comment"] == []


def test_every_view_is_in_the_codebook_and_every_column_has_a_comment(engine):
    views = rows(engine, "SELECT viewname FROM pg_views WHERE schemaname = 'public'")
    assert {name for (name,) in views} == set(codebook.VIEWS)
    columns = rows(
        engine,
        """SELECT relname, attname, col_description(c.oid, attnum)
           FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
           WHERE relnamespace::regnamespace::text IN ('public', 'mhl_store')
             AND relkind IN ('r', 'v') AND attnum > 0""",
    )
    assert [column for column in columns if not column[2]] == []
    assert [name for relation, name, _ in columns if relation == "flagged_posts"] == [
        *("board", "posted_at", "author", "title", "content", "disorder", "emotion", "help_seeking"),
        *("disorder_score", "emotion_score", "help_seeking_score"),
        *("disorder_evidence", "emotion_evidence", "help_seeking_evidence", "model", "post_id"),
    ]


def test_an_embedded_database_of_the_first_revision_upgrades_by_itself_and_loses_nothing(tmp_path):
    def contents():
        kept = ("posts", "texts", "findings", "evidence", "tallies", "labels", "boards")
        return [rows(engine, f"TABLE mhl_store.{table}") for table in kept]

    with EmbeddedServer(tmp_path) as server:
        engine = make_engine(server.url)
        with transaction(engine) as connection:
            schema.apply_revisions(connection, "0001")
            connection.exec_driver_sql(FIRST_REVISIONS_ROWS)
        before = contents()
        query = "SELECT disorder_evidence, valence FROM flagged_posts LEFT JOIN affect USING (post_id)"
        assert mhl("sql", "--csv", query, env={"MHL_HOME": tmp_path}).stdout.split()[1] == "憂鬱症,"
        assert contents() == before
        save_verdicts(engine, [analysed(2)], audit_rate=1)
        assert ask(engine, f"{query} ORDER BY post_id") == [("憂鬱症", None), ("確診憂鬱症\n近況", "2.5")]
        engine.dispose()


def test_a_backup_of_the_first_revision_is_restored_into_the_newest(engine, tmp_path):
    save_verdicts(engine, [analysed(1)], audit_rate=1)
    manifest = backups.Manifest(1, "0001", datetime.now(UTC), {"boards": ["board", "position"]})
    with zipfile.ZipFile(tmp_path / "old.zip", "w") as archive, transaction(engine) as connection:
        archive.writestr(backups.MANIFEST, msgspec.json.encode(manifest))
        archive.writestr("boards.copy", "prozac\t7\n")
        backups.restore(connection, archive, (), replace=True)
    assert rows(engine, "SELECT position FROM mhl_store.boards") == [("7",)]
    assert (ask(engine, "TABLE causes"), sums(engine)) == ([], {})


def test_processes_that_start_together_all_get_the_schema(database_url):
    env = {"MHL_DATABASE_URL": database_url}
    processes = [start_mhl("sql", "--csv", "SELECT count(*) FROM posts", env=env) for _ in range(3)]
    assert [process.communicate() for process in processes] == [("count\n0\n", "")] * 3


def test_an_up_to_date_database_is_opened_without_loading_alembic(engine, database_url):
    script = (
        "import sys; from store.database import open_database\n"
        "with open_database(sys.argv[1], None): print('alembic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, database_url], text=True) == "False\n"


def test_a_newer_database_is_refused(engine, database_url, tmp_path):
    execute(engine, "UPDATE mhl_store.alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match=r"newer mhl.*Upgrade"), open_database(database_url, tmp_path):
        pass


def test_a_database_that_cannot_hold_chinese_is_refused(new_database, tmp_path):
    url = new_database("TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE_PROVIDER libc LOCALE 'C'")
    with pytest.raises(StoreError, match="UTF8"), open_database(url, tmp_path):
        pass
