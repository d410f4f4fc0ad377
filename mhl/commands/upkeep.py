"""`mhl upkeep`."""

import click


@click.command()
@click.option("--once", is_flag=True, help="Make one round and exit.")
def command(once: bool) -> None:
    """Drop the text of posts that were deleted on PTT, or have passed the retention period.

    `mhl watch` and `mhl crawl` do this by themselves. This is for a store that no longer collects.
    """
    from mhl import background
    from mhl.session import open_store_until_stopped

    with open_store_until_stopped() as (settings, engine, stop):
        upkeep = background.upkeep_of(settings, engine)
        if once:
            upkeep.make_round(stop)
        else:
            upkeep.run(settings.poll_interval, stop)
