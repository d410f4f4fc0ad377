"""The names of boards, articles and users, and the paths of pages."""

import re

BOARD = r"[A-Za-z0-9][A-Za-z0-9_.-]{1,11}"
ARTICLE_ID = r"[MG]\.[0-9]{1,10}\.A(?:\.[0-9A-F]{1,3})?"
USER_ID = r"[A-Za-z][A-Za-z0-9]{1,12}"
ARTICLE = rf"(?:(?:\S*/)?(?P<board>{BOARD})/)?(?P<id>{ARTICLE_ID})(?:\.html)?(?:[?#]\S*)?"
"""An article's id, alone or in its URL."""

ARTICLE_PATH = re.compile(rf"/(?:bbs|poll)/(?P<board>{BOARD})/(?P<id>{ARTICLE_ID})\.html")
INDEX_PATH = re.compile(rf"/bbs/(?P<board>{BOARD})/index(?P<number>[0-9]{{0,9}})\.html")


def article_path(board: str, article_id: str) -> str:
    return f"/bbs/{board}/{article_id}.html"


def index_path(board: str, number: int | None = None) -> str:
    """The path of a numbered index page, or of the newest."""
    return f"/bbs/{board}/index{number or ''}.html"


def time_of(article_id: str) -> int:
    """When an article was posted, in Unix seconds. Unlike its header, the author cannot edit this."""
    return int(article_id.split(".")[1])
