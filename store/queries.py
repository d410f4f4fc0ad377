"""Running a researcher's SQL, which is not trusted."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import cast

import psycopg
from psycopg.pq import ExecStatus
from psycopg.types.string import TextLoader
from sqlalchemy import Engine

from store import codebook, researchers
from store.connection import Session, StoreError, first_line

ROWS_AT_A_TIME = 50
MAX_ROW_BYTES = 2_000_000  # Three times the longest post.
MAX_MESSAGE_CHARACTERS = 500
NUMBER_TYPES = {
    psycopg.postgres.types[name].oid for name in ("int2", "int4", "int8", "float4", "float8", "numeric")
}
BOOLEAN_TYPE = psycopg.postgres.types["bool"].oid

Row = tuple[str | None, ...]


class QueryError(StoreError):
    """A query failed. The message may quote what the query read: show it to its author, and do not log it."""


@dataclass(frozen=True)
class Result:
    """Rows as they arrive, with each value as PostgreSQL writes it. `numbers` are the numeric columns."""

    names: list[str]
    numbers: set[int]
    rows: Iterator[Row]


class _BooleanLoader(TextLoader):
    def load(self, data: psycopg.abc.Buffer) -> str:
        return "true" if data == b"t" else "false"


@contextmanager
def run_query(
    engine: Engine, query: str, *, time_limit: float, size_limit: int | None = None
) -> Iterator[Result]:
    """Run one statement as the researchers' role, in a read-only transaction that is never committed.

    The rows must be read inside the `with` block, and `time_limit` seconds cover that too.
    A process that serves others gives a `size_limit`, in bytes of result; that also limits each row.

    Raises:
        QueryError: The statement is wrong, not allowed, too slow or too large. Reading rows may raise it too.
    """
    if "\0" in query or query.encode(errors="replace").decode() != query:
        raise QueryError("The query is not valid text. Check the encoding of your terminal or file.")
    overdue = threading.Event()
    with closing(researchers.log_in(engine)) as session:
        # A statement can change the server's limit, but not this one.
        timer = threading.Timer(time_limit, _end_session, (engine, session.info.backend_pid, overdue))
        timer.daemon = True
        timer.start()
        try:
            _begin(session, time_limit)
            names, numbers = _describe(session, query)
            if size_limit:
                query = _with_row_sizes(session, query, len(names))
            with closing(session.cursor().stream(query.encode(), size=ROWS_AT_A_TIME)) as stream:  # type: ignore[type-var]
                rows = cast(Iterator[Row], stream)
                yield Result(names, numbers, _within(rows, size_limit) if size_limit else rows)
        except psycopg.Error as error:
            if overdue.is_set() or "statement timeout" in str(error):
                raise QueryError(
                    f"The query passed its time limit, {time_limit:g} s. Narrow it or raise MHL_SQL_TIMEOUT."
                ) from None
            raise QueryError(_explain(error)) from None
        except UnicodeDecodeError:
            raise QueryError("The query changed the encoding of its result. Leave it at UTF-8.") from None
        finally:
            timer.cancel()


def _begin(session: Session, time_limit: float) -> None:
    session.execute("BEGIN READ ONLY")
    # Being a query, this also fixes the transaction as read-only.
    session.execute(
        "SELECT set_config('statement_timeout', %s, true), set_config('timezone', 'Asia/Taipei', true),"
        " set_config('datestyle', 'ISO', true)",
        [str(math.ceil(time_limit * 1000))],
    )


def _describe(session: Session, query: str) -> tuple[list[str], set[int]]:
    """Find the columns without running the statement. The server refuses to prepare more than one."""
    answer = session.pgconn.prepare(b"", query.encode())
    if answer.status == ExecStatus.COMMAND_OK:
        answer = session.pgconn.describe_prepared(b"")
    if answer.status != ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(answer)
    if not answer.nfields:
        raise QueryError("The store is read-only, and this statement returns no rows. Give a SELECT.")
    types = [answer.ftype(index) for index in range(answer.nfields)]
    for oid in types:
        session.adapters.register_loader(oid, _BooleanLoader if oid == BOOLEAN_TYPE else TextLoader)
    names = [(answer.fname(index) or b"").decode() for index in range(answer.nfields)]
    return names, {index for index, oid in enumerate(types) if oid in NUMBER_TYPES}


def _with_row_sizes(session: Session, query: str, columns: int) -> str:
    """Have the server measure each row and hold back a huge one, which the driver would read whole.

    The query is known to be one whole statement, so it cannot close the brackets around it.
    """
    names = [f"c{index}" for index in range(columns)]
    values = ", ".join(f"CASE WHEN size <= {MAX_ROW_BYTES} THEN {name} END" for name in names)
    measured = (
        f"SELECT size, {values} FROM (SELECT * FROM ({query.rstrip().rstrip(';')}\n) q OFFSET 0)"
        f" AS q ({', '.join(names)}), LATERAL (SELECT octet_length(q::text) OFFSET 0) AS s (size)"
    )
    try:
        _describe(session, measured)
    except psycopg.Error:
        raise QueryError("Only a SELECT can be run here, with nothing after its semicolon.") from None
    return measured


def _within(rows: Iterator[Row], size_limit: int) -> Iterator[Row]:
    total = 0
    for row in rows:
        total += (size := int(row[0] or 0))
        if size > MAX_ROW_BYTES or total > size_limit:
            raise QueryError(
                f"The result is over {size_limit / 1e6:g} MB, or a row is over {MAX_ROW_BYTES / 1e6:g} MB. "
                "Narrow the query, or use `mhl export` or `mhl sql`."
            )
        yield row[1:]


def _end_session(engine: Engine, pid: int, overdue: threading.Event) -> None:
    overdue.set()
    with suppress(StoreError, psycopg.Error), researchers.log_in(engine) as session:
        session.execute("SELECT pg_terminate_backend(%s)", [pid])


def _explain(error: psycopg.Error) -> str:
    if isinstance(error, psycopg.errors.UndefinedTable | psycopg.errors.InsufficientPrivilege):
        advice = f"Researchers can read {', '.join(codebook.VIEWS)}."
    else:
        advice = (error.diag.message_hint or "Correct it and run it again.").partition("\n")[0]
    return f"The query failed: {first_line(error)[:MAX_MESSAGE_CHARACTERS]}. {advice}"
