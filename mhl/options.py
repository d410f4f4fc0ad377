"""Arguments that several commands share."""

from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar

import click

from corpus.posts import TAIPEI

Command = TypeVar("Command", bound=Callable[..., None])
PERIODS = ("day", "week", "month", "quarter", "year")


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
out = click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)
force = click.option("--force", is_flag=True, help="Replace the file if it exists.")


def _as_day(context: click.Context, parameter: click.Parameter, value: datetime | None) -> date | None:
    return value.date() if value else None


def scope(command: Command) -> Command:
    """Add --board, --since and --until, which choose among the stored posts."""
    for name, meaning in (("--until", "The last day"), ("--since", "The first day")):
        day = click.DateTime(["%Y-%m-%d"])
        text = f"{meaning}, in Taipei: 2026-03-01."
        command = click.option(name, type=day, metavar="DATE", callback=_as_day, help=text)(command)
    return click.option("--board", default="", help="One board, in place of all.")(command)
