"""`mhl segment`."""

import logging
import os
import sys
import threading
from functools import partial
from typing import NoReturn

import click

from corpus.errors import MhlError
from mhl import model_options

log = logging.getLogger(__name__)

RESTART_SECONDS = 1


@click.command()
@model_options.model
@model_options.prefilter
def command(**flags: object) -> None:
    """Cluster: segment and prefilter posts from Kafka, with Faust.

    Start as many as you need, up to one for each partition. They share the work.
    """
    from mhl.stopping import stop_on_signal

    with stop_on_signal() as stop:
        from mhl import cluster_setup
        from mhl.models.following import Following, screening_of
        from mhl.settings import load
        from stream.cluster import segment

        settings = load(**flags)
        screening = Following(settings, partial(screening_of, settings))
        with cluster_setup.running(settings, stop) as process:
            segment.run(process, screening, partial(_leave, stop))


def _leave(stop: threading.Event, fault: BaseException | None) -> NoReturn:
    """End the process, or start it afresh under the same id, without waiting for Faust's threads."""
    if isinstance(fault, MhlError):
        click.ClickException(str(fault)).show()
        os._exit(1)
    if isinstance(fault, KeyboardInterrupt):
        os._exit(130)
    if not stop.is_set():
        log.warning("Faust cannot go on (%s). Starting again from the last commit.", type(fault).__name__)
        if not stop.wait(RESTART_SECONDS):
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    log.info("Stopped.")
    os._exit(0)
