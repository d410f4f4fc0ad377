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
@model_options.analyse
@model_options.analyser
@model_options.device
def command(
    files: tuple[Path, ...], is_archive: bool, columns: dict[str, str], encoding: str | None, **flags: object
) -> None:
    """Store posts from files, with their labels if they have any.

    FILES are as for `mhl scan`. Labels are kept for `mhl retrain`. Without --archive the posts are in no
    count, since somebody may have chosen them.
    """
    from corpus.privacy import load_key
    from mhl.importing import Importer
    from mhl.inputs import Problems, Reader
    from mhl.models.judging import Judging
    from mhl.session import open_store
    from training.labels import label_fields

    problems = Problems()
    with open_store(**flags) as (settings, engine):
        judging = Judging(settings)
        judging.save_cards(engine)
        stages, aspects, key = judging(), judging.model.manifest.aspects, load_key(settings.home)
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
