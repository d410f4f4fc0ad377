"""A row of a user's file, whatever its format, and how a grid of cells gets its column names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from corpus.errors import MhlError

Cells = dict[str, Any]
TOP_ROWS = 30  # A header is looked for among so many.

_R_ESCAPE = re.compile(r"<U\+(000[0-9A-F]{5}|(?:000|0010)?[0-9A-F]{4})>")
_NOT_PLAIN = re.compile("[\r\ud800-\udfff]")


class BadRowError(MhlError):
    """One row cannot be used; the others can."""


class FileError(MhlError):
    """A file cannot be read, or no further. The message is to follow the file's name."""


@dataclass(frozen=True, slots=True)
class Row:
    """Cells by their column's name, or else the problem that kept them from being read."""

    number: int
    place: str
    """Where a user would look for it, such as "row 7"."""
    cells: Cells = field(default_factory=dict)
    problem: str = ""


def plain(text: str) -> str:
    """Undo what tools do to text: other systems' line ends, and R's escapes such as <U+5F88>."""
    if "<U+" not in text and not _NOT_PLAIN.search(text):
        return text
    text = _R_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    # R writes an emoji as two surrogates, and a cut text may end in half of one.
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """A column's name without its case, width, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", plain(name)).casefold()))


def count_known(cells: Sequence[object], names: Collection[str]) -> int:
    return len({folded(cell) for cell in cells if isinstance(cell, str)} & set(map(folded, names)))


def is_blank(cells: Sequence[object]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def find_header(top: Sequence[Sequence[object]], names: Collection[str]) -> int:
    """The index of the first row with the most of these names. A title or notes may stand above it."""
    return max(range(len(top)), key=lambda at: (count_known(top[at], names), not is_blank(top[at])))


def column_names(header: Sequence[object], names: Collection[str]) -> list[str]:
    columns = ["" if cell is None else plain(str(cell)).strip() for cell in header]
    counts = Counter(map(folded, columns))
    if twin := next((name for name in names if folded(name) and counts[folded(name)] > 1), None):
        raise FileError(f"two columns are named {twin}. Rename one of them.")
    return columns


def named(columns: Sequence[str], cells: Sequence[object]) -> Cells:
    """Nameless columns, such as R's index, are left out. An empty or missing cell is `None`."""
    values = [*cells, *[None] * (len(columns) - len(cells))]
    return {
        name: (plain(value) or None) if isinstance(value, str) else value
        for name, value in zip(columns, values, strict=False)
        if name
    }
