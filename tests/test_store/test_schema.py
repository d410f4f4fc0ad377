import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from store import codebook, schema, tables
from store.connection import StoreError
from store.database import open_database
from tests.test_store.helpers import execute, rows, start_mhl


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
