"""`mhl import`."""  # noqa: N999

from pathlib import Path

import click

from corpus.errors import MhlError
from mhl import model_options


@click.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@model_options.model
@model_options.prefilter
@model_options.device
def command(files: tuple[Path, ...], **flags: object) -> None:
    """Store posts from files, with their labels if they have any.

    FILES are JSON Lines, as for `mhl train`. A file with labels is kept for `mhl retrain`, apart from every
    count. One without is taken as an archive of its boards, and counted as if it had been crawled.
    """
    from corpus.privacy import load_key
    from mhl import terminal
    from mhl.cards import read_card
    from mhl.importing import Importer
    from mhl.models.following import stages_of
    from mhl.models.shelf import load_live
    from mhl.session import open_store
    from store.connection import StoreError
    from store.records import save_card
    from stream.stages import BrokenStageError

    problems = 0

    def report(error: MhlError) -> None:
        nonlocal problems
        problems += 1
        click.echo(f"Error: {terminal.printable(str(error))}", err=True)

    with open_store(**flags) as (settings, engine):
        model = load_live(settings)
        stages, key = stages_of(settings, model), load_key(settings.home)
        save_card(engine, model.name, read_card(model))
        for path in files:
            importer = Importer(engine, stages, model.manifest.aspects, key, settings.audit_rate, report)
            try:
                are_chosen = importer.take(path)
            except (StoreError, BrokenStageError):
                raise
            except MhlError as error:
                report(error)
                continue
            totals = importer.totals
            click.echo(
                f"{path}: {totals['new']:,} new posts, {totals['known']:,} stored before, "
                f"{totals['left_out']:,} forgotten and left out. "
                + ("It has labels, so they are in no count." if are_chosen else "They count as crawled.")
            )
    if problems:
        raise MhlError(f"{problems:,} rows or files were not imported. Correct them and import again.")
