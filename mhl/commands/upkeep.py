"""`mhl upkeep`."""

import click


@click.command()
@click.option("--once", is_flag=True, help="Make one round and exit.")
def command(once: bool) -> None:
    """Drop the text of posts that were deleted on PTT, or have passed the retention period.

    `mhl watch` and `mhl crawl` do this by themselves. This is for a store that no longer collects.
    """
    from mhl import background, terminal
    from mhl.settings import load
    from mhl.stopping import stop_on_signal
    from store.database import open_database

    terminal.log_to(terminal.open_console(stderr=True))
    settings = load()
    with stop_on_signal() as stop, open_database(settings.database_address, settings.home) as engine:
        upkeep = background.upkeep_of(settings, engine)
        if once:
            upkeep.make_round(stop)
        else:
            upkeep.run(settings.poll_interval, stop)
