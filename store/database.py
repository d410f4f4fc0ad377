"""Opening the store, on the embedded server or on the user's own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import Engine, event

from store import schema
from store.connection import make_engine, parse_url
from store.embedded import EmbeddedServer


@contextmanager
def open_database(url: str | None, home: Path) -> Iterator[Engine]:
    """Give an engine for the migrated database at `url`, or without one for the embedded one in `home`.

    The engine reconnects by itself after an outage, and restarts the embedded server if that has died.

    Raises:
        StoreUnavailableError: The server cannot be reached, or refuses the login.
        StoreError: The URL or the database is not one that this version can use.
    """
    with ExitStack() as stack:
        if url:
            engine = make_engine(parse_url(url))
        else:
            server = stack.enter_context(EmbeddedServer(home))
            engine = make_engine(server.url)
            event.listen(engine, "do_connect", lambda *_: server.start())
        stack.callback(engine.dispose)
        schema.migrate(engine)
        yield engine
