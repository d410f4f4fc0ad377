"""`mhl status`."""

import click


@click.command()
def command() -> None:
    """Show each board's progress, the posts set aside, and how to connect from psql, R and pandas."""
    from mhl import status
    from mhl.settings import load

    settings = load()
    status.show(settings)
    if "kafka" in settings.model_fields_set:
        from mhl import cluster_status

        cluster_status.show(settings)
