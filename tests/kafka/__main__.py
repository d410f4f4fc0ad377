"""`python -m tests.kafka` runs a broker for development until Ctrl-C. Its messages go when it stops."""

import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from tests.kafka.broker import Broker, missing_programs


@click.command(help=__doc__)
@click.option("--port", default=9092, show_default=True)
def main(port: int) -> None:
    if missing := missing_programs():
        raise click.ClickException(
            f"Kafka needs {' and '.join(missing)}. Install Java 17+, Maven and OpenSSL."
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            suppress(KeyboardInterrupt),
            tempfile.TemporaryDirectory(prefix="mhl-kafka-") as folder,
            Broker(Path(folder), port=port) as broker,
        ):
            click.echo(f"Kafka is running; Ctrl-C stops it. To use it: export MHL_KAFKA={broker.address}")
            broker.process.wait()
    except RuntimeError as error:
        raise click.ClickException(str(error)) from error


main()
