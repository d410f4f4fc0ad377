"""Pages in the shape of PTT's."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from html import escape

from corpus.posts import TAIPEI
from crawler.addresses import article_path, index_path, time_of
from crawler.index import ROWS_PER_PAGE


@dataclass(frozen=True, slots=True)
class Article:
    """A post as its author and the pushers left it. `html`, if given, is served in place of all that."""

    id: str
    title: str
    body: str
    author: str
    nickname: str = ""
    signature: str = ""
    pushes: tuple[tuple[str, str], ...] = ()
    html: bytes | None = None

    @property
    def posted_at(self) -> datetime:
        return datetime.fromtimestamp(time_of(self.id), TAIPEI)


def count_pages(rows: Sequence[Article | None]) -> int:
    return max(1, -(-len(rows) // ROWS_PER_PAGE))


def page(title: str, body: str, head: str = "") -> bytes:
    return (
        f'<!DOCTYPE html>\n<html>\n<head>\n<meta charset="utf-8">\n<title>{escape(title)}</title>\n'
        f"{head}</head>\n<body>\n{body}\n</body>\n</html>\n"
    ).encode()


def notice_page(notice: str) -> bytes:
    return page(
        notice, f'<div class="main-container"><div class="bbs-screen bbs-content">{notice}</div></div>'
    )


def index_page(
    board: str, rows: Sequence[Article | None], number: int, pinned: Sequence[Article] = ()
) -> bytes:
    """Page `number` of a board, where `None` is the row of a deleted post."""
    last = count_pages(rows)
    buttons = (
        _button("最舊", index_path(board, 1)),
        _button("&lsaquo; 上頁", index_path(board, number - 1) if number > 1 else None),
        _button("下頁 &rsaquo;", index_path(board, number + 1) if number < last else None),
        _button("最新", index_path(board)),
    )
    listed = [_row(board, row) for row in rows[(number - 1) * ROWS_PER_PAGE : number * ROWS_PER_PAGE]]
    if pinned and number == last:
        listed += ['<div class="r-list-sep"></div>', *(_row(board, article) for article in pinned)]
    return page(
        f"看板 {board} 文章列表 - 批踢踢實業坊",
        f'{_top_bar(board)}<div id="main-container"><div class="action-bar">'
        f'<div class="btn-group btn-group-paging">{"".join(buttons)}</div></div>\n'
        f'<div class="r-list-container action-bar-margin bbs-screen">\n{"".join(listed)}</div></div>',
    )


def article_page(board: str, article: Article) -> bytes:
    if article.html is not None:
        return article.html
    address = f"https://www.ptt.cc{article_path(board, article.id)}"
    header = (
        _field("作者", f"{article.author} ({article.nickname})")
        + _field("看板", board, "article-metaline-right")
        + _field("標題", article.title)
        + _field("時間", article.posted_at.ctime())
    )
    signature = f"\n\n--\n{article.signature}" if article.signature else ""
    footer = f"\n\n--\n※ 發信站: 批踢踢實業坊(ptt.cc), 來自: 203.0.113.7 (臺灣)\n※ 文章網址: {address}"
    text = "".join(map(_line, (article.body + signature + footer).split("\n")))
    pushes = "".join(
        f'<div class="push"><span class="hl push-tag">推 </span><span class="f3 hl push-userid">'
        f'{escape(user)}</span><span class="f3 push-content">: {escape(words)}</span>'
        f'<span class="push-ipdatetime"> 203.0.113.9 {article.posted_at:%m/%d %H:%M}\n</span></div>'
        for user, words in article.pushes
    )
    return page(
        f"{article.title} - 看板 {board} - 批踢踢實業坊",
        f'{_top_bar(board)}<div id="main-container">\n'
        f'<div id="main-content" class="bbs-screen bbs-content">{header}\n{text}{pushes}</div></div>',
        f'<link rel="canonical" href="{address}">\n',
    )


def _top_bar(board: str) -> str:
    return (
        f'<div id="topbar" class="bbs-content"><a class="board" href="{index_path(board)}">'
        f'<span class="board-label">看板 </span>{board}</a></div>\n'
    )


def _button(label: str, path: str | None) -> str:
    return (
        f'<a class="btn wide" href="{path}">{label}</a>'
        if path
        else f'<a class="btn wide disabled">{label}</a>'
    )


def _row(board: str, article: Article | None) -> str:
    title, author, date = "(本文已被刪除) [someone]", "-", ""
    if article:
        title = f'<a href="{article_path(board, article.id)}">{escape(article.title)}</a>'
        author, date = escape(article.author), f"{article.posted_at.month:2}/{article.posted_at:%d}"
    return (
        f'<div class="r-ent"><div class="nrec"></div><div class="title">\n{title}\n</div><div class="meta">'
        f'<div class="author">{author}</div><div class="date">{date}</div></div></div>\n'
    )


def _field(label: str, value: str, css_class: str = "article-metaline") -> str:
    return (
        f'<div class="{css_class}"><span class="article-meta-tag">{label}</span>'
        f'<span class="article-meta-value">{escape(value)}</span></div>'
    )


def _line(line: str) -> str:
    colour = "f6" if line.startswith(": ") else "f2" if line.startswith("※") else None
    return f'<span class="{colour}">{escape(line)}\n</span>' if colour else f"{escape(line)}\n"
