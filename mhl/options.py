"""Arguments of the commands that crawl."""

from datetime import datetime

import click

from corpus.posts import TAIPEI


def _in_taipei(context: click.Context, parameter: click.Parameter, value: datetime | None) -> datetime | None:
    if value is None:
        return None
    moment = value.replace(tzinfo=TAIPEI)
    if moment > datetime.now(TAIPEI):
        raise click.BadParameter(f"{value:%Y-%m-%d %H:%M} is in the future.")
    return moment


boards = click.argument("boards", nargs=-1)
since = click.option(
    "--since",
    type=click.DateTime(["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"]),
    metavar="DATE",
    callback=_in_taipei,
    help="Also fetch older posts, back to this date or time in Taipei: 2026-03-01 or '2026-03-01 18:00'.",
)
