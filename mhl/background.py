"""What runs beside the monitor: the workbench and the upkeep."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from sqlalchemy import Engine

from mhl import terminal
from mhl.settings import Settings
from mhl.workbench.server import AddressError, serving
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
def beside_the_monitor(settings: Settings, engine: Engine) -> Iterator[None]:
    terminal.log_to(terminal.open_console(stderr=True))
    with ExitStack() as stack:
        try:
            stack.enter_context(serving(settings, engine, any_port=True))
        except AddressError as error:
            log.warning("%s The monitor goes on without it.", error)
        stop = threading.Event()
        arguments = settings.poll_interval, stop
        upkeep = threading.Thread(target=upkeep_of(settings, engine).run, args=arguments, daemon=True)
        upkeep.start()
        stack.callback(upkeep.join)
        stack.callback(stop.set)
        yield
