"""The cluster's processes, put together from the settings."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from ipaddress import ip_address

from sqlalchemy import Engine

from corpus.errors import MhlError
from mhl import terminal
from mhl.settings import Settings
from stream.cluster import metrics
from stream.cluster.connection import Cluster, Login, parse_servers, tls_context
from stream.cluster.process import Process, StoppedError

log = logging.getLogger(__name__)

# Their records, at every level, may hold a whole message.
SILENCED_LIBRARIES = ("aiokafka", "asyncio", "faust", "kafka", "mode")


def cluster_of(settings: Settings) -> Cluster:
    """Settings that would be ignored are refused, since they are meant to protect the connection."""
    security = settings.kafka_security
    files = settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file
    if any(files) and not security.endswith("SSL"):
        raise MhlError(
            f"Certificates are set, but {security} uses none. Set MHL_KAFKA_SECURITY to SSL or SASL_SSL."
        )
    if settings.kafka_key_file and not settings.kafka_cert_file:
        raise MhlError("MHL_KAFKA_KEY_FILE is set without its certificate. Set MHL_KAFKA_CERT_FILE.")
    return Cluster(
        servers=parse_servers(settings.kafka),
        tls=tls_context(*files) if security.endswith("SSL") else None,
        login=_login(settings),
        prefix=settings.kafka_prefix,
        partitions=settings.kafka_partitions,
        replicas=settings.kafka_replicas,
        retention_hours=settings.kafka_retention_hours,
    )


def _login(settings: Settings) -> Login | None:
    security, username, password = settings.kafka_security, settings.kafka_username, settings.kafka_password
    if not security.startswith("SASL"):
        if username or password:
            raise MhlError(
                f"A Kafka login is set, but {security} uses none. Set MHL_KAFKA_SECURITY=SASL_SSL."
            )
        return None
    if not (username and password):
        raise MhlError(f"{security} needs a login. Set MHL_KAFKA_USERNAME and MHL_KAFKA_PASSWORD.")
    return Login(settings.kafka_sasl_mechanism, username, password.get_secret_value())


def start_logging() -> None:
    terminal.log_to(terminal.open_console(stderr=True))
    for name in SILENCED_LIBRARIES:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


@contextmanager
def running(settings: Settings, stop: threading.Event) -> Iterator[Process]:
    """A process with its log, metrics and health check. Being stopped in a wait is a clean end."""
    start_logging()
    process = Process(cluster_of(settings), stop)
    with metrics.serving(settings.metrics_host, settings.metrics_port or 0, process.problems) as url:
        log.info("Metrics are at %s/metrics, and health at %s/health", url, url)
        with suppress(StoppedError):
            yield process
    if stop.is_set():
        log.info("Stopped.")


def database(settings: Settings, process: Process) -> AbstractContextManager[Engine]:
    if not settings.database_url and not all(_is_loopback(server.host) for server in process.cluster.servers):
        raise MhlError(
            "Kafka is on another machine, where processes cannot share the embedded database. "
            "Set MHL_DATABASE_URL to one server for them all."
        )
    return process.database(settings.database_address, settings.home)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
