"""The detector: candidates in, rows out.

1. Judge a batch, and analyse its flagged posts.
2. Commit its verdicts to the database, while the model reads the next batch.
3. Publish a dead letter for each message that failed, and wait for the broker's answers.
4. Commit the batch's offsets. A crash before this repeats the batch, which changes no row.

Detectors also read the dead letters of every stage, to record their posts as set aside.
"""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from kafka import KafkaConsumer
from kafka.errors import CommitFailedError, KafkaError, RebalanceInProgressError
from sqlalchemy import Engine

from corpus.findings import Verdict
from corpus.posts import Post, SetAside
from store import writes
from stream.cluster import messages, metrics
from stream.cluster.connection import CONNECT_SECONDS
from stream.cluster.consumer import BATCH_POSTS, Offsets, closing_soon, new_consumer, poll
from stream.cluster.dead_letters import expiry_reporter
from stream.cluster.messages import CandidateMessage, DeadLetter, Record
from stream.cluster.process import RETRY_SECONDS, Process
from stream.cluster.publisher import Publisher
from stream.cluster.topics import authorised
from stream.stages import Stages, judge_candidates, screen_posts

log = logging.getLogger(__name__)

IDLE_WAIT_MS = 500
BUSY_WAIT_MS = 20
FIRST_BATCH_POSTS = 16
BATCH_SECONDS = 2
"""What a batch is sized to take. A slow model on a full one could lose its partitions before every commit."""
LONGEST_BATCH_SECONDS = 300


@dataclass(frozen=True, slots=True)
class _Judged:
    verdicts: list[Verdict]
    sources: list[tuple[Record, Post]]
    dead: list[DeadLetter]
    set_aside: list[SetAside]


@dataclass(frozen=True)
class Detector:
    """The stages and the store of one detector process."""

    process: Process
    engine: Engine
    stages: Callable[[], Stages]
    audit_rate: float

    def run(self) -> None:
        process, cluster = self.process, self.process.cluster
        with (
            process.watching_kafka(expiry_reporter(process, cluster.candidates)),
            Publisher(process) as publisher,
            ThreadPoolExecutor(1) as writer,
        ):
            try:
                while not process.stop.is_set():
                    consumer = process.with_kafka(
                        lambda: new_consumer(cluster, cluster.groups[cluster.candidates])
                    )
                    try:
                        with closing_soon(consumer), authorised(cluster):
                            self._consume(consumer, publisher, writer)
                    except KafkaError as error:
                        log.warning("Reading again from the last commit (%s).", type(error).__name__)
                        process.stop.wait(RETRY_SECONDS)
            finally:
                process.stop.set()  # The writer may be waiting out an outage.

    def _consume(self, consumer: KafkaConsumer, publisher: Publisher, writer: ThreadPoolExecutor) -> None:
        consumer.subscribe([self.process.cluster.candidates, self.process.cluster.dead])
        saving: Future[Offsets] | None = None
        uncommitted: Offsets = {}
        size = FIRST_BATCH_POSTS
        while not self.process.stop.is_set():
            records, offsets = poll(consumer, BUSY_WAIT_MS if saving else IDLE_WAIT_MS, size)
            self.process.report_ready(again_within=LONGEST_BATCH_SECONDS)
            judged = None
            if records:
                start = time.perf_counter()
                judged = self._judge(records)
                rate = len(records) / (time.perf_counter() - start)
                size = min(BATCH_POSTS, math.ceil(rate * BATCH_SECONDS))
            uncommitted |= saving.result() if saving else {}
            saving = writer.submit(self._save, judged, offsets, publisher) if judged else None
            uncommitted = _commit(consumer, uncommitted)
        _commit(consumer, uncommitted | (saving.result() if saving else {}))

    def _judge(self, records: list[Record]) -> _Judged:
        dead_topic = self.process.cluster.dead
        set_aside = [DeadLetter.read(record).set_aside for record in records if record.topic == dead_topic]
        good, dead = messages.decode_all(
            [each for each in records if each.topic != dead_topic], CandidateMessage
        )
        stages = self.stages()
        with metrics.BATCH_SECONDS.labels("detect").time():
            # Another model's prefilter chose passages and aspects that may not be this one's.
            others = [message.candidate.post for _, message in good if message.model != stages.model_name]
            candidates, unscreened = screen_posts(stages.screen, others)
            candidates += [message.candidate for _, message in good if message.model == stages.model_name]
            verdicts, unjudged = judge_candidates(stages.cascade, candidates)
        with metrics.BATCH_SECONDS.labels("analyse").time():
            verdicts = stages.with_analyses(verdicts)
        sources = [(record, message.candidate.post) for record, message in good]
        return _Judged(
            verdicts, sources, dead + messages.letters_for(unscreened + unjudged, sources), set_aside
        )

    def _save(self, judged: _Judged, offsets: Offsets, publisher: Publisher) -> Offsets:
        """Return the batch's offsets, once it is safe to commit them."""

        def write() -> list[SetAside]:
            writes.save_set_aside(self.engine, judged.set_aside)
            return writes.save_verdicts(self.engine, judged.verdicts, audit_rate=self.audit_rate)

        with metrics.BATCH_SECONDS.labels("store").time():
            unstored = self.process.with_database(write)
        publisher.publish([], judged.dead + messages.letters_for(unstored, judged.sources))
        refused = {(item.board, item.id) for item in unstored}
        metrics.count_stored(
            [each for each in judged.verdicts if (each.post.board, each.post.id) not in refused]
        )
        return offsets


def _commit(consumer: KafkaConsumer, offsets: Offsets) -> Offsets:
    """Return those to try again: a rebalance refuses commits, and a partition that stays may not be reread.

    One that has moved is read again by its new owner.
    """
    held = consumer.assignment()
    if not (ours := {partition: offset for partition, offset in offsets.items() if partition in held}):
        return {}
    with metrics.BATCH_SECONDS.labels("commit").time(), suppress(CommitFailedError, RebalanceInProgressError):
        consumer.commit(ours, timeout_ms=CONNECT_SECONDS * 1000)
        return {}
    return ours
