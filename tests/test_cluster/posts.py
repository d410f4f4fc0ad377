"""Posts written for these tests."""

from datetime import datetime

from corpus.posts import TAIPEI, Post

DISTRESS = "我去年確診憂鬱症，每天都很痛苦，一直哭，好想消失。上週去看了身心科，醫生開了藥。"
LUNCH = "今天中午吃了牛肉麵，湯頭不錯，推薦給大家。"
NOON = datetime(2026, 3, 1, 12, tzinfo=TAIPEI)


def post(number, content=DISTRESS, **fields):
    return Post(
        f"M.{number}", content, **{"title": "[心情] 近況", "board": "prozac", "posted_at": NOON} | fields
    )


def assert_no_text(output):
    """Whether as characters, or as the escapes in which a library would print a message's bytes."""
    for word in ("憂鬱", "牛肉麵", "近況"):
        assert word not in output
        assert repr(word.encode())[2:-1] not in output
    assert "Traceback" not in output
