"""Sends messages, and returns only once the broker has each of them or its dead letter."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from kafka import KafkaProducer
from kafka.errors import (
    InvalidRecordError,
    KafkaError,
    KafkaTimeoutError,
    MessageSizeTooLargeError,
    RecordListTooLargeError,
)

from corpus.errors import MhlError
from stream.cluster import metrics
from stream.cluster.connection import CONNECT_SECONDS
from stream.cluster.diagnosis import check_connection
from stream.cluster.messages import MAX_MESSAGE_BYTES, DeadLetter, Record
from stream.cluster.process import RETRY_SECONDS, Process
from stream.cluster.topics import DEAD_LETTER_EXTRA_BYTES

log = logging.getLogger(__name__)

REQUEST_SECONDS = 15
_NEVER_ACCEPTED = (InvalidRecordError, MessageSizeTooLargeError, RecordListTooLargeError)


class _Producer(KafkaProducer):  # type: ignore[misc]
    def flush(self, timeout: float | None = None) -> None:
        """Only `close` calls this. A time-out here, on messages given up, would leave its thread running."""


class Publisher:
    """A producer that waits out outages. A message may be sent twice, which the store does not mind."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._cluster = process.cluster
        self._producer: KafkaProducer | None = None

    def __enter__(self) -> Self:
        self._process.with_kafka(self._connect)
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def publish(self, records: Sequence[Record], dead: Sequence[DeadLetter] = ()) -> int:
        """Send messages and dead letters. Return how many of the messages Kafka took."""
        refused = [
            DeadLetter.of(records[index], f"Kafka refused it ({cause}). Check the topic's max.message.bytes.")
            for index, cause in self._deliver(records).items()
        ]
        if letters := [*dead, *refused]:
            self._bury(letters)
        return len(records) - len(refused)

    def _bury(self, letters: list[DeadLetter]) -> None:
        topic = self._cluster.dead
        refused = self._deliver([letter.to_record(topic) for letter in letters])
        if self._deliver([letters[index].without_message().to_record(topic) for index in refused]):
            raise MhlError(f"Kafka refuses dead letters. Check the settings of {topic}: no post was lost.")
        for letter in letters:
            metrics.DEAD_LETTERS.labels(letter.original.topic).inc()
        log.warning("%d sent to %s. `mhl dead` lists them.", len(letters), topic)

    def _deliver(self, records: Sequence[Record]) -> dict[int, str]:
        """Return, by index, the error for each record that Kafka will never take."""
        if not records:
            return {}
        return self._process.with_kafka(lambda: self._attempt(records))

    def _attempt(self, records: Sequence[Record]) -> dict[int, str]:
        producer = self._producer or self._connect()
        answers, refused = {}, {}
        try:
            for index, (topic, key, value, headers) in enumerate(records):
                try:
                    answers[index] = producer.send(topic, value, key, list(headers))
                except _NEVER_ACCEPTED as error:
                    refused[index] = type(error).__name__
            # The producer's `flush` says nothing of failures, so each answer is read.
            for index, answer in answers.items():
                try:
                    self._wait_for(answer)
                except _NEVER_ACCEPTED as error:
                    refused[index] = type(error).__name__
        except KafkaError:
            self._disconnect()
            raise
        return refused

    def _wait_for(self, answer: Any) -> None:
        while not answer.is_done and not self._process.stop.is_set():
            with suppress(KafkaTimeoutError):
                answer.get(RETRY_SECONDS)
        answer.get(RETRY_SECONDS)

    def _connect(self) -> KafkaProducer:
        check_connection(self._cluster)
        self._producer = _Producer(
            **self._cluster.client_options(),
            acks="all",
            # After one refusal, the idempotent producer fails every later message too.
            enable_idempotence=False,
            allow_auto_create_topics=False,
            linger_ms=5,
            batch_size=2**18,
            max_request_size=MAX_MESSAGE_BYTES + DEAD_LETTER_EXTRA_BYTES,
            max_block_ms=CONNECT_SECONDS * 1000,
            request_timeout_ms=REQUEST_SECONDS * 1000,
            delivery_timeout_ms=(REQUEST_SECONDS + 1) * 1000,
            metrics_enabled=False,
        )
        return self._producer

    def _disconnect(self) -> None:
        if self._producer:
            self._producer.close(timeout=0)
        self._producer = None
