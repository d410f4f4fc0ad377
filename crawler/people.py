"""The users whom an article names, so that they can be hidden where its author mentions them."""

import re
from collections.abc import Iterable

from corpus.privacy import ID_MASK
from crawler.addresses import USER_ID

_ID = rf"(?P<id>{USER_ID})(?![A-Za-z0-9])"
_ROLE = (
    r"(?:(?<![A-Za-z])(?:ID|id|Id)|ＩＤ|帳號|檢舉人|檢舉對象|申訴人|申請人|違規人|當事人|使用者|[板版]主|小組長)"
    r"(?:名單|名稱|群)?"
)
_NAMED_WITH_NICKNAME = re.compile(
    rf"(?:引述 ?《|(?:作者|發信人)[:：\s]\s{{0,3}}|《ＩＤ暱稱》){_ID}[A-Za-z0-9.@-]{{0,60}} ?"
    r"(?:\((?P<nickname>.{0,40}?)\)(?=》|\s|,|$)|(?=》|\s{0,60}(?:看板|站內|$)))"
)
_NAMED = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"※ ?(?:編輯|修改|轉錄者|Deleted by|推文內容): ?{_ID}",
        rf"※ ?{_ID}(?::轉錄至| 於 \d)",
        rf"本文轉錄自 {_ID} 信箱",
        rf"^[\W\d]{{0,12}}[推噓→] ?{_ID} {{0,12}}:(?!//)",
        rf"\d/\d\d {_ID} {{1,14}}(?:□|R:|轉)",
        rf"^ {{0,4}}\d{{1,4}}\.{_ID} .{{0,80}}來源:",
        rf"{_ID} {{1,14}}買了 {{0,4}}\d+ 張",
        rf"{_ROLE} ?[:：]\s{{0,8}}{_ID}(?![:.]| [A-Za-z])",
        rf"(?:[板版]主|小組長|水桶|檢舉\]) ?(?=[A-Za-z0-9]{{4}}){_ID}(?![:._-]| [A-Za-z])",
        rf"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{{4}}){_ID} ?大大(?![的地改降增提減])",
    )
]
_WORD = re.compile(r"https?://[!-~]+|\[(?:id|ip|link|email|phone)\]|[A-Za-z0-9]+")
# Of users whom the page does not name, only those can be told whose ids look like no word, year or dose.
_ID_SHAPE = re.compile(
    r"(?=.{5,12}$)(?!.*\d(?:mg|ml|kg|cm|gb|k|g|x\d+)$)"
    r"[a-z]+(?:\d{5,}|(?!19|20)\d{3}[1-9]|(?=(?:[a-z]*\d){3})\d+[a-z][a-z\d]*)"
)
_SURE_LENGTH = 6  # An id of this length is no accident even inside a longer word.


class People:
    """User ids and nicknames."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._nicknames: set[str] = set()

    def add(self, user_id: str) -> None:
        self._ids.add(user_id.lower())

    def learn(self, lines: Iterable[str]) -> None:
        """Note everybody who is named in a header, a quotation, a push or a line that the site wrote."""
        text = "\n".join(lines)
        for pattern in _NAMED:
            for match in pattern.finditer(text):
                self.add(match["id"])
        for line in text.split("\n"):
            for match in _NAMED_WITH_NICKNAME.finditer(line):
                self.add(match["id"])
                self._nicknames.add((match["nickname"] or "").strip())

    def hide(self, text: str) -> str:
        text = _WORD.sub(self._hide_word, text)
        names = [name for name in self._nicknames if sum(map(str.isalnum, name)) >= 2]
        for name in sorted(names, key=lambda name: (-len(name), name))[:100]:
            if name in text:
                text = re.sub(_as_a_name(name), rf"\g<before>{ID_MASK}", text)
        return text

    def _hide_word(self, match: re.Match[str]) -> str:
        word = match[0]
        if word.startswith("["):
            return word
        if "://" in word:
            return "[link]" if any(map(self._is_named, re.findall(r"[A-Za-z0-9]+", word)[1:])) else word
        return ID_MASK if self._is_named(word) or _ID_SHAPE.fullmatch(word) else word

    def _is_named(self, word: str) -> bool:
        word = word.lower()
        return word in self._ids or (
            not word.isalpha()
            and any(
                word[start : start + length] in self._ids
                for length in range(_SURE_LENGTH, 13)
                for start in range(len(word) - length + 1)
            )
        )


def _as_a_name(nickname: str) -> str:
    """A pattern for a nickname. Two characters are often a common word, so they need a sign of a name."""
    name = re.escape(nickname)
    if nickname.isascii():
        name = rf"(?<![A-Za-z0-9\[]){name}(?![A-Za-z0-9])"
    if len(nickname) > 2:
        return f"(?P<before>){name}"
    alone = r"^[ \u3000\-—~]{0,80}(?=..$)"
    return rf"(?m)(?P<before>我是|我叫|[Bb]y ?|\] ?\(|{alone}|(?=..(?:大大|兄|敬上))){name}"
