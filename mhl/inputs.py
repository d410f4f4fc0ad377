"""The posts in users' files: JSON Lines, and saved PTT pages."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from corpus.errors import MhlError
from corpus.files import read_rows
from corpus.posts import Post

PAGE_SUFFIXES = (".html", ".htm")
MAX_PAGE_BYTES = 20_000_000


def read_posts(paths: Iterable[Path], report: Callable[[MhlError], None]) -> Iterator[Post]:
    """Yield every post that can be read, and report each row, page or file that cannot."""
    for path in paths:
        try:
            if path.suffix.lower() in PAGE_SUFFIXES:
                yield _read_page(path)
            else:
                yield from (post for post, _ in read_rows(path, report))
        except MhlError as error:
            report(error)


def _read_page(path: Path) -> Post:
    from crawler.article import parse_article  # Its parser is slow to import, and most files are not pages.

    if path.stat().st_size > MAX_PAGE_BYTES:
        raise MhlError(f"{path} is over {MAX_PAGE_BYTES:,} bytes, unlike any page of PTT's. Leave it out.")
    try:
        # No author is shown or stored, so any key will do.
        return parse_article(path.read_bytes(), key=secrets.token_bytes())
    except MhlError as error:
        raise MhlError(f"{path}: {error}") from error
