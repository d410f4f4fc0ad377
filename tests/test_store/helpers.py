"""Verdicts written for these tests, and short ways to read the store."""

import os
import subprocess
import sys
import time
from datetime import datetime

from corpus.findings import Finding, Passage, Verdict
from corpus.posts import TAIPEI, Post
from store.queries import run_query

NOON = datetime(2026, 3, 1, 12, tzinfo=TAIPEI)
ASPECTS = ("disorder", "emotion", "help_seeking")
WORDS = "😀上個月確診憂鬱症，昨天去看了身心科"


def verdict(number, stage="flagged", *, findings=None, **post):
    post = {"board": "prozac", "content": WORDS, "title": "近況", "author": "p1", "posted_at": NOON} | post
    found = dict.fromkeys(ASPECTS, Finding(False, 0.0 if stage == "prefilter" else 0.25))
    if stage == "flagged":
        found["disorder"] = Finding(True, 0.97, (Passage("content", 4, 9), Passage("title", 0, 2)))
    return Verdict(Post(**{"id": f"M.{number}.A.001"} | post), "tiny", stage, found | (findings or {}))


def rows(engine, query):
    """As the owner."""
    with engine.begin() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(query)]


def execute(engine, statement):
    with engine.begin() as connection:
        connection.exec_driver_sql(statement)


def ask(engine, query, time_limit=60):
    """As a researcher."""
    with run_query(engine, query, time_limit=time_limit) as result:
        return list(result.rows)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def start_mhl(*arguments, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"} | options
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    return subprocess.Popen([sys.executable, "-m", "mhl", *arguments], env=environment, **options)


def mhl(*arguments, env=None, status=0):
    """Run the real command line, and check how it ends."""
    with start_mhl(*arguments, env=env) as process:
        try:
            stdout, stderr = process.communicate(timeout=240)
        finally:
            process.kill()
    assert "Traceback" not in stderr, stderr
    assert process.returncode == status, stderr
    return subprocess.CompletedProcess(arguments, status, stdout, stderr)
