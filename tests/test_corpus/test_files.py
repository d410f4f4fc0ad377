import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.errors import MhlError
from corpus.files import MAX_LINE_BYTES, read_rows
from corpus.posts import MAX_POST_CHARACTERS

GOOD = '{"id": 7, "content": "今天下雨"}'.encode()


def read(path, data):
    path.write_bytes(data)
    problems = []
    return [post for post, _ in read_rows(path, problems.append)], [str(problem) for problem in problems]


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    saved = b"\xef\xbb\xbf" + GOOD + b"\r\n\r\n" + GOOD
    assert read(tmp_path / "a.jsonl", saved) == read(
        tmp_path / "b.jsonl.gz", gzip.compress(GOOD + b"\n" + GOOD)
    )


def test_only_the_content_is_needed_and_times_are_in_taipei(tmp_path):
    line = b'\n{"content": "x", "title": null, "posted_at": "2026-03-01T08:00:00"}'
    [post], problems = read(tmp_path / "a.jsonl", line)
    assert (post.id, post.title, post.posted_at.isoformat()) == ("a.jsonl:2", "", "2026-03-01T08:00:00+08:00")
    assert not problems


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{not json", "malformed"),
        (b"[1]", "object"),
        (b'{"title": "x"}', "content"),
        (b'{"content": 3}', "content"),
        ('{"content": "今天"}'.encode("cp950"), "not UTF-8"),
        (json.dumps({"content": "x" * (MAX_POST_CHARACTERS + 1)}).encode(), "200,000"),
    ],
    ids=range(6),
)
def test_a_bad_line_is_named_and_costs_no_other(tmp_path, line, cause):
    posts, [problem] = read(tmp_path / "a.jsonl", b"\n".join([GOOD, line, GOOD]))
    assert len(posts) == 2
    assert "line 2" in problem and cause in problem


def test_an_endless_line_and_a_cut_archive_are_refused(tmp_path):
    with pytest.raises(MhlError, match="one post on a line"):
        read(tmp_path / "a.jsonl", b"x" * MAX_LINE_BYTES)
    with pytest.raises(MhlError, match="damaged"):
        read(tmp_path / "a.jsonl.gz", gzip.compress(GOOD)[:-9])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text(), max_size=4), st.booleans())
def test_any_text_comes_back_as_it_was_written(tmp_path_factory, contents, escape):
    lines = [json.dumps({"content": content}, ensure_ascii=escape) for content in contents]
    posts, problems = read(tmp_path_factory.getbasetemp() / "any.jsonl", "\n".join(lines).encode())
    assert ([post.content for post in posts], problems) == (contents, [])
