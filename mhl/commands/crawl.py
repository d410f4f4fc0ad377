"""`mhl crawl`."""

from datetime import datetime

import click

from mhl import options


@click.command()
@options.boards
@options.since
@click.option("--once", is_flag=True, help="Stop when every board is up to date.")
def command(boards: tuple[str, ...], since: datetime | None, once: bool) -> None:
    """Cluster: follow boards, and publish their posts to Kafka.

    Without BOARDS, follows prozac, Psychiatry and WomenTalk. Each run goes on where the last one stopped.
    It also drops the text of posts that were deleted on PTT.
    Several crawlers share one pace, and stand by for each other's boards.
    """
    from mhl.stopping import stop_on_signal

    with stop_on_signal() as stop:
        from corpus.privacy import load_key
        from crawler.errors import UnfinishedError
        from mhl import background, cluster_setup
        from mhl.settings import DEFAULT_BOARDS, load
        from stream.cluster.crawl import Crawler

        settings = load()
        with (
            cluster_setup.running(settings, stop) as process,
            cluster_setup.database(settings, process) as engine,
            background.keeping_up(settings, engine, once=once, stop=stop),
        ):
            errors = Crawler(
                process,
                engine,
                site_url=settings.ptt_url,
                request_interval=settings.request_interval,
                poll_interval=settings.poll_interval,
                key=load_key(settings.home),
                since=since,
                once=once,
            ).run(boards or DEFAULT_BOARDS)
            if errors and not stop.is_set():
                raise UnfinishedError(errors)
        if once and stop.is_set():
            raise click.Abort
