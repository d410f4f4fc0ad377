import itertools
import sys
from contextlib import contextmanager

import pytest

from tests.fake_ptt import FakePtt
from tests.test_cluster.fault_run import FaultRun
from tests.test_cluster.posts import DISTRESS, LUNCH, assert_no_text, post

pytestmark = pytest.mark.kafka

# `mhl`, with a fault that no stage expects in the first batch that holds M.7.
FAILS_ONCE = """
from pathlib import Path
from mhl.cli import main
from stream.cluster import messages

encode = messages.candidate_record

def fail_once(topic, candidate, model):
    if candidate.post.id == "M.7" and not Path("failed").exists():
        Path("failed").touch()
        raise ZeroDivisionError(candidate.post.content)
    return encode(topic, candidate, model)

messages.candidate_record = fail_once
main()
"""


@contextmanager
def away(stop, start):
    stop()
    try:
        yield
    finally:
        start()


def test_no_post_is_lost_or_doubled_through_every_kind_of_fault(rig, broker, postgres_server):
    texts = itertools.cycle([DISTRESS, LUNCH, LUNCH * 5])
    outcome = FaultRun(rig, broker, postgres_server, texts, seed=1).run(600, rounds=1, at_a_time=4)
    assert outcome.served >= 600
    assert (outcome.lost, outcome.doubled, outcome.set_aside) == (0, 0, outcome.poisoned)
    assert_no_text(rig.logs())


def test_a_worker_that_fails_starts_itself_again_and_skips_nothing(rig):
    rig.publish(map(post, range(50)))
    rig.start("detect")
    rig.program = [sys.executable, "-c", FAILS_ONCE]
    worker = rig.start("segment")
    rig.wait_until(lambda: rig.count() == 50)
    assert "Faust cannot go on (ZeroDivisionError)" in worker.log
    assert worker.end() == 0
    assert_no_text(rig.logs())


def test_processes_wait_for_servers_that_are_not_there_at_their_start(rig, broker, postgres_server):
    site = FakePtt()
    ids = site.add_posts("prozac", 5)
    with site.serve() as url:
        with away(broker.kill, broker.start):
            with away(postgres_server.stop, postgres_server.start):
                commands = [
                    rig.start("crawl", "prozac", MHL_PTT_URL=url),
                    rig.start("segment"),
                    rig.start("detect"),
                ]
                impatient = rig.start("segment")
                rig.wait_for_log("Waiting for it.", *commands, impatient)
                for command in commands:
                    answer = command.get("/health")
                    assert (answer.status_code, "is not available" in answer.text) == (503, True)
                assert impatient.end() == 0
            assert "does not answer" in rig.run("dead", status=1)
        rig.wait_until(lambda: rig.stored() == sorted(ids))
        rig.wait_until(lambda: all(command.get("/health").ok for command in commands))


def test_nothing_is_acknowledged_that_is_not_safe(rig, broker, postgres_server):
    """Each process is stopped while the next holder of its posts is away, and a successor must have them."""
    site = FakePtt()
    ids = site.add_posts("prozac", 2)
    with site.serve() as url:
        rig.environment["MHL_PTT_URL"] = url
        crawler, worker, detector = rig.start("crawl", "prozac"), rig.start("segment"), rig.start("detect")
        rig.wait_until(lambda: rig.stored() == ids)
        with away(broker.kill, broker.start):
            ids += site.add_posts("prozac", 2)
            rig.wait_until(lambda: set(ids) <= set(site.fetched_articles()))
            assert (crawler.end(), worker.end()) == (0, 0)
        rig.run("crawl", "prozac", "--once")
    with away(postgres_server.stop, postgres_server.start):
        rig.start("segment")
        rig.wait_for_log("The database is not available", detector)
        assert detector.end() == 0
    rig.start("detect")
    rig.wait_until(lambda: rig.stored() == ids)
    assert_no_text(rig.logs())
