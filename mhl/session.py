"""The frame of a command that works on the store."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Engine

from mhl import terminal
from mhl.settings import Settings, load
from mhl.stopping import stop_on_signal
from store.database import open_database


@contextmanager
def open_store_until_stopped(
    *, at_once: bool = False, **flags: object
) -> Iterator[tuple[Settings, Engine, threading.Event]]:
    """Give the settings, the database, and the event of `stop_on_signal`."""
    terminal.log_to(terminal.open_console(stderr=True))
    settings = load(**flags)
    with (
        stop_on_signal(at_once=at_once) as stop,
        open_database(settings.database_address, settings.home) as engine,
    ):
        yield settings, engine, stop


@contextmanager
def open_store(**flags: object) -> Iterator[tuple[Settings, Engine]]:
    """Give the settings and the database. A signal ends the job at once, with its clean-up."""
    with open_store_until_stopped(at_once=True, **flags) as (settings, engine, _):
        yield settings, engine
