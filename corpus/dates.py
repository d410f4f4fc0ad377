"""Dates as PTT, ISO 8601, Excel and the 民國 calendar write them. None is guessed."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone

from corpus.posts import TAIPEI
from corpus.rows import BadRowError, plain

MINGUO_YEAR_ZERO = 1911
YEARS = range(1970, 2100)
EXCEL_DAY_ZERO = datetime(1899, 12, 30, tzinfo=TAIPEI)
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
REMEDY = "Write it as 2026-03-01 18:30, or leave dates out with `--column posted_at=`."

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CLOCK = re.compile(
    r"t?(?P<before>上午|下午)? ?(?P<hour>\d\d?)[:時點](?P<minute>\d\d?)"
    r"(?:[:分](?P<second>\d\d?)(?:\.\d+)?)?[分秒]?"
    r" ?(?P<after>[ap]m|上午|下午)? ?(?P<utc>z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d))?(?: ?cst)?"
)
_WEEKDAY = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|週)[一二三四五六日天]|\([一二三四五六日]\)"
)
_MONTH = re.compile(rf"(?<![a-z])({'|'.join(MONTHS)})[a-z]*")
_THREE_NUMBERS = re.compile(r"(民國|西元)?\W*(\d{1,4})[\W年]+(\d\d?)[\W月]+(\d{1,4})[\W日號]*")


def is_clock(cell: object) -> bool:
    """Whether it is a time of day alone, as in a column beside the date's."""
    return isinstance(cell, time) or (isinstance(cell, str) and bool(_CLOCK.fullmatch(_spelt(cell))))


def moment(cell: object) -> datetime:
    """A time with no zone is Taipei's."""
    try:
        found = _read(_spelt(cell))
    except (ValueError, OverflowError):
        found = None
    if not found or found.year not in YEARS:
        # The value is not shown, since a wrong column could hold a post's text.
        raise BadRowError(f"its date is not a whole, real date. {REMEDY}")
    return found


def _spelt(cell: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", plain(str(cell))).split()).lower()


def _read(written: str) -> datetime:
    if _NUMBER.fullmatch(written):
        return _from_number(written)
    with suppress(ValueError):
        found = datetime.fromisoformat(written.upper())
        if found.year in YEARS:
            return found if found.tzinfo else found.replace(tzinfo=TAIPEI)
    if len(written) > 80:
        raise ValueError
    clock = _CLOCK.search(written)
    day = _day(_WEEKDAY.sub("", written.replace(clock[0], " ") if clock else written).strip(" ,"))
    return datetime.combine(day, _time(clock) if clock else time(tzinfo=TAIPEI))


def _from_number(written: str) -> datetime:
    """Within `YEARS`, the number of digits tells each kind from the others."""
    number, digits = float(written), written.partition(".")[0]
    match len(digits):
        case 5:
            return EXCEL_DAY_ZERO + timedelta(seconds=round(number * 86400))
        case 7 | 8:
            return datetime.combine(_day(f"{digits[:-4]}/{digits[-4:-2]}/{digits[-2:]}"), time(), TAIPEI)
        case 9 | 10:
            return datetime.fromtimestamp(number, TAIPEI)
        case 13:  # As pandas writes JSON.
            return datetime.fromtimestamp(number / 1000, TAIPEI)
    raise ValueError


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if (half := clock["before"] or clock["after"]) and hour <= 12:
        hour = hour % 12 + 12 * (half in ("pm", "下午"))
    offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    zone = timezone(-offset if clock["sign"] == "-" else offset) if clock["sign"] or clock["utc"] else TAIPEI
    return time(hour, int(clock["minute"]), int(clock["second"] or 0), tzinfo=zone)


def _day(written: str) -> date:
    if month := _MONTH.search(written):
        year, day = sorted(re.findall(r"\d+", written), key=len, reverse=True)
        if len(year) != 4:
            raise _ambiguous(f"{day} and {year} of {month[1].title()}", "either could be the year")
        return date(int(year), MONTHS.index(month[1]) + 1, int(day))
    if not (numbers := _THREE_NUMBERS.fullmatch(written)):
        raise ValueError
    first, second, third = map(int, numbers.group(2, 3, 4))
    if numbers[1] == "民國" or len(numbers[2]) > 2:
        return date(first + MINGUO_YEAR_ZERO if first < 1000 else first, second, third)
    if len(numbers[4]) != 4:
        raise _ambiguous(written, "its year has two digits, and could be of either calendar")
    if first != second and max(first, second) <= 12:
        raise _ambiguous(written, "the day or the month could come first")
    return date(third, min(first, second), max(first, second))


def _ambiguous(written: str, reason: str) -> BadRowError:
    return BadRowError(f"the date {written} is ambiguous: {reason}. {REMEDY}")
