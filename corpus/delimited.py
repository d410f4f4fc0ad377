"""Rows from CSV and TSV, as Excel, R and pandas write them."""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count, islice

from corpus import sources
from corpus.rows import TOP_ROWS, Row, column_names, count_known, find_header, is_blank, named

DELIMITERS = ",\t;|"
FORMULA = re.compile(r"\t|\s*[=+\-@＝＋－＠]")
# A pseudonym such as 1234e56789012345, which Excel would round for good.
LOOKS_LIKE_A_NUMBER = re.compile(r"\d+(?:e\d+)?")
# An export puts an apostrophe before text that a spreadsheet would take for either.
_GUARD = re.compile(rf"'(?:{FORMULA.pattern}|{LOOKS_LIKE_A_NUMBER.pattern}\Z)")

csv.field_size_limit(sources.MAX_ROW_CHARACTERS)


@dataclass(frozen=True)
class Layout:
    """A file's delimiter and header."""

    delimiter: str
    header: list[str]
    header_index: int
    known: int
    """How many of the names looked for are in the header."""
    has_row_names: bool
    """R's write.table gives its index no cell in the header."""

    @property
    def is_padded(self) -> bool:
        """Whether a space follows each delimiter, as people type it."""
        return len(self.header) > 1 and all(name.startswith(" ") for name in self.header[1:])


def find_layout(head: str, names: Collection[str]) -> Layout:
    layouts = []
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(head), delimiter=delimiter)
        top = list(islice(reader, TOP_ROWS)) or [[]]
        at = find_header(top, names)
        below = [row for row in top[at + 1 : at + 4] if row]
        has_row_names = head.startswith('"') and all(
            len(row) == len(top[at]) + 1 and row[0].isdigit() and row[-1] for row in below
        )
        layouts.append(Layout(delimiter, top[at], at, count_known(top[at], names), has_row_names))
    return max(layouts, key=lambda layout: (layout.known, len(layout.header)))


def read_rows(text: sources.Text, names: Collection[str]) -> Iterator[Row]:
    layout = find_layout(text.head, names)
    columns = column_names([""] * layout.has_row_names + layout.header, names)
    records = _Records(text.lines(), layout, len(columns))
    for number, (line, cells, problem) in islice(enumerate(records, 1), layout.header_index + 1, None):
        place = f"row {number}" if line == number else f"row {number} (line {line})"
        if problem:
            yield Row(number, place, problem=problem)
        elif not is_blank(cells) and cells != layout.header:
            yield Row(number, place, named(columns, [c[1:] if _GUARD.match(c) else c for c in cells]))


class _Records:
    """Each record's first line, cells and problem.

    A quotation mark that is never closed swallows the rows below it, so those lines are read once more.
    """

    def __init__(self, lines: Iterator[str], layout: Layout, width: int) -> None:
        self._fresh = zip(count(1), lines)
        self._delimiter, self._is_padded, self._width = layout.delimiter, layout.is_padded, width
        self._again = deque[tuple[int, str]]()
        self._taken: list[tuple[int, str]] = []

    def _lines(self) -> Iterator[str]:
        while line := self._again.popleft() if self._again else next(self._fresh, None):
            self._taken.append(line)
            yield line[1]

    def __iter__(self) -> Iterator[tuple[int, list[str], str]]:
        while True:
            self._taken, is_second_try = [], bool(self._again)
            reader = csv.reader(
                self._lines(), delimiter=self._delimiter, skipinitialspace=self._is_padded, strict=True
            )
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                cells, problem = self._recover(is_second_try)
            else:
                problem = self._misfit(cells, is_second_try)
            yield self._taken[0][0], cells, sources.problem("".join(x for _, x in self._taken)) or problem

    def _recover(self, is_second_try: bool) -> tuple[list[str], str]:
        # Twice is enough: a file of stray marks would otherwise take quadratic time.
        if not is_second_try:
            self._again.extend(self._taken[1:])
            del self._taken[1:]
        cells = self._taken[0][1].removesuffix("\n").split("\t")
        if self._delimiter == "\t" and len(self._taken) == 1 and len(cells) == self._width:
            return cells, ""  # Many programs write TSV with no quoting at all.
        lines = f" in lines {self._taken[0][0]} to {self._taken[-1][0]}" if self._taken[1:] else ""
        return [], f'a quotation mark is out of place{lines}. Inside a quoted cell, write it as "".'

    def _misfit(self, cells: list[str], is_second_try: bool) -> str:
        # Excel may leave out a row's last empty cells, but on a second try a short row is a piece of a cell.
        is_piece = is_second_try and len(cells) < self._width and not is_blank(cells)
        if is_piece or not is_blank(cells[self._width :]):
            return (
                f"it has {len(cells)} cells, and the header has {self._width}. "
                f"Put quotation marks around a cell that holds {self._delimiter!r} or a line end."
            )
        return ""
