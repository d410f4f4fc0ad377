"""`mhl watch`."""

from contextlib import nullcontext
from datetime import datetime

import click

from mhl import model_options, options


@click.command()
@options.boards
@options.since
@click.option("--once", is_flag=True, help="Stop when every board is up to date.")
@model_options.model
@model_options.prefilter
@model_options.analyse
@model_options.analyser
@model_options.device
def command(boards: tuple[str, ...], since: datetime | None, once: bool, **flags: object) -> None:
    """Follow boards, and store what the detector finds.

    Without BOARDS, follows prozac, Psychiatry and WomenTalk. Each run goes on where the last one stopped.
    Without --once, it also serves the workbench.
    """
    from mhl.stopping import stop_on_signal

    with stop_on_signal() as stop:
        from mhl import background, monitor, terminal
        from mhl.settings import DEFAULT_BOARDS, load
        from store.database import open_database

        settings = load(**flags)
        terminal.log_to(terminal.open_console(stderr=True))
        with (
            open_database(settings.database_address, settings.home) as engine,
            nullcontext() if once else background.serving_if_possible(settings, engine),
            background.keeping_up(settings, engine, once=once, stop=stop),
        ):
            monitor.run(settings, engine, boards or DEFAULT_BOARDS, since=since, once=once, stop=stop)
