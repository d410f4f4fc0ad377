"""Speed and memory of the crawler: `python -m benchmarks.crawler [--posts N] [--pages FOLDER]`."""

import argparse
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil

from corpus.posts import MAX_POST_CHARACTERS
from crawler.article import parse_article
from crawler.following import follow
from crawler.site import Site
from mhl.demo.pages import Article, article_page
from mhl.demo.server import ServedBoard, look_up, serve

KEY = bytes(32)
BODY = "今天下班後去河邊散步，風很涼，回家煮了一碗麵。\n" * 20
PUSHES = tuple((f"pusher{number}", "聽起來不錯") for number in range(10))
AWKWARD_UNITS = (
    "a",
    "a1",
    "a.",
    "a@",
    "0",
    "1.",
    "line ",
    " ",
    "※",
    "\n",
    "--\n",
    ": \n",
    "作者: ab\n標題: c\n",
)


def backfill(posts: int) -> None:
    """Read a whole board from loopback, with no pause between requests. The server shares the process."""
    board = ServedBoard("Bench")
    for number in range(posts):
        board.add(Article(f"M.{1_600_000_000 + 60 * number}.A.000", "散步", BODY, "writer", pushes=PUSHES))
    requests = delivered = largest_position = 0
    memory = []

    def count(path: str) -> str:
        nonlocal requests
        requests += 1
        return path

    with serve(lambda path, _headers: look_up({"bench": board}, count(path))) as url:
        began = time.perf_counter()
        since, stop = datetime.fromtimestamp(0, UTC), threading.Event()
        for harvest in follow(
            Site(url, 0), ["Bench"], {}, key=KEY, since=since, once=True, poll_interval=60, stop=stop
        ):
            delivered += len(harvest.posts)
            largest_position = max(largest_position, len(harvest.position or ""))
            memory.append(psutil.Process().memory_info().rss >> 20)
        seconds = time.perf_counter() - began
    print(f"backfill: {delivered:,} of {posts:,} posts, {delivered / seconds:.0f} a second")
    print(f"  {requests / posts:.2f} requests a post, largest position {largest_position:,} bytes")
    print(f"  memory {memory[len(memory) // 10]} MiB after a tenth, {memory[-1]} MiB at the end")


def seconds_to_parse(html: bytes) -> float:
    began = time.perf_counter()
    parse_article(html, key=KEY)
    return time.perf_counter() - began


def awkward_posts() -> None:
    """Parse and mask posts of the greatest length that repeat whatever might make a pattern backtrack."""
    seconds = {}
    for unit in AWKWARD_UNITS:
        body = unit * (MAX_POST_CHARACTERS // len(unit))
        seconds[unit] = seconds_to_parse(
            article_page("Bench", Article("M.1600000000.A.000", "", body, "writer"))
        )
    unit, worst = max(seconds.items(), key=lambda item: item[1])
    print(f"slowest post of {MAX_POST_CHARACTERS:,} characters: {worst:.2f} s, repeating {unit!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=5000, help="posts on the board to backfill")
    parser.add_argument("--pages", type=Path, help="a folder of saved articles to parse")
    arguments = parser.parse_args()
    backfill(arguments.posts)
    awkward_posts()
    if arguments.pages:
        seconds = [seconds_to_parse(path.read_bytes()) for path in arguments.pages.glob("*.html")]
        print(f"saved pages: {len(seconds)}, {len(seconds) / sum(seconds):.0f} a second")


if __name__ == "__main__":
    main()
