"""What `mhl demo` does: the real monitor on the made-up board, and then a look at the result."""

import os
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from rich.console import Console
from sqlalchemy import Engine

from mhl import monitor, terminal
from mhl.demo.site import BOARD, SPAN, demo_site
from mhl.settings import Settings
from mhl.stopping import stop_on_signal
from mhl.workbench.server import serving
from store import tables
from store.connection import transaction
from store.database import open_database
from store.queries import run_query

QUERY_SECONDS = 30
FLAGGED = """
    SELECT title, string_agg(aspect, E'\\n' ORDER BY aspect) AS "flagged for",
           string_agg(replace(passage, E'\\n', ' '), E'\\n' ORDER BY aspect) AS evidence
    FROM audit_sample JOIN evidence USING (post_id) WHERE rank = 1
    GROUP BY post_id, posted_at, title ORDER BY posted_at
"""
ANALYSED = """
    SELECT title, valence::numeric(2, 1), arousal::numeric(2, 1),
           (SELECT string_agg(emotion || ': ' || replace(cause, E'\\n', ' '), E'\\n' ORDER BY place)
            FROM causes c WHERE c.post_id = p.post_id) AS "emotion: its cause",
           questions AS "asks about"
    FROM flagged_posts p JOIN analyses USING (post_id) ORDER BY posted_at
"""
QUERY_TO_TRY = "SELECT title, help_seeking, disorder_evidence FROM flagged_posts WHERE disorder"


def run(users_settings: Settings, *, serve: bool) -> None:
    console = terminal.open_console()
    console.print("The demo's posts were written for this project. None is by a real person.", soft_wrap=True)
    users_settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings = users_settings.for_demo()
    with (
        open_database(None, settings.home) as engine,
        FileLock(settings.home / "demo.lock"),  # A second demo would empty the database under this one.
        demo_site() as url,
        stop_on_signal() as stop,
    ):
        _empty(engine)
        settings = settings.model_copy(update={"ptt_url": url, "request_interval": 0.0, "audit_rate": 1.0})
        monitor.run(settings, engine, [BOARD], since=datetime.now(UTC) - SPAN, once=True, stop=stop)
        _show(console, engine, "Flagged posts", FLAGGED)
        _show(console, engine, "What they say (valence and arousal run from 1 to 9)", ANALYSED)
        if serve:
            with serving(settings, engine, any_port=True):
                stop.wait()
        else:
            _suggest(console)


def _show(console: Console, engine: Engine, heading: str, query: str) -> None:
    with run_query(engine, query, time_limit=QUERY_SECONDS) as result:
        if rows := list(result.rows):
            console.print(f"\n{heading}", style="bold")
            terminal.print_rows(console, result.names, rows, result.numbers)


def _suggest(console: Console) -> None:
    console.print("\nA flag describes a post and is no diagnosis. Now try a query of your own:")
    console.print(f"  {_own_command('sql', '--demo', QUERY_TO_TRY)}", style="bold", soft_wrap=True)
    console.print("To read and label these posts in a browser:")
    console.print(f"  {_own_command('demo', '--serve')}", style="bold", soft_wrap=True)
    console.print("To follow the real boards:")
    console.print(f"  {_own_command('watch')}", style="bold", soft_wrap=True)


def _empty(engine: Engine) -> None:
    names = ", ".join(table.fullname for table in tables.metadata.sorted_tables if table is not tables.logins)
    with transaction(engine) as connection:
        connection.exec_driver_sql(f"TRUNCATE {names} RESTART IDENTITY")


def _own_command(*arguments: str) -> str:
    """A line that runs this same mhl on this same home, though `make demo` puts neither in the shell."""
    script = Path(sys.argv[0])
    if script.suffix == ".py":
        program = [sys.executable, "-m", "mhl"]
    elif (found := shutil.which("mhl")) and Path(found) == script:
        program = ["mhl"]
    else:
        program = [sys.argv[0]]
    line = terminal.shell_line(*program, *arguments)
    if (home := os.environ.get("MHL_HOME")) and sys.platform != "win32":
        return f"MHL_HOME={terminal.shell_line(home)} {line}"
    return line
