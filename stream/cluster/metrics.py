"""Prometheus metrics and the health check, served over HTTP."""

import collections
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from corpus.errors import MhlError
from corpus.findings import Verdict

POSTS = Counter("mhl_posts", "Posts that a stage has handed on.", ["stage"])
VERDICTS = Counter("mhl_verdicts", "Posts judged, by where they left the cascade.", ["board", "outcome"])
FLAGS = Counter("mhl_flags", "Posts flagged for an aspect.", ["board", "aspect"])
DEAD_LETTERS = Counter("mhl_dead_letters", "Messages sent to the dead letters, by their topic.", ["topic"])
CRAWL_ERRORS = Counter("mhl_crawl_errors", "Steps of the crawl that failed.", ["board"])
BATCH_SECONDS = Histogram("mhl_batch_seconds", "Time that a batch spent in a step.", ["step"])
LAG = Gauge("mhl_lag_messages", "Messages that wait in a topic, for the whole cluster.", ["topic"])


def count_stored(verdicts: list[Verdict]) -> None:
    # Tallied first, since looking up a label costs more than the rest of counting.
    outcomes = collections.Counter((each.post.board, each.stage) for each in verdicts)
    flags = collections.Counter(
        (each.post.board, aspect)
        for each in verdicts
        for aspect, finding in each.findings.items()
        if finding.flag
    )
    for counter, tally in ((VERDICTS, outcomes.items()), (FLAGS, flags.items())):
        for labels, count in tally:
            counter.labels(*labels).inc(count)
    POSTS.labels("detect").inc(len(verdicts))


@contextmanager
def serving(host: str, port: int, problems: Callable[[], list[str]]) -> Iterator[str]:
    """Serve `/metrics` and `/health`, and give the server's URL."""

    class Handler(MetricsHandler):
        def do_GET(self) -> None:  # noqa: N802
            if self.path != "/health":
                super().do_GET()
                return
            found = problems()
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if found else HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write("\n".join(found or ["ok"]).encode() + b"\n")

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            """A client that hangs up is no reason for a traceback."""

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise MhlError(
            f"Cannot serve metrics on {host}, port {port}: {error.strerror}. "
            "Set another MHL_METRICS_HOST or MHL_METRICS_PORT."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}"
        finally:
            server.shutdown()
