"""The author's own words in an article that another tool saved as text."""

import re

from crawler import own_words
from crawler.addresses import USER_ID
from crawler.characters import printable

_STAMP = r"\d\d/\d\d \d\d:\d\d"
_SITE_MARK = re.compile(
    rf"※ ?(?:發信站|文章網址|編輯): |※ ?引述 ?《|作者:? *{USER_ID} *\(.{{0,60}}看板"
    rf"|[推噓→] {USER_ID} *: .{{0,120}}{_STAMP}"
)
_FLAT_HEADER = re.compile(
    rf"\W{{0,8}}作者:? *(?P<作者>{USER_ID}) *(?:\(.{{0,60}}?\))? *(?:(?:看板|站內):? *\S{{1,20}}? *)?"
    r"標題:? *(?P<標題>.{0,120}?) *時間:? *(?P<時間>\w{3} \w{3} +\d+ [\d:]{8} \d{4})"
)
_FLAT_FOREIGN = re.compile(
    "|".join(
        (
            rf"(?<!\S)(?:[推噓→] ?)?{USER_ID} *:(?!//).{{0,120}}?{_STAMP}",
            r"(?:※ ?)?引述 ?《.{0,80}?之銘言[:：]?",
            # A signature has at most six lines.
            r"(?<!\S)-- .{0,480}?(?=※ ?發信站|$)",
            r"※ ?(?:發信站|文章網址|編輯): [!-~ ]*"
            r"(?:批踢踢實業坊[!-~ ]*)?(?:來自[!-~ ]*)?(?:\(?\w{2,4}\)[!-~ ]*)?",
            r"(?:-{2,} )?Sent from \w{0,12} ?(?:on )?my [ -~]{1,40}",
        )
    )
)
# A quoted line runs to the next mark if that is within a line's width, and else to the next space.
_FLAT_QUOTE = re.compile(r"(?<!\S):(?= )(?:.{0,40}?(?= : )| \S*)")


def has_site_marks(text: str) -> bool:
    """Whether it still has a header, a footer, a push or a quotation's heading."""
    return bool(_SITE_MARK.search(text))


def read_article(text: str, title: str) -> tuple[dict[str, str], str]:
    """The fields of its header, if it has one, and the author's words."""
    text, header = printable(text), {}
    is_flat = "\n" not in text
    if found := _FLAT_HEADER.match(text):  # A page's text has its header on one line, too.
        header, text = found.groupdict(), text[found.end() :]
    if is_flat:
        return header, _own_words_of_flat(text, title or header.get("標題", ""))
    header, lines = own_words.take_header(header, text.split("\n"))
    return header, own_words.extract(lines)


def _own_words_of_flat(text: str, title: str) -> str:
    """For text whose line ends have become spaces. jwlin/ptt-web-crawler drops a signature's mark too."""
    is_reply = title.startswith("Re:") or "之銘言" in text or text.startswith(": ")
    text = _FLAT_FOREIGN.sub("", text)
    return re.sub(" {2,}", " ", _FLAT_QUOTE.sub("", text) if is_reply else text).strip()
