"""What runs beside the monitor: the workbench and the upkeep."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from sqlalchemy import Engine

from mhl.settings import Settings
from stream.upkeep import Upkeep

log = logging.getLogger(__name__)


def upkeep_of(settings: Settings, engine: Engine) -> Upkeep:
    return Upkeep(
        engine,
        settings.ptt_url,
        settings.request_interval,
        recheck=timedelta(days=settings.recheck_days),
        retention=timedelta(days=settings.retention_days) if settings.retention_days else None,
    )


@contextmanager
def keeping_up(settings: Settings, engine: Engine, *, once: bool, stop: threading.Event) -> Iterator[None]:
    """Run the upkeep beside a crawl or, if that runs `once`, make one round after it."""
    upkeep = upkeep_of(settings, engine)
    if once:
        try:
            yield
        finally:  # A board that fails every night must not keep text past its time.
            if not stop.is_set():
                upkeep.make_round(stop)
        return
    done = threading.Event()
    thread = threading.Thread(target=upkeep.run, args=(settings.poll_interval, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def serving_if_possible(settings: Settings, engine: Engine) -> Iterator[None]:
    # Imported here to spare the cluster's crawler and `--once` the loading of Flask.
    from mhl.workbench.server import AddressError, serving

    with ExitStack() as stack:
        try:
            stack.enter_context(serving(settings, engine, any_port=True))
        except AddressError as error:
            log.warning("%s The monitor goes on without it.", error)
        yield
