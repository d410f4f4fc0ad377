"""Posts and labels from JSON Lines files."""

import gzip
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from corpus.errors import MhlError
from corpus.posts import MAX_POST_CHARACTERS, TAIPEI, Post

STANDARD_INPUT = Path("-")
MAX_LINE_BYTES = 8_000_000

Row = dict[str, Any]


class BadRowError(MhlError):
    """One row cannot be used; the others can."""


@dataclass(frozen=True, slots=True)
class _PostColumns:
    content: str
    id: str | int | None = None
    title: str | None = None
    board: str | None = None
    posted_at: datetime | None = None


def read_rows(path: Path, report: Callable[[BadRowError], None]) -> Iterator[tuple[Post, Row]]:
    """Yield each line's post with its row. A bad line is reported and costs no other."""
    for number, line in enumerate(_lines(path), start=1):
        try:
            if text := line.decode("utf-8-sig").strip():
                row = msgspec.json.decode(text, type=Row)
                yield _post(row, default_id=f"{path.name}:{number}"), row
        except UnicodeDecodeError:
            report(BadRowError(f"{path}, line {number}: not UTF-8. Save the file as UTF-8."))
        except (msgspec.DecodeError, RecursionError, BadRowError) as error:
            expected = 'Each line is to be like {"id": "1", "content": "…"}.'
            report(BadRowError(f"{path}, line {number}: {error}. {expected}"))


def _lines(path: Path) -> Iterator[bytes]:
    opener = gzip.open if path.suffix == ".gz" else open
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else opener(path, "rb") as file:
        try:
            while line := file.readline(MAX_LINE_BYTES):
                if len(line) == MAX_LINE_BYTES:
                    raise MhlError(
                        f"{path} has a line of over {MAX_LINE_BYTES:,} bytes. Put one post on a line."
                    )
                yield line
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise MhlError(f"{path} is damaged: {error}. Compress it again with gzip.") from error


def _post(row: Row, default_id: str) -> Post:
    columns = msgspec.convert(row, _PostColumns)
    title, posted_at = columns.title or "", columns.posted_at
    if len(title) + len(columns.content) > MAX_POST_CHARACTERS:
        raise BadRowError(f"the post is over the limit of {MAX_POST_CHARACTERS:,} characters")
    if posted_at and not posted_at.tzinfo:
        posted_at = posted_at.replace(tzinfo=TAIPEI)
    return Post(
        id=default_id if columns.id is None else str(columns.id),
        content=columns.content,
        title=title,
        board=columns.board or "",
        posted_at=posted_at,
    )
