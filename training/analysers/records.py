"""An analyser's examples from tables, refused at the first row that cannot be used."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from corpus.errors import MhlError
from corpus.rows import Cells, folded
from corpus.tables import read_table

Record = TypeVar("Record")


def read_records(
    paths: Sequence[Path], columns: Sequence[str], make: Callable[[Cells], Record]
) -> list[Record]:
    """`make` raises a ValueError that says what is wrong with a row, without quoting it."""
    records = []
    for path in paths:
        for number, row in enumerate(read_table(path, columns), 1):
            try:
                records.append(make(row))
            except ValueError as error:
                raise MhlError(f"{path}, example {number}: {error}. Correct it and run again.") from error
    return records


def cell_of(row: Cells, *names: str) -> Any:
    """The cell of the first of these columns that the row has, or else `None`."""
    cells = {folded(name): cell for name, cell in row.items()}
    return next((cells[folded(name)] for name in names if folded(name) in cells), None)


def text_of(row: Cells, *names: str) -> str:
    cell = cell_of(row, *names)
    if not isinstance(cell, str) or not cell.strip():
        raise ValueError(f"it has no text in a column called {' or '.join(names)}")
    return cell
