"""How crawlers of one store share its boards and one pace, by locks that end with their connections."""

from collections.abc import Iterable
from typing import Self

from sqlalchemy import Connection, Engine

from crawler.site import Site
from store.connection import StoreError, translated_errors

LOCK_CLASS = 0x6D686C62  # "mhlb"
TRY_LOCK = f"SELECT pg_try_advisory_lock({LOCK_CLASS}, hashtext(%s))"
COUNT_HOLDERS = f"""
    SELECT count(DISTINCT pid) FROM pg_locks
    WHERE locktype = 'advisory' AND classid = {LOCK_CLASS} AND objsubid = 2 AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class BoardLocks:
    """One crawler's locks. `crawlers` is how many held any at the last claim, this one included."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connection: Connection | None = None
        self._held: list[str] = []
        self.crawlers = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def claim(self, boards: Iterable[str]) -> list[str]:
        """Take those of the boards that are free, and return all that are held. An error frees them all."""
        try:
            with translated_errors():
                if self._connection is None:
                    self._connection = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                run = self._connection.exec_driver_sql
                for board in boards:
                    if board not in self._held and run(TRY_LOCK, (board.casefold(),)).scalar_one():
                        self._held.append(board)
                self.crawlers = max(1, run(COUNT_HOLDERS).scalar_one())
        except StoreError:
            self.release()
            raise
        return self._held.copy()

    def release(self) -> None:
        if self._connection:
            # Back in the pool, the connection would keep its locks.
            self._connection.invalidate()
            self._connection.close()
        self._connection, self._held = None, []


class SharedSite(Site):
    """A site whose one pace is divided among all the crawlers of a store."""

    def __init__(self, url: str, request_interval: float, locks: BoardLocks) -> None:
        super().__init__(url, request_interval)
        self._locks = locks

    @property
    def interval(self) -> float:
        return super().interval * self._locks.crawlers
