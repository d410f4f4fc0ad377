"""Files of made-up posts, of any number and in any format."""

import random
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

import msgspec

from corpus.posts import TAIPEI
from mhl.formats import WRITERS
from store.exports import Column

COLUMNS = ("id", "board", "author", "posted_at", "title", "content", "disorder")
CHAT = """今天去市場買菜 晚上看了一部電影 週末想去爬山 公車等了很久 這家麵店很好吃 新手機的螢幕不錯
    明天好像會下雨 昨晚的球賽很精彩 捷運站旁開了書店
    請問哪裡可以修腳踏車 房租又漲了五百 貓咪把杯子推下桌""".split()  # noqa: SIM905
DISTRESS = "我去年確診憂鬱症，每天都很痛苦，上週去看了身心科。"
LONG_POST = DISTRESS * (150_000 // len(DISTRESS.encode()))
FIRST_DAY = datetime(2025, 1, 1, tzinfo=TAIPEI)

Row = tuple[str | None, ...]


def rows(count: int, boards: int = 50, *, labelled: bool = False) -> Iterator[Row]:
    """Posts of about 40 characters. One in a hundred speaks of a disorder or, if labelled, one in four."""
    chance = random.Random(count)
    for number in range(count):
        is_positive = number % (4 if labelled else 100) == 0
        content = "，".join(chance.choices(CHAT, k=5)) + "。" + DISTRESS * is_positive
        when = FIRST_DAY + timedelta(minutes=number)
        article = f"M.{when.timestamp():.0f}.A.{chance.randrange(4096):03X}"
        names = f"board{chance.randrange(boards)}", f"user{chance.randrange(60_000)}"
        label = str(int(is_positive)) if labelled else None
        yield article, *names, when.isoformat(" "), "[閒聊] 今天", content, label


def write(path: Path, posts: Iterable[Row]) -> Path:
    if path.suffix == ".json":
        path.write_bytes(
            msgspec.json.encode({"articles": [dict(zip(COLUMNS, row, strict=True)) for row in posts]})
        )
    else:
        remaining = iter(posts)
        batches = iter(lambda: list(islice(remaining, 1000)), [])
        WRITERS[path.suffix](path, [Column(name, "text", "", "") for name in COLUMNS], batches)
    return path
