"""What `mhl status` says of the store."""

import json
import shutil
from datetime import timedelta
from urllib.parse import quote, urlencode

from rich.console import Console

from mhl import terminal
from mhl.settings import Settings
from store import health, programs, researchers
from store.database import open_database

MOST_REASONS = 20


def show(settings: Settings) -> None:
    console = terminal.open_console()
    with open_database(settings.database_address, settings.home) as engine:
        _show_boards(console, health.read_boards(engine))
        _show_set_aside(console, health.read_set_aside(engine))
        try:
            login = researchers.share_login(engine, settings.home)
        except researchers.NoRoleError as error:
            console.print(f"\nResearchers cannot connect yet. {error}", soft_wrap=True)
        else:
            when = "" if settings.database_url else ", while `mhl watch` is running"
            console.print(f"\nTo connect, read-only{when}:", style="bold")
            for program, line in _ways_to_connect(login).items():
                console.print(f"  {program + ':':8}{line}", soft_wrap=True)


def _show_boards(console: Console, boards: list[health.BoardHealth]) -> None:
    if not boards:
        console.print("No board has been followed yet. Start with `mhl watch`.")
        return
    rows = [(board.board, f"{board.posts:,}", f"{board.flagged:,}", *_progress(board)) for board in boards]
    names = ["Board", "Posts", "Flagged", "Last success (Taipei)", "Lag"]
    console.print(terminal.make_table(names, rows, numbers={1, 2}))
    for board in boards:
        if board.error:
            console.print(terminal.printable(f"{board.board} failed: {board.error}"), style="yellow")


def _progress(board: health.BoardHealth) -> tuple[str, str]:
    if not (board.succeeded_at or board.error):
        return "not followed", ""
    return (
        terminal.taipei_time(board.succeeded_at) if board.succeeded_at else "never",
        "not caught up yet" if board.lag is None else _duration(board.lag),
    )


def _duration(time: timedelta) -> str:
    seconds = max(0, int(time.total_seconds()))
    for unit, length in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length} {unit}"
    return f"{seconds} s"


def _show_set_aside(console: Console, groups: list[health.SetAsideGroup]) -> None:
    console.print(f"\nPosts set aside: {sum(group.posts for group in groups):,}", style="bold")
    if groups:
        rows = [(g.board, f"{g.posts:,}", g.latest_id, g.reason) for g in groups[:MOST_REASONS]]
        if rest := groups[MOST_REASONS:]:
            rows.append(("", f"{sum(group.posts for group in rest):,}", "", "Other reasons."))
        console.print(terminal.make_table(["Board", "Posts", "Latest", "Reason"], rows, numbers={1}))


def _ways_to_connect(login: dict[str, str]) -> dict[str, str]:
    rest = {name: value for name, value in login.items() if name not in ("user", "dbname")}
    options = urlencode(rest, safe="/", errors="surrogateescape", quote_via=quote)
    address = f"{login['user']}@/{quote(login['dbname'], safe='')}?{options}"
    psql = "psql" if shutil.which("psql") else str(programs.program_path("psql"))
    arguments = ", ".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in login.items()
    )
    return {
        "psql": terminal.shell_line(psql, f"postgresql://{address}"),
        "pandas": f'pandas.read_sql("SELECT * FROM daily_counts", "postgresql+psycopg://{address}")',
        "R": f'DBI::dbConnect(RPostgres::Postgres(), {arguments}, timezone = "Asia/Taipei")',
    }
