"""`mhl serve`."""

import click

from corpus.errors import MhlError
from mhl import model_options


@click.command()
@click.option("--host", "workbench_host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", "workbench_port", type=int, help="[default: 8765]")
@click.option("--link", is_flag=True, help="Print a new one-time link to the running workbench, and exit.")
@model_options.model
def command(link: bool, **flags: object) -> None:
    """Serve the workbench: read posts, label them, and see corrected rates."""
    from mhl.settings import load

    settings = load(**flags)
    if link:
        from mhl.workbench.links import read_links

        if not (links := read_links(settings.home) + read_links(settings.for_demo().home)):
            raise MhlError("No workbench is running on loopback. Start `mhl serve`, or see `mhl accounts`.")
        click.echo("\n".join(links))
        return

    from mhl import terminal
    from mhl.stopping import stop_on_signal
    from mhl.workbench.server import serving
    from store.database import open_database

    terminal.log_to(terminal.open_console(stderr=True))
    with (
        stop_on_signal() as stop,
        open_database(settings.database_address, settings.home) as engine,
        serving(settings, engine, any_port="workbench_port" not in settings.model_fields_set),
    ):
        stop.wait()
