"""`mhl scan`."""

from pathlib import Path

import click

from corpus.errors import MhlError
from mhl import model_options

PROBLEMS_SHOWN = 20


@click.command()
@click.argument(
    "files",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
)
@click.option("--jsonl", is_flag=True, help="Print a line of JSON for each post, in place of a table.")
@click.option("--with-text", is_flag=True, help="Print each post's text too.")
@model_options.model
@model_options.prefilter
@model_options.device
def command(files: tuple[Path, ...], jsonl: bool, with_text: bool, **flags: object) -> None:
    """Run the detector on files, with no database.

    FILES are saved PTT pages (.html) or JSON Lines with `content` and, if you have them, `id` and `title`.
    A dash is standard input.
    """
    from detector.cascade import Cascade
    from detector.scanning import scan
    from detector.screening import Screen
    from mhl import verdicts
    from mhl.inputs import read_posts
    from mhl.models.shelf import load_live
    from mhl.settings import load

    problems = 0

    def report(error: MhlError) -> None:
        nonlocal problems
        problems += 1
        if problems <= PROBLEMS_SHOWN:
            click.echo(f"Error: {error}", err=True)

    settings = load(**flags)
    model = load_live(settings)
    stages = Screen(model, settings.prefilter), Cascade(model, settings.device, settings.threads)
    batches = scan(read_posts(files, report), *stages)
    if jsonl:
        verdicts.print_json_lines(batches, with_text=with_text)
    else:
        verdicts.print_table(batches, model.aspects, with_text=with_text)
    if problems > PROBLEMS_SHOWN:
        raise MhlError(
            f"{problems - PROBLEMS_SHOWN:,} more rows or pages could not be read. The rest were scanned."
        )
    if problems:
        raise click.exceptions.Exit(1)
