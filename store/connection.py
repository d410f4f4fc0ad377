"""Engines and transactions, and the one place where the driver's errors become ours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, CursorResult, Engine, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, StatementError

from corpus.errors import MhlError

Session = psycopg.Connection[tuple[object, ...]]

DRIVER = "postgresql+psycopg"
# Without these, a server that vanishes without closing its connections holds a client for hours.
NETWORK_LIMITS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
SCHEMA_LOCK = 0x6D686C  # "mhl": the advisory lock around changes to the schema and to the researchers' role.

# SQLSTATE classes: a bad value, a broken constraint, a value too large.
BAD_ROW_STATES = ("22", "23", "54")
# A lost connection, a standby, a deadlock, a full disk, a lock's time-out, a shutdown, an I/O error.
OUTAGE_STATES = ("08", "25006", "40", "53", "55P03", "57", "58")


class StoreError(MhlError):
    """The database did not do what was asked."""


class StoreUnavailableError(StoreError):
    """The database cannot be used just now. The same call may work later."""


class BadRowError(StoreError):
    """Something in the data can never be stored."""


def parse_url(address: str) -> URL:
    """Read a `postgresql://` or `postgres://` URL. Errors do not repeat it, since it may hold a password."""
    problem = StoreError(
        "The database URL is not valid. Set MHL_DATABASE_URL to postgresql://USER:PASSWORD@HOST:PORT/NAME, "
        "with any @ in the password written as %40."
    )
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise problem from None
    # An @ in a password pushes the rest of it into parts of the URL that the driver's errors quote.
    spilt = any("@" in part for part in (url.host or "", url.database or "", *url.query))
    if spilt or url.drivername.partition("+")[0] not in ("postgresql", "postgres"):
        raise problem
    return url.set(drivername=DRIVER)


def make_engine(url: URL) -> Engine:
    limits = {name: value for name, value in NETWORK_LIMITS.items() if name not in url.query}
    return create_engine(
        url,
        connect_args={
            **limits,
            "client_encoding": "utf8",
            "fallback_application_name": "mhl",
            # One prepared plan for all values suits neither a growing table nor an optional filter.
            "prepare_threshold": None,
        },
        hide_parameters=True,
        pool_pre_ping=True,
        max_overflow=25,  # Each of the workbench's threads may hold two, beside the monitor's own.
        # Stricter levels, if a server makes one its default, would fail concurrent writers of one count.
        isolation_level="READ COMMITTED",
    )


def connect_directly(url: URL) -> Session:
    """Open one of the driver's own connections, outside any pool."""
    dialect = url.get_dialect()()
    _, parameters = dialect.create_connect_args(url)
    parameters.pop("context", None)
    return psycopg.connect(**{**NETWORK_LIMITS, **parameters, "client_encoding": "utf8"}, autocommit=True)


def first_line(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).strip().partition("\n")[0].rstrip(".")


def _translate(error: BaseException | None) -> StoreError:
    if not isinstance(error, psycopg.Error):
        return BadRowError(f"A value cannot be sent to the database ({type(error).__name__}).")
    state = error.sqlstate or ""
    if state.startswith(BAD_ROW_STATES) or isinstance(error, psycopg.DataError):
        # The server's own words quote the value.
        return BadRowError(f"The database refused a value ({type(error).__name__}).")
    lost = not state and isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
    if lost or state.startswith(OUTAGE_STATES):
        return StoreUnavailableError(
            f"The database is not available: {first_line(error)}. "
            "Check its server and its disk, and MHL_DATABASE_URL if you set it."
        )
    return StoreError(
        f"The database refused: {first_line(error)}. "
        "Check that MHL_DATABASE_URL, if you set it, names a database of mhl's own, and its owner."
    )


@contextmanager
def translated_errors() -> Iterator[None]:
    """Raise a `StoreError` in place of the driver's error, which is dropped because it may quote a post."""
    try:
        yield
    except StatementError as error:
        raise _translate(error.orig) from None
    except psycopg.Error as error:
        raise _translate(error) from None


@contextmanager
def transaction(engine: Engine) -> Iterator[Connection]:
    """Commit on leaving, or roll back and raise a `StoreError`."""
    with translated_errors(), engine.begin() as connection:
        yield connection


def lock_schema(connection: Connection) -> None:
    """Wait for other processes' changes to the schema, and keep them out until the transaction ends."""
    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({SCHEMA_LOCK})")


def lock(connection: Connection, name: str, *, shared: bool = False) -> None:
    """Take a named lock until the transaction ends."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    connection.exec_driver_sql(f"SELECT {function}({SCHEMA_LOCK}, hashtext(%s))", (name,))


def run(connection: Connection, statement: str, **values: object) -> "CursorResult[*tuple[Any, ...]]":
    """Run SQL that has `:name` parameters."""
    return connection.execute(text(statement), values)


def send(
    connection: Connection, statement: str, rows: Sequence[tuple[object, ...]]
) -> Sequence[Sequence[Any]]:
    """Run SQL that takes each column of the rows as one array, however many rows there are."""
    if not rows:
        return []
    columns = tuple(list(column) for column in zip(*rows, strict=True))
    result = connection.exec_driver_sql(statement, columns)
    return result.all() if result.returns_rows else []


def driver_connection(connection: Connection) -> Session:
    """The driver's side of a transaction, for statements that take no parameters and need quoting."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver
