import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.findings import Candidate, Passage
from corpus.posts import MAX_POST_CHARACTERS, Post, SetAside
from stream.cluster import messages
from stream.cluster.messages import BadMessageError, CandidateMessage, DeadLetter, PostMessage, Record
from tests.test_cluster.posts import DISTRESS, NOON, assert_no_text, post

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)
json_values = st.recursive(
    st.none() | st.integers() | st.just(DISTRESS),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["id", "content", "post", "posted_at", "passages", DISTRESS]), inner
        )
    ),
    max_leaves=8,
)


def candidate_json(**fields):
    return {"version": 1, "model": "m", "candidate": {"post": {"id": "1", "content": DISTRESS}} | fields}


@quick
@given(st.text(), st.text())
def test_a_post_survives_the_journey(title, content):
    sent = post(1, content, title=title)
    assert messages.decode(messages.post_record("t", sent).value, PostMessage).post == sent


def test_version_one_stays_readable_and_unknown_fields_are_ignored():
    written = """{"version": 1, "model": "m", "later": 1, "candidate": {
        "post": {"id": "M.1", "content": "內文", "title": "題", "board": "b", "author": "a",
                 "posted_at": "2026-03-01T12:00:00+08:00"},
        "aspects": ["disorder"], "passages": [{"field": "content", "start": 0, "end": 2}]}}"""
    expected = Candidate(
        Post("M.1", "內文", "題", "b", "a", NOON), ("disorder",), (Passage("content", 0, 2),)
    )
    assert messages.decode(written.encode(), CandidateMessage) == CandidateMessage(1, "m", expected)


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (None, "empty"),
        (b"\xff\xfe", "malformed"),
        (b'{"version": 1, "model": "\xff"}', "malformed"),
        pytest.param(b'{"x":' + b"[" * 100_000, "malformed", id="deep"),
        ({"model": "m"}, "version"),
        ({"version": 0}, "version"),
        ({"version": 2, "model": []}, "version 2.*Upgrade"),
        (candidate_json(post={"id": "", "content": ""}), "id is missing"),
        (candidate_json(post={"id": "1", "content": "x" * (MAX_POST_CHARACTERS + 1)}), "longer than"),
        (candidate_json(aspects=["disorder"]), "no passage"),
        (candidate_json(passages=[{"field": "title", "start": 0, "end": 1}]), "outside"),
        (candidate_json(passages=[{"field": DISTRESS, "start": 0, "end": 1}]), r"passages\[0\].field"),
    ],
)
def test_a_bad_message_has_a_reason_without_its_text(value, reason):
    with pytest.raises(BadMessageError, match=reason) as caught:
        messages.decode(json.dumps(value).encode() if isinstance(value, dict) else value, CandidateMessage)
    assert_no_text(str(caught.value))


@quick
@given(st.binary() | json_values.map(lambda value: json.dumps({"version": 1, "post": value}).encode()))
def test_any_message_is_either_a_post_or_a_dead_letter(value):
    good, dead = messages.decode_all([Record("t", DISTRESS.encode(), value)], PostMessage)
    assert len(good) + len(dead) == 1
    for letter in dead:
        assert letter.original.value == value
        assert_no_text(repr(letter.set_aside))


def test_a_dead_letter_keeps_its_message_and_names_its_post():
    record = messages.post_record("ptt.posts", post(7))
    letter = DeadLetter.read(DeadLetter.of(record, "Why.").to_record("ptt.dead"))
    assert letter == DeadLetter(record, SetAside("prozac", "M.7", "Why."))


def test_a_stray_message_among_the_dead_letters_is_listed_too():
    letter = DeadLetter.read(Record("ptt.dead", None, DISTRESS.encode()))
    assert "not a dead letter" in letter.set_aside.reason
