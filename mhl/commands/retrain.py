"""`mhl retrain`."""

import re
from datetime import timedelta

import click

from corpus.errors import MhlError

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _as_interval(context: click.Context, parameter: click.Parameter, value: str | None) -> timedelta | None:
    if value is None:
        return None
    if not (found := re.fullmatch(r"([1-9]\d{0,3})([smhd])", value)):
        raise click.BadParameter("Give a number and s, m, h or d, as in 7d.")
    return timedelta(**{UNITS[found[2]]: int(found[1])})


@click.command()
@click.option("--every", metavar="INTERVAL", callback=_as_interval, help="Go on running, as in 7d or 12h.")
def command(every: timedelta | None) -> None:
    """Refine the live model on the stored labels, and promote the result if it is better.

    With no new labels it does nothing.
    """
    from mhl.models.retraining import retrain
    from mhl.models.schedule import retrain_every
    from mhl.session import open_store
    from mhl.settings import load

    if named := load().model:
        raise MhlError(
            f"The setting `model` names {named}, so no retrained model would be used. "
            "Give that folder to `mhl models promote`, and unset MHL_MODEL."
        )
    if every:
        retrain_every(every, click.echo)
    else:
        with open_store() as (settings, engine):
            click.echo(retrain(settings, engine))
