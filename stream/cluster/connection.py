"""Where the cluster's Kafka is, how to sign in to it, and what its topics and groups are called."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from corpus.errors import MhlError

SESSION_SECONDS = 10
"""How long a killed process keeps its partitions from the others."""
HEARTBEAT_SECONDS = 1
CONNECT_SECONDS = 4
DEFAULT_PORT = 9092

_SERVER = re.compile(
    r"(?:\[(?P<ipv6>[\da-fA-F:.]+)\]|(?P<host>(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?))(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Server:
    """One of Kafka's bootstrap servers."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Login:
    """SASL credentials."""

    mechanism: str
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Cluster:
    """One Kafka, and the topics in it that share a prefix. The last three fields apply to new topics."""

    servers: tuple[Server, ...]
    tls: ssl.SSLContext | None
    login: Login | None
    prefix: str
    partitions: int
    replicas: int
    retention_hours: float

    @property
    def address(self) -> str:
        return ",".join(map(str, self.servers))

    @property
    def posts(self) -> str:
        return f"{self.prefix}.posts"

    @property
    def candidates(self) -> str:
        return f"{self.prefix}.candidates"

    @property
    def dead(self) -> str:
        return f"{self.prefix}.dead"

    @property
    def groups(self) -> dict[str, str]:
        """For each topic, the consumer group whose offsets say what has been dealt with."""
        return {
            self.posts: f"{self.prefix}.segment",
            self.candidates: f"{self.prefix}.detect",
            self.dead: f"{self.prefix}.replay",
        }

    def client_options(self) -> dict[str, Any]:
        """The options that kafka-python's producer, consumer and admin client share."""
        protocol = "SSL" if self.tls else "PLAINTEXT"
        options = {
            "bootstrap_servers": [str(server) for server in self.servers],
            "client_id": "mhl",
            "security_protocol": f"SASL_{protocol}" if self.login else protocol,
            "ssl_context": self.tls,
            "bootstrap_timeout_ms": CONNECT_SECONDS * 1000,
            "reconnect_backoff_max_ms": 1000,
        }
        if self.login:
            options["sasl_mechanism"] = self.login.mechanism
            options["sasl_plain_username"] = self.login.username
            options["sasl_plain_password"] = self.login.password
        return options


def parse_servers(addresses: str) -> tuple[Server, ...]:
    servers = []
    for address in addresses.split(","):
        match = _SERVER.fullmatch(address.strip())
        if not match or not 0 < (port := int(match["port"] or DEFAULT_PORT)) < 2**16:
            # The value is not repeated, since a URL given by mistake may hold a password.
            raise MhlError("MHL_KAFKA is not HOST:PORT, or several with commas between them. Correct it.")
        servers.append(Server(match["ipv6"] or match["host"], port))
    return tuple(servers)


def tls_context(ca_file: Path | None, cert_file: Path | None, key_file: Path | None) -> ssl.SSLContext:
    """A context that checks the broker's certificate and name."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise MhlError(
            f"Cannot read certificates from {ca_file}: {error}. Correct MHL_KAFKA_CA_FILE."
        ) from error
    if cert_file:
        try:
            # An empty password keeps OpenSSL from asking for one on a terminal that nobody watches.
            context.load_cert_chain(cert_file, key_file, password="")
        except OSError as error:
            raise MhlError(
                f"Cannot use the client certificate {cert_file}: {error}. "
                "Set MHL_KAFKA_CERT_FILE and MHL_KAFKA_KEY_FILE to PEM files without a passphrase."
            ) from error
    return context
