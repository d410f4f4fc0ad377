"""The detector: candidates in, rows out.

1. Judge a batch, and commit its verdicts to the database.
2. Publish a dead letter for each message that failed, and wait for the broker's answers.
3. Commit the batch's offsets. A crash before this repeats the batch, which changes no row.

Detectors also read the dead letters of every stage, to record their posts as set aside.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass

from kafka import KafkaConsumer
from kafka.errors import CommitFailedError, KafkaError, RebalanceInProgressError
from sqlalchemy import Engine

from store import writes
from stream.cluster import messages, metrics
from stream.cluster.connection import CONNECT_SECONDS
from stream.cluster.consumer import closing_soon, new_consumer, poll
from stream.cluster.messages import CandidateMessage, DeadLetter, Record
from stream.cluster.process import RETRY_SECONDS, Process
from stream.cluster.publisher import Publisher
from stream.cluster.topics import authorised
from stream.stages import Detection, Screening, judge_candidates, screen_posts

log = logging.getLogger(__name__)

REBALANCED = (CommitFailedError, RebalanceInProgressError)


@dataclass(frozen=True)
class Detector:
    """The stages and the store of one detector process."""

    process: Process
    engine: Engine
    model_name: str
    screen: Screening
    cascade: Detection
    audit_rate: float

    def run(self) -> None:
        process, cluster = self.process, self.process.cluster
        with process.watching_kafka(), Publisher(process) as publisher:
            publisher.report_expired(cluster.candidates)
            while not process.stop.is_set():
                consumer = process.with_kafka(
                    lambda: new_consumer(cluster, cluster.groups[cluster.candidates])
                )
                try:
                    with closing_soon(consumer), authorised(cluster):
                        self._consume(consumer, publisher)
                except KafkaError as error:
                    log.warning("Reading again from the last commit (%s).", type(error).__name__)
                    process.stop.wait(RETRY_SECONDS)

    def _consume(self, consumer: KafkaConsumer, publisher: Publisher) -> None:
        cluster = self.process.cluster
        consumer.subscribe([cluster.candidates, cluster.dead])
        self.process.report_ready()
        while not self.process.stop.is_set():
            if records := poll(consumer):
                self._record_dead_letters([record for record in records if record.topic == cluster.dead])
                publisher.publish([], self._judge([each for each in records if each.topic != cluster.dead]))
                # A rebalance hands the batch to another detector, or back to this one.
                with metrics.BATCH_SECONDS.labels("commit").time(), suppress(*REBALANCED):
                    consumer.commit(timeout_ms=CONNECT_SECONDS * 1000)

    def _record_dead_letters(self, records: list[Record]) -> None:
        items = [DeadLetter.read(record).set_aside for record in records]
        self.process.with_database(lambda: writes.save_set_aside(self.engine, items))

    def _judge(self, records: list[Record]) -> list[DeadLetter]:
        good, dead = messages.decode_all(records, CandidateMessage)
        with metrics.BATCH_SECONDS.labels("detect").time():
            # Another model's prefilter chose passages and aspects that may not be this one's.
            others = [message.candidate.post for _, message in good if message.model != self.model_name]
            candidates, failed = screen_posts(self.screen, others)
            candidates += [message.candidate for _, message in good if message.model == self.model_name]
            verdicts, unjudged = judge_candidates(self.cascade, candidates)
        with metrics.BATCH_SECONDS.labels("store").time():
            unstored = self.process.with_database(
                lambda: writes.save_verdicts(self.engine, verdicts, audit_rate=self.audit_rate)
            )
        refused = {(item.board, item.id) for item in unstored}
        stored = [verdict for verdict in verdicts if (verdict.post.board, verdict.post.id) not in refused]
        metrics.POSTS.labels("detect").inc(len(stored))
        metrics.count_verdicts(stored)
        sources = ((record, message.candidate.post) for record, message in good)
        return dead + messages.letters_for(failed + unjudged + unstored, sources)
