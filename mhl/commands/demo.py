"""`mhl demo`."""

import click


@click.command()
@click.option("--serve", is_flag=True, help="Then open the workbench on its posts, until Ctrl-C.")
def command(serve: bool) -> None:
    """Run the monitor on a small made-up board, with no network and in a database of its own."""
    from mhl import tour
    from mhl.settings import load

    tour.run(load(), serve=serve)
