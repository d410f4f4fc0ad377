"""Pseudonyms for authors, and masks over whatever would let a reader find or contact them."""

import hmac
import os
import re
import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from corpus.errors import MhlError

KEY_FILE = "pseudonym.key"
KEY_BYTES = 32
ID_MASK = "[id]"


def load_key(home: Path) -> bytes:
    """Read the key behind the pseudonyms, making it on first use."""
    path = home / KEY_FILE
    if not path.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / f"{KEY_FILE}.lock"):
            if not path.exists():
                _write_key(path)
    text = path.read_bytes().strip()
    if not re.fullmatch(rb"[0-9a-f]{%d}" % (2 * KEY_BYTES), text):
        raise MhlError(
            f"{path} is damaged. Restore it from a backup, or delete it to give every author a new pseudonym."
        )
    return bytes.fromhex(text.decode())


def _write_key(path: Path) -> None:
    # A temporary file has mode 0600 from birth, and the rename shows a whole key or none.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(secrets.token_hex(KEY_BYTES) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def pseudonym(key: bytes, user_id: str) -> str:
    """A stable name for a user that means nothing without the key. PTT's ids ignore case; no id, no name."""
    name = user_id.strip().casefold()
    return hmac.new(key, name.encode(errors="replace"), "sha256").hexdigest()[:16] if name else ""


# Every repetition below is bounded or ends its pattern, which keeps masking linear in the text's length.
_URL_REST = r"[!#-'*-;=?-Z\\^-z|~]*"
_PTT_LINK = (
    r"(?:https?://|(?<![a-z0-9.-]))(?:[a-z0-9-]{1,20}\.){0,2}"
    r"(?:(?:ptt\.cc|pttweb\.(?:cc|tw))/(?:bbs|b|s|man|user)|disp\.cc/(?:b|m|ptt)|moptt\.tw/p)/" + _URL_REST
)
_ARTICLE_ID = r"(?<![A-Za-z0-9])[MG]\.\d{9,10}\.A(?:\.[0-9A-F]{1,3})?(?:\.html)?"
# An AID opens with its time, so with 0 or 1 until 2038. Hashtags seldom do.
_AID = r"[#＃][01][A-Za-z0-9_-]{7}(?![A-Za-z0-9_-])"
_PROFILE_LINK = (
    r"(?:https?://|(?<![a-z0-9.-]))(?:[a-z-]{1,10}\.)?"
    r"(?:line\.me|lin\.ee|t\.me|telegram\.me|m\.me|wa\.me|instagram\.com|instagr\.am|facebook\.com|fb\.(?:com|me)"
    r"|threads\.(?:net|com)|twitter\.com|x\.com|plurk\.com|discord\.gg)/" + _URL_REST
)
_EMAIL = (
    r"[a-z0-9][a-z0-9._%+-]{0,63}"
    r"(?:[@＠]| ?[(\[（](?:at|小老鼠)[)\]）] ?| ?小老鼠 ?| [@＠] )"
    r"(?:(?:[a-z0-9-]{1,63}\.){1,5}[a-z]{2,24}|gmail|yahoo|hotmail)(?![a-z])"
)
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_IPV4 = rf"(?<!\d)(?:(?<!\d\.)|(?=\d{{3}}))(?:{_OCTET}\.){{3}}(?:{_OCTET}(?!\d|\.\d)|\*|[xX]{{1,3}}\b)"
_IPV6 = r"(?<![0-9a-z:])[23][0-9a-f]{3}(?:(?::[0-9a-f]{1,4}){7}|(?::[0-9a-f]{1,4}){1,6}::[0-9a-f:]{0,29})"

_GAP = r"[ \u3000.\-－–]?"
_COUNTRY = rf"[(（]?[+＋]?886[)）]?{_GAP}(?:\(0\)|0)?"
_MOBILE = (
    rf"(?:{_COUNTRY}|[0０])[9９]"
    rf"(?:\d\d{_GAP}\d{{3}}{_GAP}\d{{3}}|{_GAP}\d{{4}}{_GAP}\d{{4}}|\d\d(?:[ .\-]\d\d){{3}})"
)
_AREA = r"(?:37|49|8[29]|[2-8２-８])"
_LANDLINE = (
    rf"(?:{_COUNTRY}{_AREA}{_GAP}|[(（][0０]{_AREA}[)）] ?|[0０]{_AREA}{_GAP})"
    rf"[2-9２-９]\d{{2,3}}[ \-－]?(?!9595)\d{{4}}"
)
# Helplines match neither kind: they are short, open with 0800 or, as Lifeline's branches do, end in 9595.
_PHONE = rf"(?<!\d)(?<!0\.)(?:{_MOBILE}|{_LANDLINE})(?!\d)"

_HANDLE = r"@?[a-z0-9_][a-z0-9_.\-]{1,38}[a-z0-9_](?![a-z0-9_]|://)"
_APP = r"(?<![a-z])(?:line|ig|instagram|telegram|tg|wechat|skype|discord|fb|facebook|threads|twitter|msn)"
_CHINESE_APP = r"(?:微信|哀居|唉居|臉書|推特|即時通|(?<![依信仰耍無倚])賴)"
_SPACE = r"[ \u3000]{0,3}"
_NAMED_HANDLE = (
    rf"(?P<app>(?:{_APP}|{_CHINESE_APP}){_SPACE})"
    rf"(?P<cue>(?:的?(?:id(?![a-z])|帳號|號碼?){_SPACE})?(?:(?:[:：=]|是|為|請?搜尋?){_SPACE})?)"
    rf"(?P<handle>{_HANDLE})"
)
_AT_HANDLE = r"(?<![a-z0-9@/_.])[@＠][a-z][a-z0-9_.]{2,30}[a-z0-9_](?![a-z0-9_@])"
_AMOUNT = re.compile(r"[\d.\-]{1,10}[a-z]{0,3}", re.IGNORECASE)


def _mask_named_handle(match: re.Match[str]) -> str:
    app, cue, handle = match.group("app", "cue", "handle")
    # "LINE Pay", "line 100" and "IG story" name nobody: without a cue, only the look of a handle counts.
    set_apart = not (app[-1].isascii() and app[-1].isalpha()) or handle.startswith("@")
    looks_like_one = re.search(r"[\d_@]|\w\.\w", handle) and not _AMOUNT.fullmatch(handle)
    return f"{app}{cue}{ID_MASK}" if cue or (set_apart and looks_like_one) else match[0]


_MASKS: tuple[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]], ...] = (
    (re.compile(f"{_PTT_LINK}|{_PROFILE_LINK}", re.IGNORECASE), "[link]"),
    (re.compile(f"{_ARTICLE_ID}|{_AID}"), "[link]"),
    (re.compile(rf"(?<![a-z0-9]){_EMAIL}", re.IGNORECASE), "[email]"),
    (re.compile(f"{_IPV4}|{_IPV6}", re.IGNORECASE), "[ip]"),
    (re.compile(_PHONE), "[phone]"),
    (re.compile(_NAMED_HANDLE, re.IGNORECASE), _mask_named_handle),
    (re.compile(_AT_HANDLE, re.IGNORECASE), ID_MASK),
)


def mask(text: str) -> str:
    """Hide e-mail and IP addresses, phone numbers, messenger ids, and links to PTT articles or profiles."""
    for pattern, replacement in _MASKS:
        text = pattern.sub(replacement, text)
    return text
