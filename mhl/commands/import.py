"""`mhl import`."""  # noqa: N999

from pathlib import Path

import click

from mhl import file_options, model_options


@click.command("import")
@file_options.files
@click.option(
    "--archive",
    "is_archive",
    is_flag=True,
    help="The files hold every post of their boards and days, so count them in the rates as if crawled.",
)
@file_options.column
@file_options.encoding
@model_options.model
@model_options.prefilter
@model_options.device
def command(
    files: tuple[Path, ...], is_archive: bool, columns: dict[str, str], encoding: str | None, **flags: object
) -> None:
    """Store posts from files, with their labels if they have any.

    FILES are as for `mhl scan`. Labels are kept for `mhl retrain`. Without --archive the posts are in no
    count, since somebody may have chosen them.
    """
    from corpus.privacy import load_key
    from mhl.cards import read_card
    from mhl.importing import Importer
    from mhl.inputs import Problems, Reader
    from mhl.models.following import stages_of
    from mhl.models.shelf import load_live
    from mhl.session import open_store
    from store.records import save_card
    from training.labels import label_fields

    problems = Problems()
    with open_store(**flags) as (settings, engine):
        model = load_live(settings)
        stages, aspects, key = stages_of(settings, model), model.manifest.aspects, load_key(settings.home)
        save_card(engine, model.name, read_card(model))
        importer = Importer(engine, stages, aspects, key, problems, is_archive, settings.audit_rate)
        reader = Reader(columns, encoding, key, takes_all_as_raw=True)
        importer.take(reader.records(files, problems, label_fields(aspects)))
    totals = importer.totals
    click.echo(
        f"{totals['new']:,} new posts, {totals['known']:,} stored before, {totals['left_out']:,} forgotten "
        f"and left out. {totals['flagged']:,} are flagged, and {totals['labelled']:,} have labels."
    )
    if totals["new"] or totals["known"]:
        click.echo(
            "They count as crawled."
            if is_archive
            else "They are in the view imported_posts, and in no count. If the files hold every post of "
            "their boards and days, import them with --archive to count them."
        )
    problems.finish("imported")
