"""Tells a broker that is away from one that is there but set up otherwise than we were told.

Kafka's clients report both as a time-out, and only the first is worth waiting for.
"""

import socket
import ssl
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedIOBase

from kafka.errors import (
    IllegalSaslStateError,
    KafkaConnectionError,
    SaslAuthenticationFailedError,
    UnsupportedSaslMechanismError,
)
from kafka.net.sasl import get_sasl_mechanism

from corpus.errors import MhlError
from stream.cluster.connection import CONNECT_SECONDS, Cluster, Server

# Kafka's API key and version for each. Every listener answers the first before a login, with SASL or without.
_HANDSHAKE = (17, 1)
_AUTHENTICATE = (36, 0)
_LARGEST_ANSWER = 4096


def check_connection(cluster: Cluster) -> None:
    """Raise `KafkaConnectionError` if no broker answers, and `MhlError` if one answers but turns us away."""
    for server in cluster.servers:
        with suppress(OSError):
            if problem := _find_problem(cluster, server):
                raise MhlError(f"Kafka at {server} {problem}")
            return
    raise KafkaConnectionError


def _find_problem(cluster: Cluster, server: Server) -> str | None:
    try:
        with _connect(server, cluster.tls) as link:
            return _try_login(cluster, link)
    except ssl.SSLCertVerificationError as error:
        return (
            f"has a certificate that is not trusted ({error.verify_message.rstrip('.')}). "
            "Check MHL_KAFKA_CA_FILE and the name in MHL_KAFKA."
        )
    except TimeoutError:
        raise
    except OSError as error:
        if _is_tls_refusal(error):
            return "refused our TLS handshake. Check MHL_KAFKA_CERT_FILE and MHL_KAFKA_KEY_FILE."
        if _answers(server, None if cluster.tls else ssl.create_default_context()):
            return f"{'does not use' if cluster.tls else 'uses'} TLS. Correct MHL_KAFKA_SECURITY or the port."
        raise


def _try_login(cluster: Cluster, link: BufferedIOBase) -> str | None:
    code = _shake_hands(link, cluster.login.mechanism if cluster.login else "PLAIN")
    if code == IllegalSaslStateError.errno:
        return "takes no login. Correct MHL_KAFKA_SECURITY or the port." if cluster.login else None
    if not cluster.login:
        protocol = "SASL_SSL" if cluster.tls else "SASL_PLAINTEXT"
        return f"wants a login. Set MHL_KAFKA_SECURITY={protocol}, with a user and a password."
    if code == UnsupportedSaslMechanismError.errno:
        return f"does not offer {cluster.login.mechanism}. Correct MHL_KAFKA_SASL_MECHANISM."
    exchange = get_sasl_mechanism(cluster.login.mechanism)(**cluster.client_options())
    while not exchange.is_done():
        code, rest = _ask(link, _AUTHENTICATE, _with_size(exchange.auth_bytes()))
        if code == SaslAuthenticationFailedError.errno:
            return "refused the user or the password. Correct MHL_KAFKA_USERNAME and MHL_KAFKA_PASSWORD."
        if code:
            raise ConnectionError(f"Kafka's error {code}")
        (message_size,) = struct.unpack_from(">h", rest)
        exchange.receive(rest[2 + max(message_size, 0) + 4 :])
    return None


def _answers(server: Server, tls: ssl.SSLContext | None) -> bool:
    try:
        with _connect(server, tls) as link:
            _shake_hands(link, "PLAIN")
    except OSError as error:
        return _is_tls_refusal(error)
    return True


def _is_tls_refusal(error: OSError) -> bool:
    return isinstance(error, ssl.SSLCertVerificationError) or "_ALERT_" in str(error)


@contextmanager
def _connect(server: Server, tls: ssl.SSLContext | None) -> Iterator[BufferedIOBase]:
    with ExitStack() as stack:
        link = stack.enter_context(socket.create_connection((server.host, server.port), CONNECT_SECONDS))
        if tls:
            link = stack.enter_context(tls.wrap_socket(link, server_hostname=server.host))
        yield stack.enter_context(link.makefile("rwb"))


def _shake_hands(link: BufferedIOBase, mechanism: str) -> int:
    return _ask(link, _HANDSHAKE, struct.pack(">h", len(mechanism)) + mechanism.encode())[0]


def _ask(link: BufferedIOBase, api: tuple[int, int], body: bytes) -> tuple[int, bytes]:
    """Send one request. Return the answer's error code, and what follows it."""
    link.write(_with_size(struct.pack(">hhih", *api, 0, 0) + body))
    link.flush()
    size = int.from_bytes(link.read(4))
    if not 8 <= size <= _LARGEST_ANSWER or len(answer := link.read(size)) < size:
        raise ConnectionError("not Kafka's answer")
    return int.from_bytes(answer[4:6]), answer[6:]


def _with_size(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data
