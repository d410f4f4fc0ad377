"""Rows from xlsx and Parquet. Their libraries are imported only when such a file is met."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import Any

from corpus.errors import MhlError
from corpus.rows import TOP_ROWS, FileError, Row, column_names, count_known, find_header, is_blank, named

XLSX_MARK, PARQUET_MARK = b"PK\x03\x04", b"PAR1"
MAX_UNPACKED_BYTES = 2 * 10**9
MAX_SHARED_TEXT_BYTES = 500 * 10**6  # Excel keeps all of a workbook's text in one part, which is read whole.
PARQUET_BATCH_ROWS = 256

# How xlsx writes a control character. Nothing else is undone, since openpyxl has dropped the escape's escape.
_CONTROL = re.compile("_x(00[01][0-9A-F])_")


def read_xlsx(file: io.BufferedReader, names: Collection[str]) -> Iterator[Row]:
    """Read every visible sheet that has the most of `names`, which leaves out notes and codebooks."""
    import openpyxl

    with _library_errors(file, "xlsx"):
        _check_size(file)
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            sheets = [_Sheet(sheet, names) for sheet in book.worksheets if sheet.sheet_state == "visible"]
            most = max(sheet.known for sheet in sheets)
            chosen = [sheet for sheet in sheets if sheet.known == most] if most else sheets[:1]
            before = 0
            for sheet in chosen:
                for number, cells in sheet.rows():
                    place = f"row {number} of sheet {sheet.title}" if sheets[1:] else f"row {number}"
                    yield Row(before + number, place, cells)
                before += sheet.length


class _Sheet:
    def __init__(self, sheet: Any, names: Collection[str]) -> None:
        sheet.reset_dimensions()  # Some programs record a wrong size.
        self.title, self.length = sheet.title, 0
        rest = sheet.iter_rows(values_only=True)
        top = list(islice(rest, TOP_ROWS)) or [()]
        at = find_header(top, names)
        self.known = count_known(top[at], names)
        self._header, self._names = top[at], names
        self._below = enumerate(chain(top[at + 1 :], rest), at + 2)

    def rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        columns = column_names(self._header, self._names)
        for self.length, cells in self._below:  # noqa: B020
            if not is_blank(cells) and cells != self._header:
                yield self.length, named(columns, [_unescaped(cell) for cell in cells[: len(columns)]])


def _unescaped(cell: object) -> object:
    return _CONTROL.sub(lambda code: chr(int(code[1], 16)), cell) if isinstance(cell, str) else cell


def _check_size(file: io.BufferedReader) -> None:
    parts = zipfile.ZipFile(file).infolist()
    whole = sum(part.file_size for part in parts if not part.filename.startswith("xl/worksheets/"))
    if whole > MAX_SHARED_TEXT_BYTES or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise FileError(
            f"unpacked, it is over the limit of {MAX_SHARED_TEXT_BYTES // 10**6} MB of text or "
            f"{MAX_UNPACKED_BYTES // 10**9} GB in all. Save it as CSV, which has no limit."
        )


def read_parquet(file: io.BufferedReader, names: Collection[str]) -> Iterator[Row]:
    import arro3.io

    with _library_errors(file, "Parquet"):
        reader = arro3.io.read_parquet(file, batch_size=PARQUET_BATCH_ROWS)
        columns = column_names(reader.schema.names, names)
        rows = chain.from_iterable(
            zip(*(column.to_pylist() for column in batch.columns), strict=True) for batch in reader
        )
        for number, cells in enumerate(rows, 1):
            if not is_blank(cells):
                yield Row(number, f"row {number}", named(columns, cells))


@contextmanager
def _library_errors(file: io.BufferedReader, kind: str) -> Iterator[None]:
    if not file.seekable():
        raise FileError(f"{kind} cannot be read from a pipe. Name the file itself.")
    try:
        yield
    except BaseException as error:
        # Neither library has a root for its errors, and a panic in Rust is not even an `Exception`.
        cause = type(error).__name__
        if isinstance(error, MhlError) or not (isinstance(error, Exception) or cause == "PanicException"):
            raise
        raise FileError(f"it is damaged, or is not {kind} ({cause}). Save it again.") from error
