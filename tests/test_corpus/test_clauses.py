import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.clauses import find_clauses, find_segments, words_of
from tests.shared_data import SHARED, needs_real_data

texts = st.text("我今天很累睡不著，。！？ \n\r、「」～ab19.:", max_size=200)
seeded = settings(derandomize=True, max_examples=200, deadline=None)


def clauses(text):
    return [text[start:end] for start, end in find_clauses(text)]


def segments(text, length, keep_digits=True):
    found = find_segments(text, length, keep_digits=keep_digits)
    words = [[words_of(each, keep_digits=keep_digits) for each in clauses(text[a:b])] for a, b in found]
    return [" ".join(each) for each in words]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("好累，想睡；但是不行。為什麼？煩！", ["好累", "想睡", "但是不行", "為什麼", "煩"]),
        ("頭痛 耳鳴\u3000手抖\n\n還有失眠", ["頭痛", "耳鳴", "手抖", "還有失眠"]),
        ("昨晚打了 1925 聊很久", ["昨晚打了 1925 聊很久"]),
        ("10:30吃了0.5顆...還是醒著", ["10:30吃了0.5顆", "還是醒著"]),
        ("短短一行\r\n下一行", ["短短一行", "下一行"]),
        ("字" * 38 + "憂\n鬱症，後來", ["字" * 38 + "憂\n鬱症", "後來"]),
        ("字" * 38 + "憂\r\n鬱症", ["字" * 38 + "憂\r\n鬱症"]),
        ("字" * 38 + "。\n下一句", ["字" * 38, "下一句"]),
        ("字" * 39 + "\n\n新段落", ["字" * 39, "新段落"]),
        ("他說「別哭！」我就哭了", ["他說「別哭！」", "我就哭了"]),
        (" \n。", []),
    ],
)
def test_clauses_end_at_pauses_but_not_at_wraps(text, expected):
    assert clauses(text) == expected


def test_each_clause_starts_the_shortest_segment_that_is_long_enough():
    assert segments("早上起不來，頭暈 想吐，請了半天假", 6) == [
        "早上起不來 頭暈",
        "頭暈 想吐 請了半天假",
        "想吐 請了半天假",
    ]


def test_a_short_tail_joins_the_segment_before_it():
    assert segments("今天又是漫長的一天，想哭", 6) == ["今天又是漫長的一天 想哭"]


def test_a_short_post_is_one_segment():
    assert segments("好累，想哭", 15) == ["好累 想哭"]


def test_digits_are_kept_unless_asked():
    assert segments("我打了1925～", 15) == ["我打了1925"]
    assert segments("我打了1925～", 15, keep_digits=False) == ["我打了"]


@needs_real_data
def test_the_worked_example_of_the_thesis_comes_out():
    thesis = (SHARED / "papers" / "1-is-ipet-mental-health.txt").read_text(encoding="utf-8")
    table = thesis[thesis.rindex("表 3.2 處理流程範例") :].splitlines()
    post = next(line for line in table if line.startswith("發文")).split("\t")[1]
    steps = [re.findall("“(.+?)”", next(line for line in table if line.startswith(f"{n}\t"))) for n in (1, 3)]
    found = segments(post, 15, keep_digits=False)
    assert [*map(words_of, clauses(post))] == [*map(words_of, steps[0])]
    assert found[:3] + found[-2:] == steps[1]


@seeded
@given(texts)
def test_clauses_are_in_order_and_lose_no_word(text):
    edges = [edge for span in find_clauses(text) for edge in span]
    assert edges == sorted(edges)
    assert words_of("".join(clauses(text))) == words_of(text)


@seeded
@given(texts, st.integers(1, 30))
def test_segments_cover_every_word_and_reach_the_minimum(text, minimum):
    found = find_segments(text, minimum)
    covered = {place for start, end in found for place in range(start, end)}
    assert all(place in covered for place, character in enumerate(text) if character.isalnum())
    assert all(len(words_of(text[start:end])) >= min(minimum, len(words_of(text))) for start, end in found)
