"""The researchers' role, on servers where the owner is and is not a superuser."""

import re
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from corpus.findings import Finding, Passage
from store import researchers
from store.connection import StoreError, connect_directly, parse_url
from store.database import open_database
from store.queries import QueryError
from store.writes import save_verdicts
from tests.test_store.analyses import analysed
from tests.test_store.helpers import ask, execute, rows, verdict


def test_it_reads_the_views_and_nothing_more(engine, tmp_path):
    save_verdicts(engine, [verdict(1)], audit_rate=1)
    refused = [
        "DELETE FROM posts RETURNING 1",
        "WITH gone AS (DELETE FROM findings RETURNING 1) SELECT * FROM gone",
        "CREATE TABLE mine (x int)",
        "SELECT 1 INTO TEMP mine",
        "SELECT lo_create(0)",
        "COMMIT; ALTER ROLE CURRENT_USER SET statement_timeout = 0; SELECT 1",
        "DO $$ BEGIN COMMIT; END $$",
        "RESET ROLE",
        "SELECT set_config('role', 'mhl', false)",
        "SELECT set_config('session_authorization', 'mhl', false)",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT article_id FROM posts",
        "SELECT article_id FROM mhl_store.posts",
        "SELECT * FROM mhl_store.logins",
        "SELECT * FROM pg_authid",
        "SELECT pg_read_file('mhl.login')",
        "COPY (SELECT 1) TO STDOUT",
        "SELECT set_config('client_encoding', 'BIG5', false), '憂'",
        "",
        "SELECT '\0'",
    ]
    for query in refused:
        with pytest.raises(QueryError):
            ask(engine, query)
    execute(engine, "ANALYZE")
    assert ask(engine, "SELECT count(*) FROM pg_stats WHERE schemaname = 'mhl_store'") == [("0",)]
    assert ask(engine, "SELECT count(*), session_user = current_user FROM posts") == [("1", "true")]


def test_other_programs_get_the_role_with_its_defaults_and_cannot_write(engine, tmp_path):
    login = researchers.share_login(engine, tmp_path)
    assert "password" not in login
    with psycopg.connect(**login, autocommit=True) as session:
        settings = "current_setting('statement_timeout'), current_setting('timezone')"
        assert session.execute(f"SELECT {settings}").fetchone() == ("30s", "Asia/Taipei")
        session.execute("SET default_transaction_read_only = off")
        for statement in ("DELETE FROM posts", "CREATE TABLE mine (x int)", "TABLE mhl_store.posts"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                session.execute(statement)
        session.execute("ALTER ROLE CURRENT_USER PASSWORD 'changed'")
    assert ask(engine, "SELECT 1") == [("1",)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT pg_sleep(600)",
        "SELECT set_config('statement_timeout', '0', false), pg_sleep(600)",
        "SELECT stubborn()",
    ],
)
def test_the_time_limit_cannot_be_lifted(engine, query):
    execute(
        engine,
        """CREATE FUNCTION stubborn() RETURNS int LANGUAGE plpgsql AS
           $$ BEGIN LOOP
               BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN END;
           END LOOP; END $$""",
    )
    with pytest.raises(QueryError, match="time limit"):
        ask(engine, query, time_limit=0.3)


def test_values_come_as_postgresql_writes_them(engine):
    query = "SELECT '100%', ':x', '%s', 'infinity'::date, '2026-03-01 00:00Z'::timestamptz, ARRAY[1], NULL"
    assert ask(engine, query) == [("100%", ":x", "%s", "infinity", "2026-03-01 08:00:00+08", "{1}", None)]


def test_the_queries_in_the_docs_give_rows(engine):
    emotion = {"emotion": Finding(True, 0.9, (Passage("title", 0, 2),))}
    save_verdicts(engine, [analysed(1, findings=emotion)], audit_rate=1)
    page = (Path(__file__).parents[2] / "docs/database.md").read_text("utf-8")
    queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    assert queries
    assert all(ask(engine, query) for query in queries)


def test_databases_on_one_server_have_their_own_roles(engine, new_database, tmp_path):
    with open_database(new_database().replace("postgresql:", "postgres:"), tmp_path) as other:
        assert ask(engine, "SELECT user") != ask(other, "SELECT user")
        login = researchers.share_login(engine, tmp_path)
        password = rows(engine, "SELECT password FROM mhl_store.logins")[0][0]
        with (
            psycopg.connect(**login | {"dbname": other.url.database, "password": password}) as session,
            pytest.raises(psycopg.errors.InsufficientPrivilege),
        ):
            session.execute("TABLE flagged_posts")


@pytest.fixture
def owned_by(postgres_server, new_database):
    def create(user, attributes):
        with connect_directly(postgres_server.url) as administrator:
            administrator.execute(f"CREATE ROLE {user} LOGIN PASSWORD 'p@ss/%' {attributes}")
        url = make_url(new_database(f"OWNER {user}")).set(username=user, password="p@ss/%")
        return url.render_as_string(hide_password=False)

    return create


def test_an_owner_who_may_create_roles_needs_no_superuser(owned_by, tmp_path):
    with open_database(owned_by("lab_one", "CREATEROLE"), tmp_path) as engine:
        save_verdicts(engine, [verdict(1)], audit_rate=1)
        assert ask(engine, "SELECT count(*) FROM flagged_posts") == [("1",)]
        assert researchers.share_login(engine, tmp_path)["user"].startswith("mhl_researcher")


def test_a_plain_owner_can_store_and_is_told_what_to_ask_for(owned_by, postgres_server, tmp_path):
    with open_database(owned_by("lab_two", ""), tmp_path) as engine:
        save_verdicts(engine, [verdict(1)], audit_rate=1)
        with pytest.raises(researchers.NoRoleError) as caught:
            ask(engine, "SELECT 1")
        with connect_directly(postgres_server.url) as administrator:
            administrator.execute(str(caught.value).partition("to run: ")[2])
        assert ask(engine, "SELECT count(*) FROM flagged_posts") == [("1",)]


def test_a_role_that_was_given_more_rights_is_not_used(engine):
    [(role,)] = ask(engine, "SELECT user")
    execute(engine, f"GRANT pg_read_all_data TO {role}")
    with pytest.raises(researchers.NoRoleError, match="more than read"):
        ask(engine, "SELECT 1")


@pytest.mark.parametrize(
    "url", ["hunter2", "mysql://u:hunter2@h/d", "postgres://u:hunter2@h:x/d", "postgres://u:a@hunter2@h/d"]
)
def test_a_bad_url_is_not_repeated(url):
    with pytest.raises(StoreError, match="MHL_DATABASE_URL") as caught:
        parse_url(url)
    assert "hunter2" not in str(caught.value)
