"""`mhl serve`."""

import click

from corpus.errors import MhlError
from mhl import model_options


@click.command()
@click.option("--host", "workbench_host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", "workbench_port", type=int, help="The port, or 0 for a free one.  [default: 8765]")
@click.option("--link", is_flag=True, help="Print a new one-time link to the running workbench, and exit.")
@model_options.model
def command(link: bool, **flags: object) -> None:
    """Serve the workbench: read posts, label them, and see corrected rates."""
    if link:
        from mhl.settings import load
        from mhl.workbench.links import read_links

        settings = load(**flags)
        if not (links := read_links(settings.home) + read_links(settings.for_demo().home)):
            raise MhlError("No workbench is running on loopback. Start `mhl serve`, or see `mhl accounts`.")
        click.echo("\n".join(links))
        return

    from mhl.session import open_store_until_stopped
    from mhl.workbench.server import serving

    with (
        open_store_until_stopped(at_once=False, **flags) as (settings, engine, stop),
        serving(settings, engine, any_port="workbench_port" not in settings.model_fields_set),
    ):
        stop.wait()
