"""`mhl restore`."""

from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Destroy what the database holds now.")
def command(file: Path, replace: bool) -> None:
    """Restore a file of `mhl backup` into an empty database. What was forgotten since stays forgotten."""
    from mhl import backups
    from mhl.session import open_store
    from store.records import read_accounts

    with open_store() as (settings, engine):
        forgotten = backups.restore(engine, settings.home, file, replace=replace)
        click.echo(f"Restored. Posts left out because they were forgotten since: {forgotten:,}.")
        if accounts := read_accounts(engine):
            click.echo(f"These can sign in, with the passwords that they had then: {', '.join(accounts)}.")
