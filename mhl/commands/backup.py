"""`mhl backup`."""

from pathlib import Path

import click

from mhl import options


@click.command()
@options.out
@options.force
def command(out: Path, force: bool) -> None:
    """Write the store, the promoted models and the pseudonym key to one private file.

    The monitor may go on running.
    """
    from mhl import backups, terminal
    from mhl.outputs import private_file
    from mhl.session import open_store
    from store.records import log_export

    with private_file(out, force=force) as draft, open_store() as (settings, engine):
        log_export(engine, terminal.operator(), f"mhl backup to {str(out)!r}")
        has_key = backups.back_up(engine, settings.home, draft)
    key = "the pseudonym key" if has_key else f"no pseudonym key, since {settings.home} has none"
    click.echo(f"Wrote {out}. It is not encrypted, and holds posts' text, their ids and {key}.")
