"""`mhl retrain`."""

import logging
import re
from datetime import UTC, datetime, timedelta

import click

from corpus.errors import MhlError

log = logging.getLogger(__name__)

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
RETRY = timedelta(minutes=10)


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
    from mhl.session import open_store
    from mhl.settings import load

    if named := load().model:
        raise MhlError(
            f"The setting `model` names {named}, so no retrained model would be used. "
            "Give that folder to `mhl models promote`, and unset MHL_MODEL."
        )
    if every:
        _repeat(every)
    else:
        with open_store() as (settings, engine):
            click.echo(retrain(settings, engine))


def _repeat(every: timedelta) -> None:
    """Count from the last run on record, so that a restart neither hastens nor puts off the next."""
    from mhl.models.retraining import retrain
    from mhl.session import open_store
    from mhl.stopping import stop_on_signal
    from store.decisions import read_last_retraining

    with stop_on_signal() as stop:
        while not stop.is_set():
            try:
                with open_store() as (settings, engine):
                    last = read_last_retraining(engine)
                    pause = last.decided_at + every - datetime.now(UTC) if last else timedelta()
                    if pause <= timedelta():
                        click.echo(retrain(settings, engine))
                        pause = every
            except MhlError as error:
                log.warning("%s Retraining will try again.", error)
                pause = min(every, RETRY)
            log.info("The next run is in %s.", timedelta(seconds=round(pause.total_seconds())))
            stop.wait(pause.total_seconds())
