"""`mhl sql`."""

import click


@click.command(context_settings={"ignore_unknown_options": True})  # A query may begin with a -- comment.
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, in UTF-8, in place of a table.")
@click.option("--demo", is_flag=True, help="Query the database of `mhl demo`.")
def command(query: str, as_csv: bool, demo: bool) -> None:
    """Run one read-only SQL query.

    Start from the views posts, flagged_posts, audit_sample and daily_counts. Times are Taipei's.
    """
    from corpus.errors import MhlError
    from mhl import terminal
    from mhl.settings import load
    from mhl.stopping import stop_on_signal
    from store.database import open_database
    from store.queries import QueryError, run_query
    from store.records import log_export

    settings = load()
    if demo:
        settings = settings.for_demo()
        if not settings.home.exists():
            raise MhlError("There is no demo database yet. Run `mhl demo` first.")
    try:
        with (
            stop_on_signal(at_once=True),
            open_database(settings.database_address, settings.home) as engine,
            run_query(engine, query, time_limit=settings.sql_timeout) as result,
        ):
            if as_csv:
                log_export(engine, terminal.operator(), f"mhl sql --csv: {', '.join(result.names)}")
                terminal.print_csv(result.names, result.rows, result.numbers)
            elif not terminal.print_rows(terminal.open_console(), result.names, result.rows, result.numbers):
                click.echo("No rows.", err=True)
    except QueryError as error:
        raise MhlError(terminal.printable(str(error))) from None
