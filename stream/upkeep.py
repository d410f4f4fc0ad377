"""Dropping the text of posts that were deleted on PTT, or have been kept long enough."""

import logging
import re
import threading
from contextlib import closing, suppress
from datetime import timedelta

from sqlalchemy import Engine

from crawler.addresses import ARTICLE_ID, BOARD
from crawler.presence import Presence, look_for
from crawler.site import StoppedError
from store import removal
from store.connection import StoreError
from stream.sharing import BoardLocks, SharedSite

log = logging.getLogger(__name__)

CHECKS_IN_A_ROUND = 200
SECOND_LOOK = timedelta(hours=1)
LOCK_NAME = "the upkeep"  # No board has a space in its name.


class Upkeep:
    """One store's upkeep. Any number of processes may run it, and one at a time asks the site."""

    def __init__(
        self,
        engine: Engine,
        url: str,
        request_interval: float,
        *,
        recheck: timedelta,
        retention: timedelta | None,
    ) -> None:
        self.engine, self.recheck, self.retention = engine, recheck, retention
        self._locks = BoardLocks(engine)
        # One for all rounds, since it remembers robots.txt and how long the site asked us to wait.
        self._site = SharedSite(url, request_interval, self._locks)

    def run(self, pause: float, stop: threading.Event) -> None:
        """Make rounds until `stop` is set."""
        while not stop.is_set():
            try:
                self.make_round(stop)
            except StoreError as error:
                log.warning("Upkeep will try again. %s", error)
            stop.wait(max(pause, 1))

    def make_round(self, stop: threading.Event) -> None:
        if self.retention and (expired := removal.expire(self.engine, self.retention)):
            log.info("Dropped the text of %d posts that had passed the retention period.", expired)
        if not removal.due_for_a_check(self.engine, self.recheck, 1):
            return
        with self._locks, closing(self._site), suppress(StoppedError):
            if self._locks.claim([LOCK_NAME]) and (deleted := self._check(stop)):
                log.info("Dropped the text of %d posts that were deleted on PTT.", deleted)

    def _check(self, stop: threading.Event) -> int:
        deleted, failing = 0, set()
        soon = max(self.recheck - SECOND_LOOK, timedelta())
        for post in removal.due_for_a_check(self.engine, self.recheck, CHECKS_IN_A_ROUND):
            presence: Presence
            if post.board in failing:
                presence = "outage"
            elif re.fullmatch(f"{BOARD}/{ARTICLE_ID}", f"{post.board}/{post.article_id}"):
                presence = look_for(self._site, post.board, post.article_id, stop)
            else:
                presence = "unreadable"  # It did not come from the site.
            if presence == "outage":
                failing.add(post.board)
            if presence == "missing" and post.was_missing:
                deleted += removal.drop_texts(self.engine, [post.post_id], "deleted")
            else:
                sooner_by = soon if presence in ("missing", "outage") else timedelta()
                removal.record_check(
                    self.engine, post.post_id, missing=presence == "missing", sooner_by=sooner_by
                )
        return deleted
