from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.dates import moment
from corpus.posts import TAIPEI
from corpus.rows import BadRowError


@pytest.mark.parametrize(
    "cell",
    [
        "Sat Mar 14 18:30:00 2026",
        "2026-03-14T18:30:00",
        "2026-03-14T10:30:00.000Z",
        "2026-03-14 18:30:00+08",
        "2026-03-14 10:30:00 UTC",
        "Sat, 14 Mar 2026 05:30:00 -0500",
        "2026/3/14 18:30",
        "2026/3/14 下午 06:30:00",
        "2026年3月14日 星期六 18時30分",
        "3/14/2026 6:30 PM",
        "14.03.2026 18:30",
        "115/03/14 18:30",
        "民國１１５年３月１４日 下午6:30",
        46095.770833333,
        "1773484200",
        1773484200000,
        datetime(2026, 3, 14, 18, 30),  # noqa: DTZ001
    ],
)
def test_each_spelling_gives_the_same_moment(cell):
    assert moment(cell) == datetime(2026, 3, 14, 18, 30, tzinfo=TAIPEI)


@pytest.mark.parametrize(
    "cell", ["民國99年3月1日", "099.03.01", "0990301", 20100301, "1-Mar-2010", date(2010, 3, 1)]
)
def test_a_day_begins_at_midnight_in_taipei(cell):
    assert moment(cell) == datetime(2010, 3, 1, tzinfo=TAIPEI)


@pytest.mark.parametrize("cell", ["01/02/2026", "99/3/1", "3/1/26 18:30", "1-Mar-26"])
def test_an_ambiguous_date_is_not_guessed(cell):
    with pytest.raises(BadRowError, match=r"ambiguous.*2026-03-01"):
        moment(cell)


@pytest.mark.parametrize("cell", ["3/01", "2026-02-30", "18:30", "2026", "昨天", "2026/3/1 25:00", True])
def test_anything_else_is_refused(cell):
    with pytest.raises(BadRowError, match="not a whole, real date"):
        moment(cell)


@settings(derandomize=True, deadline=None)
@given(st.integers(10**9, 4 * 10**9))
def test_any_moment_comes_back(seconds):
    when = datetime.fromtimestamp(seconds, TAIPEI)
    minguo = f"民國{when.year - 1911}年{when.month}月{when.day}日 {when:%H:%M:%S}"
    for cell in (when.ctime(), when.isoformat(), f"{when:%Y/%m/%d %I:%M:%S %p}", minguo):
        assert moment(cell) == when


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0123456789/-:. +TZ年月日民國mar", max_size=24))
def test_any_text_is_a_date_or_a_bad_row(cell):
    try:
        assert moment(cell).tzinfo
    except BadRowError as error:
        assert "2026-03-01" in str(error)
