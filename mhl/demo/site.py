"""The demo's board."""

import time
import tomllib
from contextlib import AbstractContextManager
from datetime import timedelta
from importlib.resources import files

from mhl.demo.pages import Article
from mhl.demo.server import ServedBoard, look_up, serve

BOARD = "Demo"
SPAN = timedelta(days=3)
"""Every post is younger than this."""


def demo_site() -> AbstractContextManager[str]:
    """Serve the board for as long as the context lasts, which gives the site's URL."""
    posts = tomllib.loads(files("mhl.demo").joinpath("posts.toml").read_text(encoding="utf-8"))["post"]
    board = ServedBoard(BOARD)
    gap = int(SPAN.total_seconds()) // (len(posts) + 2)
    first = int(time.time()) - gap * len(posts)
    for number, post in enumerate(posts):
        pushes = tuple(map(tuple, post.pop("pushes", ())))
        board.add(Article(f"M.{first + gap * number}.A.{number:03X}", pushes=pushes, **post))
    board.rows.insert(len(posts) // 2, None)
    return serve(lambda path, _headers: look_up({BOARD.lower(): board}, path))
