"""A consumer that commits only when told to, and skips nothing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaError

from stream.cluster.connection import HEARTBEAT_SECONDS, SESSION_SECONDS, Cluster
from stream.cluster.diagnosis import check_connection
from stream.cluster.messages import Record

Offsets = dict[TopicPartition, OffsetAndMetadata]

BATCH_POSTS = 512
BATCH_BYTES = 2**21
CLOSE_MS = 2000


def new_consumer(cluster: Cluster, group: str) -> KafkaConsumer:
    check_connection(cluster)
    return KafkaConsumer(
        **cluster.client_options(),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        allow_auto_create_topics=False,
        max_poll_records=BATCH_POSTS,
        fetch_max_bytes=BATCH_BYTES,
        session_timeout_ms=SESSION_SECONDS * 1000,
        heartbeat_interval_ms=HEARTBEAT_SECONDS * 1000,
        metrics_enabled=False,
    )


@contextmanager
def closing_soon(consumer: KafkaConsumer) -> Iterator[KafkaConsumer]:
    """Leave the group on the way out, without waiting long for a broker that is away."""
    try:
        yield consumer
    finally:
        with suppress(KafkaError):
            consumer.close(autocommit=False, timeout_ms=CLOSE_MS)


def poll(consumer: KafkaConsumer, wait_ms: int, most: int) -> tuple[list[Record], Offsets]:
    """All that has come since the last batch, up to `most` messages, and the offsets that follow it."""
    found = consumer.poll(wait_ms, most)
    records = [to_record(each) for batch in found.values() for each in batch]
    return records, {partition: offset_after(batch[-1]) for partition, batch in found.items() if batch}


def offset_after(found: ConsumerRecord) -> OffsetAndMetadata:
    return OffsetAndMetadata(found.offset + 1, "", -1)


def to_record(found: ConsumerRecord) -> Record:
    return Record(found.topic, found.key, found.value, tuple(found.headers))
