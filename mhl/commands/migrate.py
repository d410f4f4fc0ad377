"""`mhl migrate`."""

import click


@click.command()
def command() -> None:
    """Cluster: bring the database up to date, and create the topics.

    The cluster's processes do this by themselves. This does no more, and waits for servers that are starting.
    """
    from mhl.stopping import stop_on_signal

    with stop_on_signal(at_once=True) as stop:
        from mhl import cluster_setup
        from mhl.settings import load
        from stream.cluster.process import Process

        settings = load()
        cluster_setup.start_logging()
        process = Process(cluster_setup.cluster_of(settings), stop)
        with cluster_setup.database(settings, process):
            click.echo("The database is up to date.")
        if "kafka" in settings.model_fields_set:
            process.read_backlogs()
            click.echo(f"Kafka has the topics {', '.join(process.cluster.groups)}.")
