"""Lists the dead letters that have not been replayed, and replays them."""

import threading
from collections.abc import Iterator
from datetime import UTC, datetime

from kafka import KafkaConsumer, OffsetAndMetadata
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaTimeoutError

from stream.cluster.connection import Cluster
from stream.cluster.consumer import closing_soon, new_consumer, to_record
from stream.cluster.messages import DeadLetter
from stream.cluster.process import Process
from stream.cluster.publisher import Publisher
from stream.cluster.topics import Backlog

PATIENCE_MS = 15_000


def waiting(cluster: Cluster, backlogs: list[Backlog]) -> Iterator[tuple[datetime, DeadLetter]]:
    with closing_soon(new_consumer(cluster, cluster.groups[cluster.dead])) as consumer:
        for _, batch in _read(consumer, cluster, backlogs):
            for found in batch:
                yield datetime.fromtimestamp(found.timestamp / 1000, UTC), DeadLetter.read(to_record(found))


def replay(cluster: Cluster, backlogs: list[Backlog]) -> tuple[int, int]:
    """Send each waiting letter's message back to its topic.

    Returns:
        How many were sent back, and how many had no message to send.
    """
    sent = skipped = 0
    with (
        closing_soon(new_consumer(cluster, cluster.groups[cluster.dead])) as consumer,
        Publisher(Process(cluster, threading.Event())) as publisher,
    ):
        for backlog, batch in _read(consumer, cluster, backlogs):
            originals = [
                original
                for original in (DeadLetter.read(to_record(found)).original for found in batch)
                if original.value is not None and original.topic in (cluster.posts, cluster.candidates)
            ]
            publisher.publish(originals)
            consumer.commit({backlog.partition: OffsetAndMetadata(batch[-1].offset + 1, "", -1)}, PATIENCE_MS)
            sent += len(originals)
            skipped += len(batch) - len(originals)
    return sent, skipped


def _read(
    consumer: KafkaConsumer, cluster: Cluster, backlogs: list[Backlog]
) -> Iterator[tuple[Backlog, list[ConsumerRecord]]]:
    """Stops at the ends that the backlogs had, so a replay never meets its own failures."""
    for backlog in backlogs:
        if backlog.partition.topic != cluster.dead:
            continue
        consumer.assign([backlog.partition])
        consumer.seek(backlog.partition, backlog.next)
        while consumer.position(backlog.partition) < backlog.end:
            if not (found := consumer.poll(PATIENCE_MS).get(backlog.partition)):
                raise KafkaTimeoutError
            if batch := [each for each in found if each.offset < backlog.end]:
                yield backlog, batch
