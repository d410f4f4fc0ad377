"""The rows of a table in any format: CSV, TSV, xlsx, Parquet, JSON or JSON Lines, gzipped or not."""

import io
from collections.abc import Collection, Iterator
from pathlib import Path

from corpus import binary_rows, delimited, json_rows, sources
from corpus.errors import MhlError
from corpus.rows import Cells, FileError, Row

DELIMITED_SUFFIXES = (".csv", ".tsv")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*DELIMITED_SUFFIXES, *JSON_SUFFIXES, ".xlsx", ".parquet")


def read_table(path: Path, names: Collection[str] = (), encoding: str | None = None) -> Iterator[Cells]:
    """Yield each row as a dict by the file's own column names, and refuse the file at its first bad row.

    `names` are columns that the file may have, in any case: they tell the header from a title above it.
    An empty cell is `None`. The cells of CSV are strings, and other formats keep their types.
    """
    try:
        with sources.opened(path) as file:
            if not (rows := read_binary(file, names)):
                text = sources.Text(file, encoding)
                rows = json_rows.read_rows(text) if is_json(text, path) else delimited.read_rows(text, names)
            for row in rows:
                if row.problem:
                    raise MhlError(f"{path}, {row.place}: {row.problem}")
                yield row.cells
    except FileError as error:
        raise MhlError(f"{path}: {error}") from error


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_binary(file: io.BufferedReader, names: Collection[str]) -> Iterator[Row] | None:
    """The rows of xlsx or Parquet, which are known by their first bytes."""
    readers = {
        binary_rows.XLSX_MARK: binary_rows.read_xlsx,
        binary_rows.PARQUET_MARK: binary_rows.read_parquet,
    }
    read = readers.get(file.peek()[:4])
    return read(file, names) if read else None


def is_json(text: sources.Text, path: Path) -> bool:
    suffix = suffix_of(path)
    return suffix in JSON_SUFFIXES or (suffix not in DELIMITED_SUFFIXES and json_rows.is_json(text.head))
