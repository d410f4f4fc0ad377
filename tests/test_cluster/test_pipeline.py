import dataclasses
import json
import signal
import time

import psutil
import psycopg
import pytest

from corpus.findings import Candidate
from corpus.posts import MAX_POST_CHARACTERS
from detector import folder
from stream.cluster import topics
from stream.cluster.messages import MAX_MESSAGE_BYTES, Record, candidate_record
from tests.fake_ptt import FakePtt
from tests.test_cluster.posts import DISTRESS, LUNCH, assert_no_text, post
from tests.test_retraining.helpers import renamed

pytestmark = pytest.mark.kafka

BOARDS = ("prozac", "WomenTalk")
# Every column of what a post leaves behind, apart from its serial number and the times of our own acts.
ROWS = """
    SELECT p.board, p.article_id, to_jsonb(t) - 'post_id' - 'stored_at' - 'checked_at'
    FROM mhl_store.{} t JOIN mhl_store.posts p USING (post_id) ORDER BY 1, 2, 3
"""


def everything(url):
    with psycopg.connect(url) as connection:
        tables = {
            table: connection.execute(ROWS.format(table)).fetchall()
            for table in ("posts", "texts", "findings", "evidence", "analyses")
        }
        tables["models"] = connection.execute("SELECT * FROM mhl_store.models ORDER BY model").fetchall()
        tables["analysis_tallies"] = set(connection.execute("SELECT * FROM mhl_store.analysis_tallies"))
        tables["tallies"] = sorted(connection.execute("SELECT * FROM mhl_store.tallies"))
        tables["set_aside"] = sorted(
            connection.execute("SELECT board, article_id, reason FROM mhl_store.set_aside")
        )
    return tables


def test_the_cluster_stores_the_rows_that_watch_stores(rig, new_database):
    site = FakePtt(seed=1)
    bodies = [
        DISTRESS,
        LUNCH,
        LUNCH * 20 + DISTRESS,
        "失眠好幾天了，很焦慮。",
        "",
        '😀 \\ " <b>' + DISTRESS * 9,
    ]
    for number in range(120):
        site.add(
            BOARDS[number % 7 % 2],
            body=bodies[number % 6] * (1 + number % 5),
            at=time.time() - 9000 + 60 * number,
        )
    site.add(BOARDS[0], html=b"<html><body><main>not an article</main></body></html>")
    site.add(BOARDS[0])
    arguments = *BOARDS, "--since", "2020-01-01", "--once"
    worker, detector = rig.start("segment"), rig.start("detect", MHL_AUDIT_RATE="0.5")
    with site.serve() as url:
        alone = new_database()
        rig.run("watch", *arguments, MHL_PTT_URL=url, MHL_DATABASE_URL=alone, MHL_AUDIT_RATE="0.5")
        rig.run("crawl", *arguments, MHL_PTT_URL=url)
    rig.wait_until(rig.is_drained)

    expected = everything(alone)
    assert all(expected.values())
    assert everything(rig.database_url) == expected

    stored = len(expected["posts"])
    flagged = len(rig.query("SELECT * FROM flagged_posts WHERE board = 'prozac'"))
    assert worker.metric("mhl_posts_total") >= stored
    assert detector.metric("mhl_verdicts_total", board="prozac", outcome="flagged") >= flagged > 0
    assert detector.metric("mhl_flags_total", board="prozac", aspect="disorder") > 0
    assert detector.metric("mhl_batch_seconds_count", step="store") > 0
    for command, number in ((worker, signal.SIGINT), (detector, signal.SIGTERM)):
        assert command.get("/health").status_code == 200
        ports = [
            each for each in psutil.Process(command.process.pid).net_connections() if each.status == "LISTEN"
        ]
        assert [each.laddr.ip for each in ports] == ["127.0.0.1"]
        assert command.end(number) == 0
    assert not list(rig.working_folder.iterdir())
    assert_no_text(rig.logs())


def test_the_largest_post_passes_and_a_larger_one_is_set_aside(rig):
    rig.start("segment")
    rig.start("detect")
    escaped = DISTRESS + "\x01" * (MAX_POST_CHARACTERS - len(DISTRESS))
    rig.publish([post(1, escaped), post(2, "😀" * MAX_POST_CHARACTERS), post(3, escaped + "!"), post(4)])
    rig.publish([post(5, "x" * 2 * MAX_MESSAGE_BYTES)])
    rig.wait_until(lambda: len(rig.query("SELECT * FROM set_aside_posts")) == 2 and rig.is_drained())
    assert rig.stored() == ["M.1", "M.2", "M.4"]
    reasons = {letter.set_aside.id: letter.set_aside.reason for letter in rig.dead_letters()}
    assert "longer than 200,000" in reasons["M.3"]
    assert "too large to keep" in reasons["M.5"]


def test_dead_letters_are_listed_shown_in_status_and_replayed_once(rig):
    cluster = rig.cluster
    rig.limit_size(cluster.candidates, 5000)
    newer = json.dumps({"version": 2, "article": DISTRESS}, ensure_ascii=False).encode()
    rig.publish([post(1), post(2, DISTRESS * 100), dataclasses.replace(post(3), author="\x00"), post(4)])
    rig.send(
        Record(cluster.posts, b"prozac/M.5", newer), Record(cluster.candidates, b"\xff", DISTRESS.encode())
    )
    status = rig.run("status")
    assert [cluster.posts, "mhl", "segment", "5"] in [line.split() for line in status.splitlines()]

    worker, _ = rig.start("segment"), rig.start("detect")
    rig.wait_until(lambda: len(rig.query("SELECT * FROM set_aside_posts")) == 4 and rig.is_drained())
    assert rig.stored() == ["M.1", "M.4"]
    assert worker.metric("mhl_dead_letters_total") == 2
    status = rig.run("status")
    assert "Dead letters: 4." in status
    for shown in (status, rig.run("dead")):
        for reason in ("Kafka refused it", "cannot be stored", "has version 2", "malformed"):
            assert reason in shown

    rig.limit_size(cluster.candidates, MAX_MESSAGE_BYTES)
    assert "Replayed 4." in rig.run("dead", "--replay")
    rig.wait_until(rig.is_drained)
    assert rig.stored() == ["M.1", "M.2", "M.4"]
    assert len(rig.query("SELECT * FROM set_aside_posts")) == 3
    letters = rig.dead_letters()
    assert len(letters) == 3
    assert newer in [letter.original.value for letter in letters]
    assert_no_text(rig.logs())


def test_a_candidate_of_another_model_is_screened_again(rig):
    rig.start("detect")
    rig.send(candidate_record(rig.cluster.candidates, Candidate(post(1)), "another-model"))
    assert rig.wait_until(lambda: rig.query("SELECT stage FROM mhl_store.posts")) == [("flagged",)]


def test_running_workers_take_up_a_promoted_model(rig, tmp_path):
    workers = rig.start("segment"), rig.start("detect")
    rig.publish([post(1)])
    rig.wait_until(lambda: rig.count() == 1)
    rig.run("models", "promote", str(renamed(folder.load(), "second", tmp_path)))
    rig.publish([post(2)])
    rig.wait_until(lambda: rig.count() == 2)
    assert rig.query("SELECT model FROM posts ORDER BY post_id") == [(folder.load().name,), ("second",)]
    rig.wait_for_log("Now using the model second", *workers)


def test_messages_that_expired_unread_are_reported(rig):
    rig.publish(map(post, range(20)))
    backlog = next(each for each in rig.backlogs() if each.waiting)
    with topics.open_admin(rig.cluster) as admin:
        admin.delete_records({backlog.partition: backlog.end})
    assert f"Up to {backlog.end} messages expired" in rig.run("status")
    rig.start("segment")
    [letter] = rig.wait_until(rig.dead_letters)
    assert f"Up to {backlog.end} messages of {rig.cluster.posts} expired unread" in letter.set_aside.reason


def test_a_replay_does_not_bring_back_a_forgotten_author(rig):
    posts = [post(number, author=f"{number:016x}") for number in range(3)]
    rig.start("segment")
    rig.start("detect")
    rig.publish(posts[:2])
    rig.wait_until(lambda: rig.count() == 2)
    rig.run("forget", posts[0].author)
    rig.publish([*posts, post(9, author=posts[0].author)])
    rig.wait_until(lambda: rig.is_drained() and rig.count() >= 3)
    assert rig.stored() == ["M.1", "M.2", None]
