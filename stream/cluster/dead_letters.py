"""Lists and replays dead letters, and leaves one for messages that expired unread."""

import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from kafka import KafkaConsumer
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaTimeoutError

from stream.cluster.connection import Cluster
from stream.cluster.consumer import closing_soon, new_consumer, offset_after, to_record
from stream.cluster.messages import DeadLetter
from stream.cluster.process import Process
from stream.cluster.publisher import Publisher
from stream.cluster.topics import Backlog

PATIENCE_MS = 15_000


def expiry_reporter(process: Process, topic: str) -> Callable[[], None]:
    """A function that leaves a dead letter for messages which, by the last reading, expired unread."""
    reported: set[tuple[int, int]] = set()

    def report() -> None:
        for each in process.backlogs:
            place = each.partition.partition, each.first
            if each.partition.topic == topic and each.expired and place not in reported:
                with Publisher(process) as publisher:
                    publisher.publish([], [DeadLetter.for_expired(topic, *place, each.expired)])
                reported.add(place)

    return report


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
            consumer.commit({backlog.partition: offset_after(batch[-1])}, PATIENCE_MS)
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
