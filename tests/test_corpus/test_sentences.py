import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.clauses import find_clauses, words_of
from corpus.sentences import find_sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("今天下雨，我在家看書。明天會放晴嗎？", ["今天下雨，我在家看書。", "明天會放晴嗎？"]),
        ("唉\n今天又下雨了\n\n明天會放晴吧", ["唉\n今天又下雨了", "明天會放晴吧"]),
        ("他說「我先走了。」我沒有回答", ["他說「我先走了。」", "我沒有回答"]),
        ("今天下雨 我在家看書 明天放晴 我要出門", ["今天下雨 我在家看書", "明天放晴 我要出門"]),
        ("吃了0.5顆，還是醒著...天亮了", ["吃了0.5顆，還是醒著...", "天亮了"]),
        (" 。\n-----", []),
    ],
)
def test_sentences_end_at_stops_and_line_ends_within_the_lengths(text, expected):
    assert [text[start:end] for start, end in find_sentences(text, 4, 14)] == expected


def test_a_wrapped_line_is_one_sentence():
    text = "雨" * 38 + "\n還在下"
    assert find_sentences(text, 4, 64) == [(0, len(text))]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("雨a1.，。！」 \n", max_size=60))
def test_each_clause_with_a_word_lies_in_one_sentence(text):
    sentences = find_sentences(text, 3, 12)
    for start, end in find_clauses(text):
        if words_of(text[start:end]):
            assert sum(first <= start and end <= last for first, last in sentences) == 1
