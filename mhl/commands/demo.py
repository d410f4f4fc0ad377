"""`mhl demo`."""

import click


@click.command()
def command() -> None:
    """Run the monitor on a small made-up board, with no network and in a database of its own."""
    from mhl import tour
    from mhl.settings import load

    tour.run(load())
