"""An article page, as a post that holds its author's own words and nobody's name."""

import hashlib
import re
from datetime import datetime

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString

from corpus.posts import MAX_POST_CHARACTERS, TAIPEI, Post
from corpus.privacy import mask, pseudonym
from crawler import own_words
from crawler.addresses import ARTICLE_ID, ARTICLE_PATH, time_of
from crawler.characters import printable
from crawler.errors import LayoutError
from crawler.markup import AN_ARTICLE, board_of, read_page, refusal, text_of
from crawler.people import People

_HEADER_LABELS = ("作者", "看板", "站內", "標題", "時間", "發信人", "信區", "發信站")
_FUSED_TIME = re.compile(r"時間: (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) .*")


def parse_article(
    html: bytes | str, *, key: bytes, board: str = "", article_id: str = "", title: str = "", author: str = ""
) -> Post:
    """Read an article page, or raise a `PageError` that says what the page is instead.

    `board` and `article_id` are those of the address asked for; without them the page's own are used.
    `title` and `author` are the index row's, and stand in for a header that was edited away.
    """
    page = read_page(html)
    main = page.find(id="main-content")
    if main is None:
        raise refusal(page, AN_ARTICLE)
    people = People()
    header, lines = _flatten(main, people)
    if sum(map(len, lines)) > 2 * MAX_POST_CHARACTERS:
        raise _too_long()
    if not header and not any(map(str.strip, lines)):
        raise refusal(page, AN_ARTICLE)  # The site answers 404 for an article that is really empty.
    people.learn([f"作者: {header.get('作者', author)}", *lines])
    header, lines = own_words.take_header(header, lines)
    content = _masked(own_words.extract(lines), people)
    if len(content) > MAX_POST_CHARACTERS:
        raise _too_long()

    own_board, own_id = _identity(page, lines)
    article_id = article_id or own_id or "saved-" + hashlib.sha256(page.encode()).hexdigest()[:12]
    signed = header.get("作者") or header.get("發信人") or author
    return Post(
        id=article_id,
        board=board or own_board,
        title=_masked(_FUSED_TIME.sub("", header.get("標題") or title).strip(), people),
        content=content,
        author=pseudonym(key, re.split(r"[\s(]", signed, maxsplit=1)[0]),
        posted_at=_posted_at(article_id, header.get("時間", "")),
    )


def _masked(text: str, people: People) -> str:
    return people.hide(mask(text))


def _too_long() -> LayoutError:
    return LayoutError(f"The article is over {MAX_POST_CHARACTERS:,} characters, unlike any of PTT's.")


def _flatten(main: Tag, people: People) -> tuple[dict[str, str], list[str]]:
    """Turn the markup back into the header's fields and the lines of the file, noting who pushed."""
    header: dict[str, str] = {}
    pieces: list[str] = []
    pending = list(reversed(main.contents))
    while pending:
        node = pending.pop()
        if type(node) is NavigableString:
            pieces.append(node)
        if not isinstance(node, Tag):
            continue
        classes = node.get_attribute_list("class")
        if "push" in classes:
            people.add(text_of(node, "push-userid"))
            is_mid_line = pieces and not pieces[-1].endswith("\n")
            pieces.append(f"\n{own_words.PUSH}\n" if is_mid_line else f"{own_words.PUSH}\n")
        elif "article-metaline" in classes or "article-metaline-right" in classes:
            label, value = text_of(node, "article-meta-tag"), text_of(node, "article-meta-value")
            if label in _HEADER_LABELS and label not in header:
                header[label] = value
            else:  # The site takes any opening line with a colon for a field.
                pieces.append(f"{label}: {value}\n")
        elif node.name == "br":
            pieces.append("\n")
        elif "richcontent" not in classes:
            pending.extend(reversed(node.contents))
    return header, printable("".join(pieces)).split("\n")


def _identity(page: BeautifulSoup, lines: list[str]) -> tuple[str, str]:
    board = board_of(page)
    canonical, polling = page.find("link", rel="canonical"), page.find(id="article-polling")
    # The footer's address comes last because a forward or an edit can leave another article's there.
    addresses = [
        str(canonical.get("href")) if canonical else "",
        str(polling.get("data-pollurl")) if polling else "",
        *(line for line in reversed(lines) if line.startswith("※ 文章網址") and f"/{board}" in line),
    ]
    match = next(filter(None, map(ARTICLE_PATH.search, addresses)), None)
    return (board or match["board"], match["id"]) if match else (board, "")


def _posted_at(article_id: str, header_time: str) -> datetime | None:
    if re.fullmatch(ARTICLE_ID, article_id):
        return datetime.fromtimestamp(time_of(article_id), TAIPEI)
    try:
        return datetime.strptime(header_time, "%a %b %d %H:%M:%S %Y").replace(tzinfo=TAIPEI)
    except ValueError:
        return None
