"""Which lines of an article its author wrote.

An article is one text file in which everything can be edited, so its parts are known by their lines alone.
Where a passage could be the author's or somebody else's, it goes.
"""

import re
from bisect import bisect_left

from crawler.addresses import USER_ID

PUSH = "\ue000push"
"""Stands for a line that the site marked up as a push."""

SIGNATURE_LINES = 6  # The most that PTT appends.
PICTURE_LINES = 24  # A signature that was pasted in by hand can fill a screen.

_AUTHOR_LINE = re.compile(
    rf"\W{{0,8}}(?:作者|發信人)[:：\s]\s*(?P<value>{USER_ID}(?:[.@][\w.@-]*)?\s*(?:\(.*|(?:看板|站內).*)?)$"
)
_FIELD_LINE = re.compile(r"\W{0,8}(?P<label>標\s{0,2}題|時間|看板|發信站)[:：\s]\s*(?P<value>.*)")
_BOARD_LABEL = re.compile("看板|站內|信區")
_DATE = re.compile("(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) ")
_HEADER_RULE = re.compile(r"\s*─{20,}\s*$")
_DIVIDER = re.compile(r"\s*(?:--|[-=＝_~*]{10,})\s*$")
_FOOTER = re.compile(r"\s*(?:※ ?(?:發信站|開獎站|Origin) ?[:：]|[※◆☆] ?\[?Origin)")
_FORWARD = re.compile(r"\s*※ ?\[本文轉錄自")
_FORWARDER = re.compile(r"\s*※ ?轉錄者")
_EDIT = re.compile(r"※ ?(?:編輯|修改)[:：]")
_QUOTE = re.compile(r"\s{0,4}(?:[:>](?:\s|$)|:[:※]|：\s)")
_APP_FOOTER = re.compile(
    r"\W{0,8}(?:Sent (?:from|via|by|with) (?:my |\w{0,8}\s?(?:PTT|PiTT)|i(?:Phone|Pad)|Android)"
    r"|(?:posted|post|sent) (?:from|via|by|with) .{0,30}(?:ptt|bbs|android|iphone)"
    r"|(?:發送|傳送|寄|發)自我的 ?(?:[a-z]|小米|華為|手機)|從我的.{1,30}(?:傳送|發送)$)",
    re.IGNORECASE,
)
_POSTSCRIPT = re.compile(
    r"\W{0,4}(?:(?:p\.?s|btw|edit|update)\W{1,4}[一-鿿]|(?:補充|更新|後記|追記|附註|備註)(?:一下|說明|\W|$)"
    r"|對了|另外|順帶一提|忘了[說講]|題外話)",
    re.IGNORECASE,
)
_STAMP = r"\d\d/\d\d(?:\s\d\d:\d\d)?"
_NOT_THE_AUTHORS = re.compile(
    "|".join(
        (
            # What the site writes.
            r"\s*※ ?(?:發信站|開獎站|文章網址|轉錄者|引述|Deleted by|刪除推文|\[(?:部份違規|通告|本文轉))",
            rf"\s*※ ?{USER_ID}\.?(?::轉錄至| 於 \d)",
            r"\s*◆ ?From:|\s*(?:推文內容|[劣退]文原因): |\s*==> ?\S.{0,80}(?:提到|wrote)",
            r".{0,100}[》)] ?之銘言|\s*【 ?在 .{1,80}的大作中提到",
            rf"\s*\({USER_ID} 刪除 {USER_ID} 的推文",
            r"\W{0,4}(?:文章代碼\(AID\)|文章網址:|這一篇文章值)",
            # The rules that a board puts into a new post.
            r"\s*※.{0,100}(?:水桶|[板版][規務主]|本看?板|(?i:ctrl ?\+ ?y))",
            r"\s*※.{0,100}(?:自刪|短網址|例如蘋果日報|貼廣告|原作者 )",
            # Pushes that lost their colours, whole or in part.
            rf"\W{{0,8}}(?:\d{{1,4}}[F樓]\s?)?[推噓→]\s*{USER_ID}\s*:(?!//)",
            rf"\W{{0,8}}[推噓→]\s?{USER_ID}\s.*{_STAMP}\s*$",
            rf"\W{{0,8}}{USER_ID}\s*:.*\s\d\d/\d\d \d\d:\d\d\s*$",
            rf"\s*[推噓]?\s*(?:\d{{1,3}}\.){{3}}\d{{1,3}}\s+{_STAMP}\s*$",
            # Other users' rows in petitions, lotteries, pasted indexes, profiles and instant messages.
            rf"\s*\d{{1,4}}\.{USER_ID}\s.*來源:",
            rf"\s*(?:恭喜 )?{USER_ID}\s+買了\s*\d+ 張",
            rf".{{0,24}}\d/\d\d {USER_ID}\.?\s+(?:□|R:|轉|鎖)",
            r"\s*《(?:ＩＤ暱稱|登入次數|上次上站|目前動態)》",
            rf"\s*★{USER_ID} .*\[\d\d/\d\d",
        )
    )
)
_LONGEST_MARK = 400  # A line is judged by its start, so that no pattern meets an endless one.


def take_header(header: dict[str, str], lines: list[str]) -> tuple[dict[str, str], list[str]]:
    """Complete the header from the lines, where edits left some or all of it as plain text."""
    opening = next((number for number, line in enumerate(lines) if line.strip()), 0)
    start = opening
    if not header:  # A picture may have been drawn above it.
        stops = (n for n, line in enumerate(lines) if _opens_header(lines, n) or _is_boundary(line))
        start = next(stops, opening)
    header, end = dict(header), start
    if match := _AUTHOR_LINE.match(lines[start][:_LONGEST_MARK]):
        user = re.split(r"[\s(]", match["value"], maxsplit=1)[0]
        if not header.setdefault("作者", user).startswith(user):
            return header, lines
        end += 1
    elif "作者" not in header:
        start = end = opening
    elif "標題" not in header and any(line.startswith("時間: ") for line in lines[start + 1 : start + 2]):
        header["標題"] = lines[start].removeprefix("標題:").strip()
        end += 1
    while end < len(lines) and (match := _FIELD_LINE.match(lines[end])):
        label = "".join(match["label"].split())
        # Below a complete header, "時間: 明天下午" is the author's.
        if (end == start and label in header) or (label == "時間" and not _DATE.match(match["value"])):
            break
        header.setdefault(label, match["value"].strip())
        end += 1
    if start < end < len(lines) and _HEADER_RULE.match(lines[end]):
        end += 1
    return header, lines[:start] + lines[end:]


def extract(lines: list[str]) -> str:
    """The author's lines, with what they added below the footer. One blank line marks what was dropped."""
    lines = _without_pasted_posts(_without_forward(lines))
    lines = _without_app_footers(_without_signatures(lines))
    kept: list[str] = []
    is_in_gap = True
    for number, line in enumerate(lines):
        own = _EDIT.split(line)[0]
        if _is_foreign(own) or _is_quote_overflow(lines, number) or (own != line and not own.strip()):
            if not is_in_gap and kept[-1].strip():
                kept.append("")
            is_in_gap = True
        elif own.strip() or not is_in_gap:
            kept.append(own)
            is_in_gap = False
    while kept and kept[-1].strip() in ("", "--"):
        kept.pop()
    return "\n".join(kept).rstrip()


def _is_foreign(line: str) -> bool:
    line = line[:_LONGEST_MARK]
    if line == PUSH or _QUOTE.match(line) or _FOOTER.match(line) or _NOT_THE_AUTHORS.match(line):
        return True
    return bool(_AUTHOR_LINE.match(line) and _BOARD_LABEL.search(line))


def _is_quote_overflow(lines: list[str], number: int) -> bool:
    """Whether a line inside a quotation lost its mark because the quoted line was too long for the editor."""
    if number == 0 or not _QUOTE.match(lines[number - 1]):
        return False
    below = [bool(_QUOTE.match(line)) for line in lines[number + 1 : number + 3]]
    width = _width(lines[number])
    was_pushed_off = width <= 6 and _width(lines[number - 1]) >= 76 and any(below[:1])
    return was_pushed_off or (lines[number - 1].strip() == ":" and width >= 480 and any(below))


def _width(line: str) -> int:
    return sum(1 if character.isascii() else 2 for character in line)


def _is_boundary(line: str) -> bool:
    return line == "--" or bool(_FORWARD.match(line) or _FOOTER.match(line))


def _opens_header(lines: list[str], number: int) -> bool:
    """Whether PTT's header begins here, rather than the credits of a book or a translation."""
    if not _AUTHOR_LINE.match(lines[number][:_LONGEST_MARK]):
        return False
    fields = [match["value"] for line in lines[number + 1 : number + 4] if (match := _FIELD_LINE.match(line))]
    return any(map(_DATE.match, fields)) or bool(fields and _BOARD_LABEL.search(lines[number]))


def _numbers(pattern: re.Pattern[str], lines: list[str]) -> list[int]:
    return [number for number, line in enumerate(lines) if pattern.match(line)]


def _without_forward(lines: list[str]) -> list[str]:
    """Drop a forwarded original with its own footer, pushes and replies, up to the forwarder's footer."""
    if not (marks := _numbers(_FORWARD, lines)):
        return lines
    above, rest = lines[: marks[0]], lines[marks[0] :]
    # A lone footer may be the original's, and then the replies below it are not the forwarder's either.
    ends = _numbers(_FORWARDER, rest) or _numbers(_FOOTER, rest)[1:]
    return above + (rest[ends[-1] :] if ends else [])


def _without_pasted_posts(lines: list[str]) -> list[str]:
    """Drop a post that was copied in with its header: to its own footer if it has one, else to a divider."""
    footers, dividers = _numbers(_FOOTER, lines), _numbers(_DIVIDER, lines)
    kept, number = [], 0
    while number < len(lines):
        if not _opens_header(lines, number):
            kept.append(lines[number])
            number += 1
            continue
        later_footers = footers[(at := bisect_left(footers, number + 1)) : at + 2]
        later_dividers = dividers[(at := bisect_left(dividers, number + 1)) : at + 1]
        # Above the article's own footer, one footer is left for the article itself.
        has_footer = len(later_footers) > (1 if footers and number < footers[0] else 0)
        number = later_footers[0] if has_footer else min([*later_dividers, *later_footers, len(lines)])
    return kept


def _without_app_footers(lines: list[str]) -> list[str]:
    kept: list[str] = []
    for line in lines:
        if _APP_FOOTER.match(line[:_LONGEST_MARK]):
            if kept and re.fullmatch(r"[-—─]+", kept[-1].strip()):
                kept.pop()
        else:
            kept.append(line)
    return kept


def _without_signatures(lines: list[str]) -> list[str]:
    kept: list[str] = []
    has_footer = any(map(_FOOTER.match, lines))
    for line in lines:
        if _FOOTER.match(line):
            del kept[_signature_start(kept) :]
        kept.append(line)
    if has_footer:
        return kept
    # The footer was edited away: the body ends where the last run of pushes and edit marks begins.
    end = len(kept)
    while end and (not kept[end - 1].strip() or _is_foreign(kept[end - 1]) or _EDIT.match(kept[end - 1])):
        end -= 1
    return kept[: _signature_start(kept[:end])]


def _signature_start(body: list[str]) -> int:
    """Where the signature and the footer's `--` begin. A postscript or a longer passage is the author's."""
    end = _trimmed(body, len(body))
    if end and body[end - 1].rstrip() == "--":
        end = _trimmed(body, end - 1)
    start, prose = end, 0
    for number in reversed(range(max(0, end - PICTURE_LINES), end)):
        line = body[number].rstrip()
        if line == "--" and _POSTSCRIPT.match("\n".join(body[number + 1 : end]).lstrip()):
            break
        # The earliest `--` that fits counts, since a signature can hold one itself.
        fits = end - number - 1 <= SIGNATURE_LINES + 1
        if line == "--" and (fits or (start == end and prose <= 2)):
            start = number
        # An app ends the author's text with its footer, so no signature begins above that footer's `--`.
        if _FOOTER.match(line) or any(map(_APP_FOOTER.match, body[number + 1 : number + 2])):
            break
        prose += _is_prose(line)
    return start


def _trimmed(lines: list[str], end: int) -> int:
    while end and not lines[end - 1].strip():
        end -= 1
    return end


def _is_prose(line: str) -> bool:
    """Whether a line is mostly words. Pictures make signatures of more than six lines."""
    return 2 * sum(map(str.isalnum, line)) > len("".join(line.split()))
