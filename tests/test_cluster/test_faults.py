import itertools
import signal
import sys
import time
from contextlib import contextmanager

import pytest

from corpus.findings import Candidate
from stream.cluster.messages import candidate_record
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

# `mhl`, whose requests for a topic's partitions fail, as in an outage, until it has shared them out once.
LEADS_UNINFORMED = """
from pathlib import Path
from aiokafka.client import AIOKafkaClient
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from mhl.cli import main

update, assign = AIOKafkaClient._metadata_update, RoundRobinPartitionAssignor.assign

async def update_late(client, cluster, topics):
    return (not topics or Path("uninformed").exists()) and await update(client, cluster, topics)

def assign_and_tell(cluster, members):
    if not cluster.topics():
        Path("uninformed").touch()
    return assign(cluster, members)

AIOKafkaClient._metadata_update = update_late
RoundRobinPartitionAssignor.assign = assign_and_tell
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


def test_a_worker_that_subscribed_during_an_outage_finds_its_partitions(rig):
    rig.publish(map(post, range(5)))
    rig.start("detect")
    rig.program = [sys.executable, "-c", LEADS_UNINFORMED]
    worker = rig.start("segment")
    rig.wait_until(lambda: rig.count() == 5, seconds=60)
    assert (rig.working_folder / "uninformed").exists()
    assert "Faust cannot go on" not in worker.log


def test_processes_stop_and_start_while_the_servers_are_away(rig, broker, postgres_server):
    site = FakePtt()
    ids = site.add_posts("prozac", 2)
    kinds = (("crawl", "prozac"), ("segment",), ("detect",))
    with site.serve() as url:
        first = [rig.start(*kind, MHL_PTT_URL=url) for kind in kinds]
        rig.wait_until(lambda: rig.stored() == ids)
        with away(broker.kill, broker.start):
            # The crawler is stopped with these in its hands, so it must not have saved its position.
            ids += site.add_posts("prozac", 2)
            rig.wait_until(lambda: set(ids) <= set(site.fetched_articles()))
            for command in first:
                command.process.terminate()
            assert "does not answer" in rig.run("dead", status=1)
            assert [command.process.wait() for command in first] == [0, 0, 0]
            with away(postgres_server.stop, postgres_server.start):
                second = [rig.start(*kind, MHL_PTT_URL=url) for kind in kinds]
                rig.wait_for_log("Waiting for it.", *second)
                for answer in (command.get("/health") for command in second):
                    assert (answer.status_code, "is not available" in answer.text) == (503, True)
        rig.wait_until(lambda: rig.stored() == ids)
        rig.wait_until(lambda: all(command.get("/health").ok for command in second))
    assert_no_text(rig.logs())


def test_a_detector_commits_no_offset_before_the_database_has_the_row(rig, postgres_server):
    detector = rig.start("detect")
    rig.wait_for_log("Ready.", detector)
    with away(postgres_server.stop, postgres_server.start):
        rig.send(candidate_record(rig.cluster.candidates, Candidate(post(1)), "any"))
        rig.wait_for_log("The database is not available", detector)
        assert detector.end() == 0
    assert not rig.is_drained()
    rig.start("detect")
    assert rig.wait_until(rig.stored) == ["M.1"]


def test_a_second_ctrl_c_ends_a_worker_at_once(rig):
    worker = rig.start("segment")
    rig.wait_for_log("Ready.", worker)
    worker.process.send_signal(signal.SIGINT)
    time.sleep(0.05)
    # On a busy machine the two signals may arrive as one.
    assert worker.end(signal.SIGINT) in (0, 130)
    assert_no_text(worker.log)
