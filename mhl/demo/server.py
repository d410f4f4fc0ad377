"""Boards served at PTT's paths, on loopback."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from crawler.addresses import ARTICLE_PATH, INDEX_PATH
from mhl.demo import pages
from mhl.demo.pages import Article


@dataclass(frozen=True, slots=True)
class Reply:
    """What the server sends for one request."""

    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)


NOT_FOUND = Reply(404, pages.notice_page("404 - Not Found."))


@dataclass(slots=True)
class ServedBoard:
    """A board's index, oldest first, where `None` is a deleted post's row, and the articles behind it."""

    name: str
    rows: list[Article | None] = field(default_factory=list)
    pinned: list[Article] = field(default_factory=list)
    articles: dict[str, Article] = field(default_factory=dict)

    def add(self, article: Article) -> None:
        self.rows.append(article)
        self.articles[article.id] = article


def look_up(boards: Mapping[str, ServedBoard], path: str) -> Reply:
    """Answer a request, from boards that are keyed by their names in lower case."""
    match = INDEX_PATH.fullmatch(path) or ARTICLE_PATH.fullmatch(path)
    if not match or not (board := boards.get(match["board"].lower())):
        return NOT_FOUND
    if match.re is ARTICLE_PATH:
        article = board.articles.get(match["id"])
        return Reply(200, pages.article_page(board.name, article)) if article else NOT_FOUND
    last = pages.count_pages(board.rows)
    number = int(match["number"] or 0) or last
    return (
        Reply(200, pages.index_page(board.name, board.rows, number, board.pinned))
        if number <= last
        else NOT_FOUND
    )


@contextmanager
def serve(answer: Callable[[str, Message], Reply]) -> Iterator[str]:
    """Serve `answer(path, headers)` on a free port of the loopback interface, and give the site's URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            reply = answer(self.path, self.headers)
            usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(reply.body))}
            with suppress(ConnectionError):  # The client may have given up.
                self.send_response(reply.status)
                for name, value in {**usual, **reply.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body)

        def log_message(self, format: str, *args: object) -> None:
            """Keep requests off the terminal."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
