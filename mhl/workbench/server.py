"""Running the workbench on a port, in threads of its own."""

import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from ipaddress import ip_address
from typing import Any

import click
from flask import Flask
from sqlalchemy import Engine
from waitress import wasyncore
from waitress.server import create_server

from corpus.errors import MhlError
from mhl.cards import read_card
from mhl.models.following import Following
from mhl.settings import Settings
from mhl.workbench.access import Access
from mhl.workbench.app import MAX_REQUEST_BYTES, make_app
from mhl.workbench.context import Bench
from mhl.workbench.links import OneTimeLink
from store import records

log = logging.getLogger(__name__)

THREADS = 8


class AddressError(MhlError):
    """The workbench cannot listen where it is asked to."""


def _listen(host: str, port: int, any_port: bool) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if any_port and port:
            return _listen(host, 0, any_port)
        raise AddressError(
            f"The workbench cannot listen on {host!r}, port {port}: {error}. "
            "Change MHL_WORKBENCH_HOST or MHL_WORKBENCH_PORT."
        ) from None


@contextmanager
def serving(settings: Settings, engine: Engine, *, any_port: bool) -> Iterator[str]:
    """Serve while the context lasts, and give the URL. With `any_port`, a busy port is passed over."""
    live = Following(settings, lambda model: model)
    model = live()
    records.save_card(engine, model.name, read_card(model))
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.workbench_host, settings.workbench_port, any_port))
        host, port = listener.getsockname()[:2]
        is_loopback = ip_address(host).is_loopback
        if not (is_loopback or settings.workbench_url):
            raise AddressError(
                "Beyond loopback the workbench has to know its own name. "
                "Set MHL_WORKBENCH_URL to the address that people will type."
            )
        own_url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        url = (settings.workbench_url or own_url).rstrip("/")
        link = None
        if not settings.workbench_url:
            link = stack.enter_context(closing(OneTimeLink(settings.home, url)))
        bench = Bench(engine, live, settings.sql_timeout, Access(engine), link)
        stack.enter_context(_running(make_app(bench, url), listener))
        _announce(url, link)
        yield url


def _announce(url: str, link: OneTimeLink | None) -> None:
    if link is None:
        log.info("The workbench is at %s. `mhl accounts add NAME` lets somebody in.", url)
        if not url.startswith(("https://", "http://127.0.0.1:", "http://localhost:")):
            log.warning(
                "That is not HTTPS, so the network can read passwords and posts. Put a proxy in front."
            )
    elif sys.stderr.isatty():
        click.echo(f"Open the workbench with this link, which works once:\n  {link.address}", err=True)
    else:  # Others may read a log.
        log.info("The workbench is at %s. `mhl serve --link` prints a link that signs you in.", url)


@contextmanager
def _running(app: Flask, listener: socket.socket) -> Iterator[None]:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, Any] = {}
    server = create_server(
        app,
        channels,
        sockets=[listener],
        threads=THREADS,
        ident="",
        max_request_body_size=2 * MAX_REQUEST_BYTES,
    )
    stop = threading.Event()

    def loop() -> None:
        # The server's own `run` can be ended only by a signal to the main thread.
        while not stop.is_set():
            wasyncore.loop(timeout=0.2, use_poll=True, map=channels, count=1)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        server.task_dispatcher.shutdown()
        wasyncore.close_all(channels)
