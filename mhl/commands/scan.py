"""`mhl scan`."""

from pathlib import Path

import click

from mhl import file_options, model_options


@click.command()
@file_options.files
@click.option("--jsonl", is_flag=True, help="Print a line of JSON for each post, in place of a table.")
@click.option("--with-text", is_flag=True, help="Print each post's text too.")
@click.option(
    "--analyse", metavar="NAME,...", help="Also run these on every post: affect, causes, questions, rubric."
)
@model_options.analyser
@file_options.column
@file_options.encoding
@model_options.model
@model_options.prefilter
@model_options.device
def command(
    files: tuple[Path, ...],
    jsonl: bool,
    with_text: bool,
    analyse: str | None,
    columns: dict[str, str],
    encoding: str | None,
    **flags: object,
) -> None:
    """Run the detector on files, with no database.

    FILES are CSV, TSV, xlsx, Parquet, JSON or JSON Lines with a column `content` or 內文, plain text,
    saved PTT pages, or folders of them. A dash is standard input.
    """
    if flags["analysers"] and not analyse:
        raise click.UsageError("--analyser has no effect without --analyse.")

    from mhl import verdicts
    from mhl.api import Scanner
    from mhl.inputs import Problems, Reader
    from mhl.settings import load

    problems, scanner = Problems(), Scanner(load(analyse=analyse or "none", **flags))
    batches = scanner.judge(Reader(columns, encoding).posts(files, problems))
    if jsonl:
        verdicts.print_json_lines(batches, scanner.analysers, with_text=with_text)
    else:
        verdicts.print_table(batches, scanner.aspects, scanner.analysers, with_text=with_text)
    problems.finish("scanned")
