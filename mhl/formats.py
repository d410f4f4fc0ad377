"""Writing rows as CSV, xlsx, Parquet or JSON Lines, a batch at a time."""

import csv
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import xlsxwriter
from arro3.core import Array, DataType, Field, RecordBatch, RecordBatchReader, Schema
from arro3.io import write_parquet

from corpus.delimited import LOOKS_LIKE_A_NUMBER
from mhl import terminal
from store.exports import Batch, Column, Kind

log = logging.getLogger(__name__)

SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
CELL_UNITS = 32_767  # Excel's limit, in UTF-16.
CUT_MARK = " […]"
ROW_GROUP = 10_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _csv_text(text: str) -> str:
    return f"'{text}" if LOOKS_LIKE_A_NUMBER.fullmatch(text) else terminal.spreadsheet_text(text)


def write_csv(path: Path, columns: Sequence[Column], batches: Iterable[Batch]) -> None:
    """With the byte-order mark by which Excel knows UTF-8."""
    by_kind: dict[Kind, Callable[[Any], str]] = {
        "text": _csv_text,
        "boolean": lambda value: "TRUE" if value else "FALSE",
        "time": terminal.taipei_time,
    }
    formats = [by_kind.get(column.kind, str) for column in columns]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in columns)
        for row in itertools.chain.from_iterable(batches):
            writer.writerow([v if v is None else form(v) for form, v in zip(formats, row, strict=True)])


def write_codebook(path: Path, columns: Sequence[Column]) -> None:
    header = [Column(name, "text", "", "") for name in ("column", "type", "meaning")]
    write_csv(path, header, [[(column.name, column.kind, column.meaning) for column in columns]])


def write_jsonl(path: Path, columns: Sequence[Column], batches: Iterable[Batch]) -> None:
    names, encoder = [column.name for column in columns], msgspec.json.Encoder()
    with path.open("wb") as file:
        for batch in batches:
            file.write(encoder.encode_lines([dict(zip(names, row, strict=True)) for row in batch]))


def write_xlsx(path: Path, columns: Sequence[Column], batches: Iterable[Batch]) -> None:
    """Rows past one sheet's limit go on in the next."""
    options = {
        "constant_memory": True,
        "tmpdir": str(path.parent),
        "remove_timezone": True,
        "use_zip64": True,
    }
    cut = 0
    with xlsxwriter.Workbook(str(path), options) as book:
        patterns = {"date": "yyyy-mm-dd", "time": "yyyy-mm-dd hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
        sheet = _add_sheet(book, columns)
        for number, row in enumerate(itertools.chain.from_iterable(batches)):
            if number and number % SHEET_ROWS == 0:
                sheet = _add_sheet(book, columns)
            line = number % SHEET_ROWS + 1
            for index, value in enumerate(row):
                if isinstance(value, str):
                    text, was_cut = _cell_text(value)
                    cut += was_cut
                    sheet.write_string(line, index, text)
                elif value is not None:
                    sheet.write(line, index, value, styles.get(columns[index].kind))
    if cut:
        log.warning(
            "%d texts are too long for a cell of Excel's, and end in%s. Other formats hold them whole.",
            cut,
            CUT_MARK,
        )


def _cell_text(text: str) -> tuple[str, bool]:
    # XlsxWriter takes a string between these tags for markup of its own, and would not escape it.
    if text.startswith("<r>") and text.endswith("</r>"):
        text += " "
    if len(units := text.encode("utf-16-le")) <= 2 * CELL_UNITS:
        return text, False
    return units[: 2 * (CELL_UNITS - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK, True


def _add_sheet(book: Any, columns: Sequence[Column]) -> Any:
    sheet = book.add_worksheet()
    sheet.set_column(0, len(columns) - 1, 19)
    sheet.freeze_panes(1, 0)
    sheet.write_row(0, 0, [column.name for column in columns])
    return sheet


ARROW_TYPES: dict[Kind, DataType] = {
    "text": DataType.string(),
    "integer": DataType.int64(),
    "number": DataType.float64(),
    "boolean": DataType.bool(),
    "date": DataType.date32(),
    "time": DataType.timestamp("us", tz="Asia/Taipei"),
}


def _arrow_array(kind: Kind, values: Sequence[Any]) -> Array:
    if kind == "date":
        days = [value and (value - date(1970, 1, 1)).days for value in values]
        return Array(days, DataType.int32()).cast(ARROW_TYPES[kind])
    if kind == "time":
        ticks = [value and (value - EPOCH) // timedelta(microseconds=1) for value in values]
        return Array(ticks, DataType.int64()).cast(ARROW_TYPES[kind])
    return Array(list(values), ARROW_TYPES[kind])


def write_parquet_file(path: Path, columns: Sequence[Column], batches: Iterable[Batch]) -> None:
    schema = Schema([Field(column.name, ARROW_TYPES[column.kind], nullable=True) for column in columns])
    failures: list[BaseException] = []

    def records() -> Iterator[RecordBatch]:
        try:
            for batch in batches:
                by_column = zip(columns, zip(*batch, strict=True), strict=True)
                yield RecordBatch.from_arrays([_arrow_array(c.kind, v) for c, v in by_column], schema=schema)
        except BaseException as error:  # The writer would turn it, even Ctrl-C, into an error of its own.
            failures.append(error)

    with path.open("wb") as file:
        reader = RecordBatchReader.from_batches(schema, records())
        write_parquet(reader, file, compression="snappy", max_row_group_size=ROW_GROUP)
    if failures:
        raise failures[0]


WRITERS = {".csv": write_csv, ".xlsx": write_xlsx, ".parquet": write_parquet_file, ".jsonl": write_jsonl}
