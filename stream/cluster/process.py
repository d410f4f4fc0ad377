"""What each of the cluster's processes has: a way to stop, a state of health, and patience with outages."""

import logging
import math
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from kafka.errors import KafkaError
from sqlalchemy import Engine

from corpus.errors import MhlError
from store.connection import StoreError, StoreUnavailableError
from store.database import open_database
from stream.cluster import metrics, topics
from stream.cluster.connection import Cluster
from stream.stages import wait_out_outage

log = logging.getLogger(__name__)

Output = TypeVar("Output")

RETRY_SECONDS = 1
WATCH_SECONDS = 5
_REFUSED_LOGIN = re.compile(r"authentication failed|no password supplied|pg_hba\.conf|\" does not exist")


class StoppedError(Exception):
    """The process was told to stop while it waited. What it had in hand is unacknowledged, so not lost."""


class Process:
    """One long-running process.

    Within `watching_kafka`, `backlogs` is a recent reading, and `refusal` is set if Kafka turns us away.
    """

    def __init__(self, cluster: Cluster, stop: threading.Event) -> None:
        self.cluster = cluster
        self.stop = stop
        self.backlogs: list[topics.Backlog] = []
        self.refusal: MhlError | None = None
        self._problems = {"start": "It is starting."}
        self._due = math.inf

    def problems(self) -> list[str]:
        """Why the process cannot work just now. It is healthy when there is no reason."""
        is_overdue = time.monotonic() > self._due
        return list(self._problems.copy().values()) or (["A batch has not ended."] if is_overdue else [])

    def report_ready(self, *, again_within: float = math.inf) -> None:
        self._due = time.monotonic() + again_within
        if self._problems.pop("start", None):
            log.info("Ready.")

    @contextmanager
    def _waiting(self, subject: str) -> Iterator[Callable[[str], None]]:
        """Gives a function that makes the process unhealthy until the block ends."""
        key = f"{subject} {threading.get_ident()}"
        try:
            yield lambda problem: self._problems.update({key: problem})
        finally:
            self._problems.pop(key, None)

    def with_kafka(self, action: Callable[[], Output]) -> Output:
        """Repeat a call until Kafka is there for it."""
        failed_before = False
        with self._waiting("kafka") as set_problem, topics.authorised(self.cluster):
            while True:
                try:
                    return action()
                except (KafkaError, OSError) as error:
                    # Only the type is shown: the clients' own words may quote a message.
                    problem = f"Kafka at {self.cluster.address} is not available ({type(error).__name__})."
                # A single failure is routine, as when a partition gets a new leader.
                if failed_before and problem not in self.problems():
                    log.warning("%s Waiting for it.", problem)
                    set_problem(problem)
                failed_before = True
                if self.stop.wait(RETRY_SECONDS):
                    raise StoppedError

    def with_database(self, action: Callable[[], Output]) -> Output:
        """Repeat a call until the database is there for it."""

        def attempt() -> Output:
            try:
                return action()
            except StoreUnavailableError as error:
                if _REFUSED_LOGIN.search(str(error)):
                    raise StoreError(str(error)) from None
                set_problem("The database is not available.")
                raise

        with self._waiting("database") as set_problem:
            try:
                return wait_out_outage(attempt, self.stop)
            except StoreUnavailableError:
                raise StoppedError from None

    @contextmanager
    def database(self, url: str | None, home: Path) -> Iterator[Engine]:
        with ExitStack() as stack:
            yield self.with_database(lambda: stack.enter_context(open_database(url, home)))

    def read_backlogs(self) -> None:
        """Wait for Kafka, create the topics that are missing, and take a reading."""
        self.backlogs = self.with_kafka(self._read_backlogs)
        for topic in self.cluster.groups:
            metrics.LAG.labels(topic).set(topics.waiting_in(topic, self.backlogs))

    def _read_backlogs(self) -> list[topics.Backlog]:
        backlogs = topics.read_backlogs(self.cluster)
        if {each.partition.topic for each in backlogs} == set(self.cluster.groups):
            return backlogs
        topics.create_missing(self.cluster)
        return topics.read_backlogs(self.cluster)

    @contextmanager
    def watching_kafka(self, on_reading: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Wait for Kafka and its topics, then keep looking: an idle client would not notice a fault."""

        def watch() -> None:
            try:
                while not self.stop.wait(WATCH_SECONDS):
                    self.read_backlogs()
                    on_reading()
            except StoppedError:
                pass
            except MhlError as error:
                self.refusal = error
                self.stop.set()

        self.read_backlogs()
        on_reading()
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            if self.refusal:
                raise self.refusal
