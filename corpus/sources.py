"""Opening a file, a gzipped file or standard input, once, as bytes or as text."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from corpus.rows import FileError

STANDARD_INPUT = Path("-")
HEAD_BYTES = 2**16
MAX_ROW_CHARACTERS = 8_000_000
GZIP_MARK = b"\x1f\x8b"

TOO_LONG = f"it is over the limit of {MAX_ROW_CHARACTERS:,} characters. Put one post in a row."
NAME_THE_ENCODING = "If it is in Big5, as Excel and R save text in Taiwan, add `--encoding cp950`."
UNDECODED = re.compile("[\udc80-\udcff]")


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """Give the bytes, of which `peek` shows the first `HEAD_BYTES`, even from a pipe."""
    if path == STANDARD_INPUT and sys.stdin.closed:
        raise FileError("standard input has been read already. Give the dash only once.")
    try:
        with _buffered(sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb")) as file:
            yield _buffered(gzip.open(file)) if file.peek().startswith(GZIP_MARK) else file  # noqa: SIM115
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileError(f"it is damaged ({error}). Compress it again with gzip.") from error
    except UnicodeError as error:
        raise FileError("it is not in the encoding given. Correct `--encoding`.") from error
    except OSError as error:
        raise FileError(f"{error.strerror}. Check the path and its permissions.") from error


def _buffered(file: Any) -> io.BufferedReader:
    return io.BufferedReader(file, HEAD_BYTES)


class Text:
    """A file's text, with every line end as a line feed. `encoding` is for a file that is not in UTF-8.

    A file in another encoding is refused whole, since some of its rows might pass for text. A stray bad byte
    is kept as a surrogate, so that `problem` can blame its row alone.
    """

    def __init__(self, file: io.BufferedReader, encoding: str | None) -> None:
        head = file.peek()
        as_utf8 = _decoded(head, "utf-8-sig")
        if not encoding or (not as_utf8.isascii() and not _is_garbled(as_utf8)):
            encoding = "utf-8-sig"
        self.head = _decoded(head, encoding)
        if self.head.count("\0") > len(self.head) // 100:
            raise FileError(
                "it is not text, xlsx or Parquet. Save it as one of those or, if it is Excel's Unicode text, "
                "add `--encoding utf-16`."
            )
        if _is_garbled(self.head):
            raise FileError(f"it is not in {encoding.removesuffix('-sig').upper()}. {NAME_THE_ENCODING}")
        self.file = io.TextIOWrapper(file, encoding, "surrogateescape")

    def lines(self) -> Iterator[str]:
        """An endless line is cut at the limit, and takes no more memory than that."""
        while line := self.file.readline(MAX_ROW_CHARACTERS):
            yield line
            while line and not line.endswith("\n"):
                line = self.file.readline(MAX_ROW_CHARACTERS)


def problem(row: str) -> str:
    """What is wrong with a row's text, if anything."""
    if len(row) >= MAX_ROW_CHARACTERS:
        return TOO_LONG
    if UNDECODED.search(row):
        return f"it has bytes that are not in the file's encoding. {NAME_THE_ENCODING}"
    return ""


def _decoded(head: bytes, encoding: str) -> str:
    text = codecs.getincrementaldecoder(encoding)("surrogateescape").decode(head)
    return re.sub("\r\n?", "\n", text)


def _is_garbled(head: str) -> bool:
    lines = [line for line in head.split("\n") if not line.isascii()]
    return 2 * sum(bool(UNDECODED.search(line)) for line in lines) > len(lines)
