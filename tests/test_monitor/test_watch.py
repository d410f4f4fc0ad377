import os
import pty
import signal
from contextlib import contextmanager, suppress
from datetime import datetime

import psutil
import pytest

from corpus.posts import TAIPEI
from tests.fake_ptt import FakePtt
from tests.test_monitor.ordeals import DISTRESS, days_ago, site_env, stored_posts, watch_through_kills
from tests.test_store.helpers import mhl, rows, start_mhl, wait_until


@pytest.fixture
def ptt():
    site = FakePtt()
    site.add_posts("prozac", 5, body=DISTRESS)
    with site.serve() as site.url:
        yield site


@contextmanager
def watching(*arguments, **options):
    with start_mhl("watch", *arguments, **options) as monitor:
        try:
            yield monitor
        finally:
            monitor.kill()


def stop(monitor, number=signal.SIGTERM):
    monitor.send_signal(number)
    _, log = monitor.communicate(timeout=120)
    assert monitor.returncode == 0, log
    assert "Stopped." in log
    assert "Traceback" not in log
    return log


def test_each_post_is_stored_once_through_kills_faults_and_deletions(tmp_path):
    counts, faults = watch_through_kills(tmp_path, kills=4, posts=100, seed=3)
    assert not any(faults.values()), faults
    assert counts["stored"] > 90
    assert not (tmp_path / "postgres/data/postmaster.pid").exists()


def test_since_is_a_taipei_date_and_the_log_holds_no_text(ptt, engine, database_url):
    midnight = datetime(2026, 3, 1, tzinfo=TAIPEI)
    for seconds in (-1, 0, 1):
        ptt.add("Psychiatry", at=midnight.timestamp() + seconds, body=DISTRESS, author="someone77")
    env = site_env(ptt.url, MHL_DATABASE_URL=database_url, TZ="America/New_York")
    log = mhl("watch", "psychiatry", "--since", "2026-03-01", "--once", "--prefilter", "none", env=env).stderr
    assert rows(
        engine, "SELECT board, min(posted_at), count(*) FROM flagged_posts WHERE disorder GROUP BY 1"
    ) == [("Psychiatry", midnight, 2)]
    assert "Psychiatry: 2 posts, 2 flagged, 0 set aside; up to date" in log
    assert log.isascii()
    assert "someone77" not in log


def test_a_failing_board_fails_a_single_run_but_not_the_other_boards(ptt, engine, database_url):
    ptt.add_posts("WomenTalk", 3)
    ptt.broken["/WomenTalk/"] = "new-layout"
    env = site_env(ptt.url, MHL_DATABASE_URL=database_url)
    log = mhl("watch", "WomenTalk", "prozac", "--once", env=env, status=1).stderr
    assert log.splitlines()[-1].startswith("Error: Could not finish WomenTalk")
    assert len(stored_posts(engine)) == 5
    assert "WomenTalk failed: " in mhl("status", env=env).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "named"),
    [
        (["prozak"], 1, "prozak"),
        (["--since", "2999-01-01"], 2, "future"),
        (["--model", "nowhere"], 1, "nowhere"),
    ],
)
def test_a_mistake_is_named_in_one_line(ptt, database_url, arguments, status, named):
    log = mhl("watch", *arguments, env=site_env(ptt.url, MHL_DATABASE_URL=database_url), status=status).stderr
    assert log.splitlines()[-1].startswith("Error: ")
    assert named in log.splitlines()[-1]


def test_it_outlives_short_commands_restarts_its_server_and_stops_it_on_ctrl_c(ptt, tmp_path):
    env = site_env(ptt.url, MHL_HOME=tmp_path)
    pid_file = tmp_path / "postgres/data/postmaster.pid"

    def count():
        return int(mhl("sql", "--csv", "SELECT count(*) FROM posts", env=env).stdout.split()[1])

    with watching("prozac", env=env) as monitor:
        wait_until(lambda: count() == 5)
        server = psutil.Process(int(pid_file.read_bytes().split()[0]))
        server.kill()
        ptt.add_posts("prozac", 5)
        next(line for line in monitor.stderr if "prozac: 10 posts" in line)
        assert count() == 10
        stop(monitor, signal.SIGINT)
    assert not pid_file.exists()


def test_two_monitors_wait_out_an_outage_and_store_each_post_once(ptt, engine, database_url, postgres_server):
    env = site_env(ptt.url, MHL_DATABASE_URL=database_url)
    arguments = "prozac", "--since", days_ago(2)
    with watching(*arguments, env=env) as first, watching(*arguments, env=env) as second:
        caught_up = [next(line for line in each.stderr if "up to date" in line) for each in (first, second)]
        # Whichever starts later may find the first five posts stored already.
        before = int(caught_up[0].partition(" posts")[0].split()[-1])
        postgres_server.stop()
        try:
            ptt.add_posts("prozac", 30)
            for monitor in (first, second):
                next(line for line in monitor.stderr if "Waiting for it" in line)
            stop(second)
        finally:
            postgres_server.start()
        with watching(*arguments, env=env) as third:
            next(line for line in third.stderr if "up to date" in line)
            stop(third)
        next(line for line in first.stderr if f"{before + 30} posts" in line)
        stop(first)
    assert sorted(article for _, article in stored_posts(engine)) == sorted(ptt.ids("prozac"))
    assert rows(engine, "SELECT sum(posts) FROM daily_counts") == [(35,)]


def test_a_terminal_gets_a_live_table(ptt, database_url):
    ours, theirs = pty.openpty()
    env = site_env(ptt.url, MHL_DATABASE_URL=database_url, TERM="xterm")
    with watching("prozac", "--once", env=env, stderr=theirs) as monitor:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(ours, 65536):
                shown += chunk
        os.close(ours)
        assert monitor.wait() == 0
    assert b"Flagged" in shown
    assert b"up to date" in shown
    assert b"5 posts" not in shown
