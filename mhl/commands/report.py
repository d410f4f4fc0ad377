"""`mhl report`."""

from datetime import date
from pathlib import Path

import click

from mhl import options


@click.command()
@click.option(
    "--out",
    default="report.html",
    type=click.Path(dir_okay=False, path_type=Path),
    show_default=True,
    help="The file to write.",
)
@options.scope
@click.option(
    "--period",
    type=click.Choice(options.PERIODS),
    help="What a row covers.  [default: month, or day for a short span]",
)
@click.option(
    "--language", type=click.Choice(["en", "zh"]), default="en", show_default=True, help="English or Chinese."
)
@options.force
def command(
    out: Path,
    board: str,
    since: date | None,
    until: date | None,
    period: str | None,
    language: str,
    force: bool,
) -> None:
    """Write raw and corrected rates by board and period, with plots and methods, to one HTML file."""
    from mhl import terminal
    from mhl.models.shelf import load_live
    from mhl.outputs import private_file
    from mhl.scopes import checked_scope
    from mhl.session import open_store
    from mhl.workbench.report import make_report
    from store.records import log_export

    with private_file(out, force=force) as draft, open_store() as (settings, engine):
        scope = checked_scope(engine, board, since, until)
        aspects = load_live(settings).manifest.aspects
        log_export(engine, terminal.operator(), f"mhl report to {str(out)!r}")
        draft.write_text(make_report(engine, aspects, scope, period, language), "utf-8")
    click.echo(f"Wrote {out}.")
