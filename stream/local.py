"""The whole monitor in one process: crawl, screen, detect, store."""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Engine

from corpus.findings import Verdict
from corpus.posts import Harvest, SetAside
from store import progress, writes
from store.connection import StoreUnavailableError
from stream.sharing import BoardLocks
from stream.stages import Stages, wait_out_outage


def counted_as_a_crawler(harvests: Iterable[Harvest], locks: BoardLocks) -> Iterator[Harvest]:
    """Pass the harvests on, and count the store's crawlers afresh at each.

    A monitor takes no board from another, so it holds a lock on a name of its own.
    """
    name = secrets.token_hex(8)
    for harvest in harvests:
        with suppress(StoreUnavailableError):  # Storing the harvest waits that out.
            locks.claim([name])
        yield harvest


@dataclass(frozen=True, slots=True)
class Step:
    """What became of one harvest. Its posts include any that were stored before."""

    board: str
    posts: int
    flagged: int
    set_aside: tuple[SetAside, ...]
    caught_up: bool
    error: str | None


def process(
    harvests: Iterable[Harvest],
    stages: Callable[[], Stages],
    engine: Engine,
    *,
    audit_rate: float,
    stop: threading.Event,
) -> Iterator[Step]:
    """Take each harvest through to the store, and say what became of it.

    Raises:
        StoreUnavailableError: `stop` was set during an outage. The next run takes that harvest again.
    """
    for harvest in harvests:
        verdicts, failed = stages().judge(harvest.posts)
        refused = wait_out_outage(partial(_save, engine, harvest, verdicts, failed, audit_rate), stop)
        refused_ids = {item.id for item in refused}
        ends = [verdict.stage for verdict in verdicts if verdict.post.id not in refused_ids]
        yield Step(
            board=harvest.board,
            posts=len(ends),
            flagged=ends.count("flagged"),
            set_aside=(*harvest.set_aside, *failed, *refused),
            caught_up=harvest.caught_up,
            error=harvest.error,
        )


def _save(
    engine: Engine, harvest: Harvest, verdicts: list[Verdict], failed: list[SetAside], audit_rate: float
) -> list[SetAside]:
    refused = writes.save_verdicts(engine, verdicts, audit_rate=audit_rate)
    writes.save_set_aside(engine, failed)
    # Last, so that a crash anywhere above repeats this harvest and loses nothing.
    progress.save_progress(engine, harvest)
    return refused
