"""The one-process monitor, put together from the settings."""

import logging
import threading
from collections.abc import Sequence
from datetime import datetime

import click
from sqlalchemy import Engine

from corpus.privacy import load_key
from crawler.errors import UnfinishedError
from crawler.following import follow
from mhl import terminal
from mhl.models.judging import Judging
from mhl.progress import show_progress
from mhl.settings import Settings
from store.connection import StoreUnavailableError
from store.progress import load_positions
from stream import local
from stream.sharing import BoardLocks, SharedSite

log = logging.getLogger(__name__)


def run(
    settings: Settings,
    engine: Engine,
    boards: Sequence[str],
    *,
    since: datetime | None,
    once: bool,
    stop: threading.Event,
) -> None:
    """Follow the boards until `stop` is set or, if `once`, until each is up to date.

    Raises:
        UnfinishedError: If `once`, a board failed.
        click.Abort: If `once`, the run was stopped before its end.
    """
    console = terminal.open_console(stderr=True)
    terminal.log_to(console)
    stages = Judging(settings)
    stages.save_cards(engine)
    locks = BoardLocks(engine)
    harvests = follow(
        SharedSite(settings.ptt_url, settings.request_interval, locks),
        boards,
        load_positions(engine),
        key=load_key(settings.home),
        since=since,
        once=once,
        poll_interval=settings.poll_interval,
        stop=stop,
    )
    log.info("Following %s with the model %s. Ctrl-C stops.", ", ".join(boards), stages.model.name)
    harvests = local.counted_as_a_crawler(harvests, locks)
    steps = local.process(harvests, stages, engine, audit_rate=settings.audit_rate, stop=stop)
    try:
        with locks:
            totals = show_progress(console, boards, steps)
    except StoreUnavailableError:
        totals = []  # Raised only once `stop` is set.
    if stop.is_set():
        log.info("Stopped. The next run goes on from here.")
        if once:
            raise click.Abort
    elif errors := {board.board: board.error for board in totals if board.error}:
        raise UnfinishedError(errors)
