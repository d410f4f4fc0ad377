"""Showing text that others wrote, so that it stays text in a terminal and in a spreadsheet."""

import csv
import io
import itertools
import logging
import re
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import TextIO

import psutil
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from corpus.delimited import FORMULA
from corpus.posts import TAIPEI

Row = Sequence[str | None]

# Control characters other than tab and line feed, and those that reorder the text around them.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
ROWS_IN_A_TABLE = 500
NARROWEST_COLUMN = 24
UNWRAPPED = 1_000_000


def printable(text: str) -> str:
    """Spell out each character that a terminal would obey."""
    return CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def taipei_time(moment: datetime) -> str:
    return f"{moment.astimezone(TAIPEI):%Y-%m-%d %H:%M:%S}"


def operator() -> str:
    """Who is running this command, for the log of exports."""
    return psutil.Process().username()


def shell_line(*words: str) -> str:
    """A command that can be pasted into this system's shell."""
    if sys.platform == "win32":
        return subprocess.list2cmdline(words).replace("&", '"&"')
    return shlex.join(words)


def open_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup, and leaves lines whole when it writes to a file or a pipe."""
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    width = None if stream.isatty() else UNWRAPPED
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def make_table(names: Sequence[str], rows: Iterable[Row], numbers: Collection[int] = ()) -> Table:
    """A table that folds long values and cuts none. `numbers` are the columns to align right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(names):
        table.add_column(_cell(name), justify="right" if index in numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    return table


def _cell(value: str | None) -> Text:
    return Text(printable(value or ""))


def print_rows(console: Console, names: Sequence[str], rows: Iterable[Row], numbers: Collection[int]) -> int:
    """Print rows as they come: as tables or, where those would be too wide, a record at a time."""
    remaining = iter(rows)
    count = 0
    while (page := list(itertools.islice(remaining, ROWS_IN_A_TABLE))) or not count:
        if _fits(console, names, page):
            console.print(make_table(names, page, numbers))
        else:
            for number, row in enumerate(page, count + 1):
                console.print(make_table([f"Row {number}", ""], zip(names, row, strict=True)), "")
        if not page:
            break
        count += len(page)
    return count


def _fits(console: Console, names: Sequence[str], rows: Sequence[Row]) -> bool:
    widths = (max(cell_len(value or "") for value in column) for column in zip(names, *rows, strict=True))
    return not rows or sum(min(width, NARROWEST_COLUMN) + 3 for width in widths) - 3 <= console.width


def spreadsheet_text(value: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    value = printable(value)
    return f"'{value}" if FORMULA.match(value) else value


def print_csv(names: Sequence[str], rows: Iterable[Row], numbers: Collection[int]) -> None:
    """Write UTF-8 CSV, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    write_csv(sys.stdout, names, rows, numbers)


def write_csv(file: TextIO, names: Sequence[str], rows: Iterable[Row], numbers: Collection[int]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    # The first row is awaited before the header, so that a query which fails at once prints nothing.
    remaining = iter(rows)
    first = list(itertools.islice(remaining, 1))
    writer.writerow(map(spreadsheet_text, names))
    for row in itertools.chain(first, remaining):
        writer.writerow(
            value if value is None or index in numbers else spreadsheet_text(value)
            for index, value in enumerate(row)
        )


class _ConsoleHandler(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        # The message alone: a traceback would show errors' own words, which may quote a post.
        line = f"{taipei_time(datetime.fromtimestamp(record.created, TAIPEI))} {record.getMessage()}"
        style = "yellow" if record.levelno >= logging.WARNING else ""
        self._console.print(_cell(line), style=style, soft_wrap=True)


def log_to(console: Console) -> None:
    """Show our own news, and libraries' warnings, on a console: above its live display, if it has one."""
    logging.basicConfig(handlers=[_ConsoleHandler(console)], level=logging.WARNING, force=True)
    for package in ("crawler", "detector", "mhl", "store", "stream"):
        logging.getLogger(package).setLevel(logging.INFO)
