"""The reader behind every command: `corpus.files`, with what only the crawler knows of PTT's articles."""

import re
import secrets
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import click

from corpus import cells, dates, files
from corpus.columns import Fields
from corpus.errors import MhlError
from corpus.files import Record, Report
from corpus.posts import TAIPEI
from corpus.rows import BadRowError, Cells, FileError
from crawler import saved_text
from crawler.addresses import ARTICLE, time_of

PROBLEMS_SHOWN = 20
PROGRESS_SECONDS = 10


@dataclass(frozen=True)
class Reader(files.Reader):
    """Also reads saved pages, and keeps only the author's own words of an article that is still raw."""

    key: bytes = field(default_factory=secrets.token_bytes, repr=False)
    """For the pseudonym of a page's author. Where none is stored, any will do."""
    takes_all_as_raw: bool = False
    """Drop what looks like a signature or a quotation even where nothing else shows a raw article."""

    def records(
        self, paths: Iterable[Path], report: Report, labels: Collection[str] = ()
    ) -> Iterator[Record]:
        start = shown = time.monotonic()
        for count, record in enumerate(super().records(paths, report, labels), 1):
            yield record
            if (now := time.monotonic()) > shown + PROGRESS_SECONDS:
                shown = now
                click.echo(
                    f"{count:,} posts, {count / (now - start):,.0f} a second: {record.place}", err=True
                )

    def record(self, row: Cells, default_id: str, place: str) -> Record:
        record = super().record(row, default_id, place)
        post, fields = record.post, record.fields
        if not (self.takes_all_as_raw or "messages" in fields or saved_text.has_site_marks(post.content)):
            return record
        header, content = saved_text.read_article(post.content, post.title)
        post = replace(post, content=content, title=post.title or header.get("標題", ""))
        if "時間" in header and not post.posted_at:
            with suppress(BadRowError):  # Authors can edit it.
                post = replace(post, posted_at=dates.moment(header["時間"]))
        if "作者" in header and "author" not in fields:
            fields = replace(fields, cells=fields.cells | {"author": header["作者"]})
        return Record(post, fields, place)

    def posted_at(self, fields: Fields) -> datetime | None:
        """PTT's id of an article holds its time, which stands in for a date that is missing or was edited."""
        try:
            if found := super().posted_at(fields):
                return found
        except BadRowError:
            if not article_of(fields):
                raise
        article = article_of(fields)
        return datetime.fromtimestamp(time_of(article["id"]), TAIPEI) if article else None

    def page(self, file: BinaryIO, place: str) -> Record:
        # The parser is slow to import, and most files are not pages.
        from crawler.article import parse_article
        from crawler.markup import MAX_PAGE_BYTES

        try:
            post = parse_article(file.read(MAX_PAGE_BYTES + 1), key=self.key)
        except MhlError as error:
            raise FileError(str(error)) from error
        return Record(replace(post, author=""), Fields({"id": post.id, "author": post.author}), place)


def article_of(fields: Fields) -> re.Match[str] | None:
    """PTT's own id of the article, and perhaps its board, if the row has its id or URL."""
    names = (cells.text(cell, "id").strip() for cell in fields.filled("id") + fields.filled("url"))
    return next(filter(None, (re.fullmatch(ARTICLE, name) for name in names)), None)


class Problems:
    """Shows the first rows and files that could not be used, as they come, and counts them all."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, error: MhlError) -> None:
        from mhl import terminal  # Slow to import, and seldom needed.

        self.count += 1
        if self.count <= PROBLEMS_SHOWN:
            click.echo(f"Error: {terminal.printable(str(error))}", err=True)

    def finish(self, done: str) -> None:
        """End the command with status 1 if there were any."""
        if self.count > PROBLEMS_SHOWN:
            more = self.count - PROBLEMS_SHOWN
            raise MhlError(f"{more:,} more rows or files could not be used. The rest were {done}.")
        if self.count:
            raise click.exceptions.Exit(1)
