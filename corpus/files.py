"""The posts in users' files and folders, whatever their form."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from corpus import cells, dates, delimited, json_rows, sources, tables
from corpus.columns import USUAL_NAMES, Fields
from corpus.errors import MhlError
from corpus.posts import MAX_POST_CHARACTERS, Post
from corpus.rows import BadRowError, Cells, FileError, Row, folded

log = logging.getLogger(__name__)

Report = Callable[[MhlError], None]
PAGE_SUFFIXES = (".html", ".htm")
SUFFIXES = (*tables.SUFFIXES, *PAGE_SUFFIXES, ".txt")
TOO_LONG = f"the post is over the limit of {MAX_POST_CHARACTERS:,} characters. Shorten it, or leave it out."


@dataclass(frozen=True, slots=True)
class Record:
    """A post, with the row that it came from. The post has no author: that is a field, and not yet safe."""

    post: Post
    fields: Fields
    place: str
    """The file and row, for a message."""


@dataclass(frozen=True)
class Reader:
    """Reads tables and plain text. `mhl.inputs` adds what takes the crawler: pages, and raw articles."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's own column for a field, as `--column` gives it."""
    encoding: str | None = None

    def posts(self, paths: Iterable[Path], report: Report) -> Iterator[Post]:
        return (record.post for record in self.records(paths, report))

    def records(
        self, paths: Iterable[Path], report: Report, labels: Collection[str] = ()
    ) -> Iterator[Record]:
        """Yield every post that can be read, and report each row or file that cannot.

        `labels` are the fields that the caller will look up besides a post's own.
        """
        if unknown := self.columns.keys() - {*USUAL_NAMES, *labels}:
            known = ", ".join([*USUAL_NAMES, *labels])
            raise MhlError(f"--column names {min(unknown)}, which is no field here. Choose from {known}.")
        names = [*filter(None, self.columns.values()), *labels]
        names += [name for part, usual in USUAL_NAMES.items() if part not in self.columns for name in usual]
        for path in _files(paths, report):
            try:
                yield from self._read(path, names, report)
            except FileError as error:
                report(MhlError(f"{path}: {error}"))

    def record(self, row: Cells, default_id: str, place: str) -> Record:
        """Make a post of one row, or raise `BadRowError`."""
        fields = Fields({folded(name): cell for name, cell in row.items()}, self.columns)
        title, content = (cells.text(fields[part], part) for part in ("title", "content"))
        if "content" not in fields:
            raise BadRowError("it has no content. Name the field with the text: `--column content=NAME`.")
        if not (title or content or fields["content"] == ""):
            raise BadRowError("its content is empty. Give it the post's text, or leave it out.")
        if len(title) + len(content) > MAX_POST_CHARACTERS:
            raise BadRowError(TOO_LONG)
        post_id, board = (cells.text(fields[part], part).strip() for part in ("id", "board"))
        if post_id.endswith(".0") and post_id[:-2].isdigit():  # pandas, where another row has no id.
            post_id = post_id[:-2]
        post = Post(post_id or default_id, content, title, board, posted_at=self.posted_at(fields))
        return Record(post, fields, place)

    def posted_at(self, fields: Fields) -> datetime | None:
        filled = fields.filled("posted_at")
        clocks = [cell for cell in filled if dates.is_clock(cell)] if filled[1:] else []
        if not (days := [cell for cell in filled if cell not in clocks] or clocks):
            return None
        found = dates.moment(days[0])
        return dates.moment(f"{found:%Y-%m-%d} {clocks[0]}") if clocks else found

    def page(self, file: BinaryIO, place: str) -> Record:
        raise FileError("saved pages are read by mhl's commands alone.")

    def _read(self, path: Path, names: Collection[str], report: Report) -> Iterator[Record]:
        with sources.opened(path) as file:
            suffix = tables.suffix_of(path)
            is_html = file.peek()[:100].lstrip().lower().startswith((b"<!doctype html", b"<html"))
            if suffix in PAGE_SUFFIXES or (is_html and suffix not in SUFFIXES):
                yield self.page(file, str(path))
            elif rows := tables.read_binary(file, names):
                yield from self._from_rows(path, rows, report, has_header=True)
            elif tables.is_json(text := sources.Text(file, self.encoding), path):
                yield from self._from_rows(path, json_rows.read_rows(text), report, has_header=False)
            elif self._is_table(text.head, suffix, names):
                yield from self._from_rows(path, delimited.read_rows(text, names), report, has_header=True)
            else:
                yield self._from_text(path, text)

    def _is_table(self, head: str, suffix: str, names: Collection[str]) -> bool:
        """Excel saves tab-separated tables as .txt, and standard input has no name at all."""
        if suffix in tables.DELIMITED_SUFFIXES or not head or ("content" in self.columns and not suffix):
            return True
        layout = delimited.find_layout(head, names)
        has_tabs = layout.delimiter == "\t" and "\t" in head.partition("\n")[0].strip()
        return layout.known > (layout.header_index > 0) or has_tabs

    def _from_text(self, path: Path, text: sources.Text) -> Record:
        content = text.file.read(MAX_POST_CHARACTERS + 1)
        if len(content) <= MAX_POST_CHARACTERS:
            content = content.rstrip()
        try:
            if problem := sources.problem(content):
                raise BadRowError(problem)
            return self.record(
                {self.columns.get("content", "content"): content or None}, str(path), str(path)
            )
        except BadRowError as error:
            raise FileError(f"{error} A file of plain text is read as one post.") from error

    def _from_rows(
        self, path: Path, rows: Iterable[Row], report: Report, *, has_header: bool
    ) -> Iterator[Record]:
        is_checked, failed_fetches = False, []
        for row in rows:
            place = f"{path}, {row.place}"
            if row.cells.keys() == {"error"}:
                failed_fetches.append(row.place)
                continue
            if not (is_checked or row.problem):
                self._check_columns(row.cells, has_header)
                is_checked = True
            try:
                if row.problem:
                    raise BadRowError(row.problem)
                yield self.record(row.cells, f"{path}:{row.number}", place)
            except BadRowError as error:
                report(BadRowError(f"{place}: {error}"))
        if not is_checked:
            log.warning("%s has no posts.", path)
        if failed_fetches:
            # Nothing in the file can be corrected, so this is no error.
            message = "%s: passed over %d entries that hold only a crawler's error, the first at %s."
            log.warning(message, path, len(failed_fetches), failed_fetches[0])

    def _check_columns(self, row: Cells, has_header: bool) -> None:
        fields = Fields({folded(name): None for name in row}, self.columns)
        # Without a header, the first post stands in its place, and must not be shown.
        seen = f" Its columns are {', '.join(row)}." if any(part in fields for part in USUAL_NAMES) else ""
        for part, name in self.columns.items():
            if name and part not in fields:
                raise FileError(f"it has no column {name}.{seen} Correct `--column {part}={name}`.")
        if has_header and "content" not in fields:
            raise FileError(
                f"no column is named content, 內文 or the like.{seen} "
                "Give it a header, or name the one with the text: `--column content=NAME`."
            )


def _files(paths: Iterable[Path], report: Report) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif found := sorted(each for each in path.rglob("*") if _holds_posts(each, path)):
            yield from found
        else:
            report(MhlError(f"{path} has no file that ends in {', '.join(SUFFIXES)}. Name another folder."))


def _holds_posts(path: Path, folder: Path) -> bool:
    """Not hidden files, Excel's locks, a zip's leftovers from macOS or an export's codebook."""
    is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
    is_codebook = path.name.endswith(".codebook.csv")
    return tables.suffix_of(path) in SUFFIXES and not is_hidden and not is_codebook and path.is_file()
