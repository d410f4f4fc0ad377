"""`mhl detect`."""

import click

from mhl import model_options


@click.command()
@model_options.model
@model_options.analyse
@model_options.analyser
@model_options.device
def command(**flags: object) -> None:
    """Cluster: run the detector and the analysers on candidates from Kafka, and store what they find.

    Start as many as you need, up to one for each partition. They share the work.
    """
    from mhl.stopping import stop_on_signal

    with stop_on_signal() as stop:
        from mhl import cluster_setup
        from mhl.models.judging import Judging
        from mhl.settings import load
        from stream.cluster.detect import Detector

        settings = load(**flags)
        cluster_setup.start_logging()
        stages = Judging(settings)
        with (
            cluster_setup.running(settings, stop) as process,
            cluster_setup.database(settings, process) as engine,
        ):
            process.with_database(lambda: stages.save_cards(engine))
            Detector(process, engine, stages, settings.audit_rate).run()
