"""The crawler: PTT in, posts out.

1. Publish a harvest's posts, and wait for the broker's answer for each.
2. Save the harvest's position. A crash before this repeats the harvest, which changes no row.
"""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Engine

from corpus.posts import Harvest
from crawler.following import follow
from crawler.site import Site
from store.connection import StoreError
from store.progress import load_positions, save_progress
from stream.cluster import messages, metrics
from stream.cluster.process import Process
from stream.cluster.publisher import Publisher
from stream.sharing import BoardLocks, SharedSite

log = logging.getLogger(__name__)

CLAIM_SECONDS = 1


@dataclass(frozen=True)
class Crawler:
    """One crawler process."""

    process: Process
    engine: Engine
    site_url: str
    request_interval: float
    poll_interval: float
    key: bytes = field(repr=False)
    since: datetime | None
    once: bool
    _errors: dict[str, str] = field(default_factory=dict, init=False)

    def run(self, boards: Sequence[str]) -> dict[str, str]:
        """Follow those of the boards that no other crawler has, and take over the others when they are free.

        Returns:
            The last error of each board that was failing at the end.
        """
        process = self.process
        wanted = list({board.casefold(): board for board in boards}.values())
        with process.watching_kafka(), Publisher(process) as publisher, BoardLocks(self.engine) as locks:
            site = SharedSite(self.site_url, self.request_interval, locks)
            while wanted and not process.stop.is_set():
                held = process.with_database(lambda: locks.claim(wanted))
                process.report_ready()
                if others := [board for board in wanted if board not in held]:
                    log.info("Another crawler has %s. Standing by to take over.", ", ".join(others))
                with self._watching_locks(locks, wanted, held) as interrupted:
                    if held:
                        self._follow(site, held, publisher, interrupted)
                    else:
                        interrupted.wait()
                    is_finished = not interrupted.is_set()
                if is_finished:
                    wanted[:] = others
                    locks.release()
        return self._errors

    @contextmanager
    def _watching_locks(
        self, locks: BoardLocks, wanted: list[str], held: list[str]
    ) -> Iterator[threading.Event]:
        """Gives an event that is set when a board is gained, the locks are lost, or the process must stop."""
        interrupted = threading.Event()

        def watch() -> None:
            with suppress(StoreError):
                while not (self.process.stop.wait(CLAIM_SECONDS) or interrupted.is_set()):
                    if locks.claim(wanted) != held:
                        break
            interrupted.set()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield interrupted
        finally:
            interrupted.set()
            watcher.join()

    def _follow(self, site: Site, boards: list[str], publisher: Publisher, stop: threading.Event) -> None:
        positions = self.process.with_database(lambda: load_positions(self.engine))
        log.info("Following %s.", ", ".join(boards))
        for harvest in follow(
            site,
            boards,
            positions,
            key=self.key,
            since=self.since,
            once=self.once,
            poll_interval=self.poll_interval,
            stop=stop,
        ):
            self._hand_on(harvest, publisher)

    def _hand_on(self, harvest: Harvest, publisher: Publisher) -> None:
        if harvest.posts:
            with metrics.BATCH_SECONDS.labels("publish").time():
                records = [messages.post_record(self.process.cluster.posts, post) for post in harvest.posts]
                metrics.POSTS.labels("crawl").inc(publisher.publish(records))
        self.process.with_database(lambda: save_progress(self.engine, harvest))

        board = harvest.board.casefold()
        if harvest.error is None:
            self._errors.pop(board, None)
            return
        metrics.CRAWL_ERRORS.labels(harvest.board).inc()
        if harvest.error != self._errors.get(board):
            log.warning("%s: %s", harvest.board, harvest.error)
        self._errors[board] = harvest.error
