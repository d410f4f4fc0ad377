"""`mhl detect`."""

from functools import partial

import click

from mhl import model_options


@click.command()
@model_options.model
@model_options.device
def command(**flags: object) -> None:
    """Cluster: run the detector on candidates from Kafka, and store what it finds.

    Start as many as you need, up to one for each partition. They share the work.
    """
    from mhl.stopping import stop_on_signal

    with stop_on_signal() as stop:
        from mhl import cluster_setup
        from mhl.cards import read_card
        from mhl.models.following import Following, stages_of
        from mhl.settings import load
        from store import records
        from stream.cluster.detect import Detector

        settings = load(**flags)
        stages = Following(settings, partial(stages_of, settings))
        model = stages.model
        with (
            cluster_setup.running(settings, stop) as process,
            cluster_setup.database(settings, process) as engine,
        ):
            process.with_database(lambda: records.save_card(engine, model.name, read_card(model)))
            Detector(process, engine, stages, settings.audit_rate).run()
