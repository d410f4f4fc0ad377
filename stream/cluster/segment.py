"""The Faust worker: posts in, candidates out.

1. Read a batch without acknowledging it.
2. Publish a candidate or a dead letter for each message, and wait for the broker's answers.
3. Acknowledge the batch. Faust commits acknowledged offsets in the background.

Faust steps over unacknowledged messages when it restarts an agent, and its own producer ignores failed
sends. So the agent never returns or raises, and after any fault the whole worker is replaced.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, cast

import faust
from faust.types import EventT, StreamT

from stream.cluster import messages, metrics
from stream.cluster.connection import HEARTBEAT_SECONDS, SESSION_SECONDS, Cluster
from stream.cluster.consumer import BATCH_BYTES, BATCH_POSTS
from stream.cluster.dead_letters import expiry_reporter
from stream.cluster.messages import PostMessage, Record
from stream.cluster.process import Process
from stream.cluster.publisher import Publisher
from stream.stages import Screening, screen_posts

BATCH_WAIT_SECONDS = 0.05
COMMIT_SECONDS = 0.5
CHECK_SECONDS = 0.2
METADATA_SECONDS = 5
"""How often to ask for the topic's partitions. aiokafka does not repeat a request that failed, and a
group's leader that has had no answer gives no worker anything to read until it next asks."""
STALL_SECONDS = 45
STOP_SECONDS = 6


class StalledError(Exception):
    """Faust has stopped reading."""


class Worker(faust.App):
    """A Faust app with one agent, and no web server, tables or files."""

    logger = logging.getLogger("faust")

    def __init__(self, process: Process, handle: Callable[[list[Record]], None]) -> None:
        cluster = process.cluster
        super().__init__(
            cluster.groups[cluster.posts],
            broker=[f"kafka://{server}" for server in cluster.servers],
            broker_credentials=_credentials(cluster),
            broker_client_id="mhl",
            broker_commit_interval=COMMIT_SECONDS,
            broker_session_timeout=SESSION_SECONDS,
            broker_heartbeat_interval=HEARTBEAT_SECONDS,
            broker_request_timeout=2 * SESSION_SECONDS,
            broker_rebalance_timeout=SESSION_SECONDS,
            broker_max_poll_records=BATCH_POSTS,
            consumer_metadata_max_age_ms=METADATA_SECONDS * 1000,
            stream_buffer_maxsize=4 * BATCH_POSTS,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        self._process = process
        self._handle = handle
        self._progress_at = time.monotonic()
        self._fault: BaseException | None = None
        posts = self.topic(cluster.posts, key_serializer="raw", value_serializer="raw")
        self.agent(posts, name="segment")(self._read)

    async def on_first_start(self) -> None:
        """Faust would make a folder for tables here."""

    async def _read(self, stream: StreamT[bytes]) -> None:
        try:
            async for batch in cast(faust.Stream[bytes], stream).noack_take(
                BATCH_POSTS, within=BATCH_WAIT_SECONDS
            ):
                events = cast(list[EventT[bytes]], batch)
                for records in _by_size(events):
                    await asyncio.to_thread(self._handle, records)
                    self._progress_at = time.monotonic()
                for event in events:
                    await stream.ack(event)
        except BaseException as error:
            self._fault = error
        else:
            self._fault = StalledError()
        if not self.should_stop:
            await asyncio.Event().wait()

    async def work(self) -> BaseException | None:
        """Run until the process is told to stop, or return the fault after which Faust cannot go on."""
        starting = asyncio.create_task(self.start())
        while not self._process.stop.is_set():
            await asyncio.sleep(CHECK_SECONDS)
            if fault := self._fault or self.crash_reason or (starting.done() and starting.exception()):
                return fault
            self._check_progress(starting.done())
            if time.monotonic() - self._progress_at > STALL_SECONDS:
                return StalledError()
        # Faust finishes its batch, commits and leaves its group. Without a broker it would try for ever.
        await asyncio.wait([asyncio.create_task(self.stop())], timeout=STOP_SECONDS)
        return None

    def _check_progress(self, started: bool) -> None:
        if not (started and self.consumer_generation_id) or self.rebalancing:
            return
        self._process.report_ready()
        ours = {tuple(partition) for partition in self.consumer.assignment()}
        if not any(each.waiting for each in self._process.backlogs if tuple(each.partition) in ours):
            self._progress_at = time.monotonic()


def _by_size(events: list[EventT[bytes]]) -> Iterator[list[Record]]:
    """Cut a batch of very long posts, whose memory and time would otherwise have no useful limit."""
    records, size = [], 0
    for event in events:
        records.append(Record(event.message.topic, event.message.key, event.message.value))
        size += len(event.message.value or b"")
        if size >= BATCH_BYTES or event is events[-1]:
            yield records
            records, size = [], 0


def _credentials(cluster: Cluster) -> Any:
    if login := cluster.login:
        return faust.SASLCredentials(
            username=login.username,
            password=login.password,
            mechanism=login.mechanism,
            ssl_context=cluster.tls,
        )
    return cluster.tls


def run(
    process: Process,
    screening: Callable[[], tuple[str, Screening]],
    leave: Callable[[BaseException | None], NoReturn],
) -> NoReturn:
    """Work until stopped or broken, then call `leave` with the fault, if any.

    `screening` gives the model's name and its prefilter for each batch.
    `leave` must end or replace the process at once: Faust's threads cannot be relied on to end.
    """
    cluster = process.cluster

    def handle(records: list[Record]) -> None:
        model_name, screen = screening()
        with metrics.BATCH_SECONDS.labels("segment").time():
            good, dead = messages.decode_all(records, PostMessage)
            candidates, failed = screen_posts(screen, [message.post for _, message in good])
            dead += messages.letters_for(failed, ((record, message.post) for record, message in good))
            outgoing = [
                messages.candidate_record(cluster.candidates, each, model_name) for each in candidates
            ]
        with metrics.BATCH_SECONDS.labels("publish").time():
            metrics.POSTS.labels("segment").inc(publisher.publish(outgoing, dead))

    async def work() -> BaseException | None:
        return await Worker(process, handle).work()

    with process.watching_kafka(expiry_reporter(process, cluster.posts)), Publisher(process) as publisher:
        try:
            # Not `asyncio.run`, which would wait for Faust's tasks on its way out.
            fault = asyncio.new_event_loop().run_until_complete(work())
        except KeyboardInterrupt as interrupt:
            fault = interrupt
        leave(fault or process.refusal)
