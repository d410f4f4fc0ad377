"""`mhl sql`, `mhl status` and `mhl demo`."""

import csv
import io
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from rich.console import Console
from sqlalchemy import create_engine

from corpus.posts import Harvest, SetAside
from mhl import terminal
from store import programs
from store.database import open_database
from store.progress import save_progress
from store.writes import save_verdicts
from tests.test_store.helpers import mhl, rows, start_mhl, verdict, wait_until

HOSTILE = "=1+1 \x1b]0;x\x07 \x9b2J \r\u202e [bold red]:smile:[/] 憂鬱"


@pytest.fixture
def env(engine, database_url):
    save_verdicts(engine, [verdict(1, content=HOSTILE, title="@近況")], audit_rate=1)
    return {"MHL_DATABASE_URL": database_url}


def test_text_stays_text_in_a_table(env):
    shown = mhl(
        "sql", "-- 100%: all\nSELECT content FROM flagged_posts WHERE title LIKE '%近%'", env=env
    ).stdout
    assert r"=1+1 \x1b]0;x\x07 \x9b2J \r\u202e [bold red]:smile:[/] 憂鬱" in shown


def test_text_stays_text_in_csv_which_is_utf8_in_any_locale(env):
    query = """SELECT title, content, -1.5 AS "=n", E' -x,"y"\\nz' AS t, NULL AS none, disorder
               FROM flagged_posts"""
    header, row = csv.reader(
        io.StringIO(mhl("sql", query, "--csv", env=env | {"PYTHONIOENCODING": "ascii"}).stdout)
    )
    assert header == ["title", "content", "'=n", "t", "none", "disorder"]
    assert row == ["'@近況", "'" + terminal.printable(HOSTILE), "-1.5", '\' -x,"y"\nz', "", "true"]
    assert row[1].isprintable()


def test_rows_too_wide_for_the_terminal_are_shown_as_records_with_nothing_cut():
    console = Console(file=io.StringIO(), width=40)
    assert terminal.print_rows(console, list("abcde"), [["憂" * 50] * 5] * 2, set()) == 2
    assert "Row 2" in console.file.getvalue()
    assert console.file.getvalue().count("憂") == 500


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("SELECT nothing FROM posts", 'column "nothing" does not exist'),
        ("SELECT content::int FROM flagged_posts", r"\x1b]0;x"),
        ("DELETE FROM posts", "read-only"),
        ("SELECT pg_sleep(600)", "time limit"),
    ],
)
def test_a_failed_query_is_one_line(env, query, said):
    limit = {"MHL_SQL_TIMEOUT": 0.2} if "sleep" in query else {}
    result = mhl("sql", "--csv", query, env=env | limit, status=1)
    [line] = result.stderr.splitlines()
    assert said in line
    assert line.isprintable()
    assert result.stdout == ""


def test_rows_stream_and_a_closed_pipe_ends_the_query_quietly(env):
    with start_mhl("sql", "--csv", "SELECT generate_series(1, 1e12::bigint) AS n", env=env) as query:
        assert [query.stdout.readline() for _ in range(2)] == ["n\n", "1\n"]
        query.stdout.close()
        assert query.stderr.read() == ""


def test_ctrl_c_ends_a_query_on_the_server_too(env, engine):
    def sleeping():
        return rows(engine, "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

    with start_mhl("sql", "SELECT pg_sleep(600)", env=env | {"MHL_SQL_TIMEOUT": 600}) as query:
        wait_until(sleeping)
        query.send_signal(signal.SIGINT)
        assert "Traceback" not in query.communicate()[1]
    assert query.returncode == 130
    wait_until(lambda: not sleeping())


def test_an_unreachable_server_is_one_line_without_the_password(closed_port):
    url = f"postgres://lab:hunter2@127.0.0.1:{closed_port}/mhl"
    [line] = mhl("status", env={"MHL_DATABASE_URL": url}, status=1).stderr.splitlines()
    assert "not available" in line
    assert "hunter2" not in line


def test_status_shows_boards_and_posts_set_aside_and_no_password(env, engine):
    missing = SetAside("prozac", "M.9.A.001", "The page was cut.")
    save_progress(engine, Harvest("PROZAC", error="It timed out."))
    save_progress(engine, Harvest("prozac", set_aside=(missing,), position="1", caught_up=True))
    save_progress(engine, Harvest("WomenTalk", error="The site is down."))
    save_verdicts(engine, [verdict(2, board="Imported")], audit_rate=1)
    shown = mhl("status", env=env).stdout
    assert re.search(r"Imported +1 +1 +not followed *$", shown, re.MULTILINE)
    assert re.search(r"prozac +1 +1 +\d{4}-\d\d-\d\d [\d:]{8} +\d+ s", shown)
    assert re.search(r"WomenTalk +0 +0 +never", shown)
    assert re.search(r"prozac +1 +M.9.A.001 +The page was cut.", shown)
    assert "WomenTalk failed: The site is down." in shown
    assert "PROZAC" not in shown
    [(password,)] = rows(engine, "SELECT password FROM mhl_store.logins")
    assert password not in shown
    assert engine.url.password not in shown


def test_the_ways_to_connect_that_status_gives_work(tmp_path):
    home = tmp_path / "我的 資料's"
    with open_database(None, home) as engine:
        save_verdicts(engine, [verdict(1)], audit_rate=1)
        ways = dict(
            re.findall(r"^  (\w+): +(.*)$", mhl("status", env={"MHL_HOME": home}).stdout, re.MULTILINE)
        )
        path = {"PATH": f"{programs.program_path('psql').parent}:{os.environ['PATH']}"}
        psql = f"{ways['psql']} -XAtc 'SELECT user, posted_at FROM flagged_posts'"
        answer = subprocess.check_output(psql, shell=True, text=True, env=path)
        assert answer == "mhl_researcher|2026-03-01 12:00:00+08\n"
        as_pandas_does = create_engine(re.search(r'"(postgresql.*)"', ways["pandas"])[1])
        assert rows(as_pandas_does, "SELECT posts FROM daily_counts") == [(1,)]
        as_pandas_does.dispose()
    assert Path(re.search(r'passfile = "(.*?)"', ways["R"])[1]).stat().st_mode & 0o077 == 0


def test_the_demo_repeats_leaves_the_users_data_alone_and_suggests_a_command_that_works(
    env, engine, tmp_path
):
    env |= {"MHL_HOME": tmp_path}
    assert "mhl demo" in mhl("sql", "--demo", "SELECT 1", env=env, status=1).stderr
    first, second = (mhl("demo", env=env).stdout for _ in range(2))
    assert first == second
    assert "written for this project" in first
    assert "憂鬱症" in first
    suggestion = next(line for line in first.splitlines() if "sql --demo" in line)
    assert "憂鬱症" in subprocess.check_output(suggestion, shell=True, encoding="utf-8")
    assert (
        mhl(
            "sql",
            "--demo",
            "--csv",
            "SELECT count(*) = count(DISTINCT title) AS once FROM audit_sample",
            env=env,
        ).stdout
        == "once\ntrue\n"
    )
    assert rows(engine, "SELECT board FROM posts") == [("prozac",)]
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]
    assert not (tmp_path / "demo/postgres/data/postmaster.pid").exists()
