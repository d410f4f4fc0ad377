"""`mhl export`."""

from datetime import date
from pathlib import Path

import click

from corpus.errors import MhlError
from mhl import options


@click.command()
@options.out
@options.scope
@click.option("--flagged", "only_flagged", is_flag=True, help="Only flagged posts.")
@click.option("--with-text", is_flag=True, help="Add titles, text and evidence, where they are kept.")
@click.option("--with-times", is_flag=True, help="Add exact times, which nearly identify a post.")
@click.option("--with-ids", is_flag=True, help="Add article ids and URLs, and so times too.")
@options.force
def command(
    out: Path, board: str, since: date | None, until: date | None, force: bool, **wanted: bool
) -> None:
    """Write a row for each post to a .csv, .xlsx, .parquet or .jsonl file, with a codebook beside it."""
    from mhl import formats, terminal
    from mhl.models.shelf import load_live
    from mhl.outputs import private_file
    from mhl.scopes import checked_scope
    from mhl.session import open_store
    from store import exports
    from store.records import log_export

    if (write := formats.WRITERS.get(out.suffix.lower())) is None:
        raise MhlError(f"{out.name} names no format. End it in one of {', '.join(formats.WRITERS)}.")
    codebook = out.with_name(f"{out.name}.codebook.csv")
    with (
        private_file(out, force=force) as draft,
        private_file(codebook, force=force) as codebook_draft,
        open_store() as (settings, engine),
    ):
        request = exports.Request(checked_scope(engine, board, since, until), **wanted)
        aspects = exports.aspects_of(engine, load_live(settings).aspects)
        columns = exports.columns_of(request, aspects)
        log_export(engine, terminal.operator(), f"mhl export to {str(out)!r} {request.describe()}".strip())
        with exports.reading(engine, request, aspects) as batches:
            write(draft, columns, batches)
        formats.write_codebook(codebook_draft, columns)
    click.echo(f"Wrote {out} and {codebook}. The rows are pseudonymous, not anonymous: share them with care.")
