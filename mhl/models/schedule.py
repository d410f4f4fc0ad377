"""Retraining at intervals."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from corpus.errors import MhlError
from mhl.models.retraining import retrain
from mhl.session import open_store
from mhl.stopping import stop_on_signal
from store.decisions import read_last_retraining

log = logging.getLogger(__name__)

RETRY = timedelta(minutes=10)


def retrain_every(every: timedelta, announce: Callable[[str], None]) -> None:
    """Count from the last run on record, so that a restart neither hastens nor puts off the next."""
    with stop_on_signal() as stop:
        while not stop.is_set():
            try:
                with open_store() as (settings, engine):
                    last = read_last_retraining(engine)
                    pause = last.decided_at + every - datetime.now(UTC) if last else timedelta()
                    if pause <= timedelta():
                        announce(retrain(settings, engine))
                        pause = every
            except MhlError as error:
                log.warning("%s Retraining will try again.", error)
                pause = min(every, RETRY)
            log.info("The next run is in %s.", timedelta(seconds=round(pause.total_seconds())))
            stop.wait(pause.total_seconds())
