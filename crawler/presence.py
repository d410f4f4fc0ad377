"""Whether an article is still on the site."""

import threading
from typing import Literal

from crawler.addresses import article_path, index_path
from crawler.article import parse_article
from crawler.errors import NotFoundError, PageError
from crawler.index import parse_index
from crawler.site import Site

WITNESSES = 3

Presence = Literal["present", "missing", "unreadable", "outage"]
"""`unreadable` is said of this article alone, and `outage` of its whole board."""


def look_for(site: Site, board: str, article_id: str, stop: threading.Event) -> Presence:
    """A hidden board or a faulty site answers 404 too, so that counts only while other articles come."""
    failure = _fetch(site, board, article_id, stop)
    if failure is None:
        return "present"
    try:
        index = parse_index(site.get(index_path(board), stop))
        if not index.listings and index.number > 1:
            index = parse_index(site.get(index_path(board, index.number - 1), stop))
    except PageError:
        return "outage"
    others = [listing.id for listing in index.listings if listing.id != article_id][-WITNESSES:]
    if others and all(_fetch(site, board, other, stop) for other in reversed(others)):
        return "outage"
    return "missing" if isinstance(failure, NotFoundError) else "unreadable"


def _fetch(site: Site, board: str, article_id: str, stop: threading.Event) -> PageError | None:
    try:
        parse_article(site.get(article_path(board, article_id), stop), key=b"")
    except PageError as error:
        return error
    return None
