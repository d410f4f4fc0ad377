"""Articles as other crawlers save them."""

import json
from dataclasses import replace
from datetime import datetime

import pytest
from click.testing import CliRunner

from corpus.posts import TAIPEI, Post
from mhl import inputs
from mhl.cli import cli
from tests.test_corpus.articles import JWLIN_ARTICLE, OWN_WORDS, RAW_ARTICLE

WHEN = datetime(2026, 3, 1, 18, 30, tzinfo=TAIPEI)
POST = Post("M.1772361000.A.1B2", OWN_WORDS.replace("\n", " "), "Re: [心情] 下雨天", "Diary", posted_at=WHEN)


def read(path, text):
    path.write_text(text, "utf-8")
    return list(inputs.Reader().posts([path], pytest.fail))


@pytest.mark.parametrize("date", [JWLIN_ARTICLE["date"], "", "Sun Mar  1 18:3"])
@pytest.mark.parametrize(
    "frame", ["%s", '{"articles": [%s]}', '{"articles": [{"error": "invalid url"},\n%s,\n]}']
)
def test_jwlins_output_gives_the_authors_words(tmp_path, caplog, frame, date):
    assert read(tmp_path / "a.json", frame % json.dumps(JWLIN_ARTICLE | {"date": date})) == [POST]
    assert ("entry 1" in caplog.text) == ("error" in frame)


def test_a_raw_article_gives_its_header_and_its_authors_words(tmp_path):
    row = {"id": POST.id, "board": "Diary", "content": RAW_ARTICLE}
    assert read(tmp_path / "a.json", json.dumps(row, indent=2)) == [replace(POST, content=OWN_WORDS)]
    assert read(tmp_path / "a.json", json.dumps(row | {"content": " ".join(RAW_ARTICLE.split())})) == [POST]


def test_the_text_of_a_page_loses_its_header(tmp_path):
    header = f"作者madeup01 (山羊先生)看板Diary標題{POST.title}時間Sun Mar  1 18:30:00 2026"
    [post] = read(tmp_path / "a.txt", header + OWN_WORDS)
    assert (post.title, post.posted_at, post.content) == (POST.title, WHEN, OWN_WORDS)


@pytest.mark.parametrize("row", [{"content": "> 一\n二\n--\n三"}, {"content": "症狀 : 失眠", "messages": []}])
def test_other_text_is_left_as_it_is(tmp_path, row):
    assert read(tmp_path / "a.jsonl", json.dumps(row))[0].content == row["content"]


def test_a_huge_page_is_refused(tmp_path):
    with (path := tmp_path / "a.html").open("wb") as file:
        file.truncate(10**8)
    assert "over 8 MiB" in CliRunner().invoke(cli, ["scan", str(path)]).stderr


def test_scan_takes_the_options_and_shows_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "PROGRESS_SECONDS", -1)
    (path := tmp_path / "a.csv").write_text("序,貼文\n5,下雨", "cp950")
    flags = ["--column", "內文=貼文", "--column", "ID=序", "--encoding", "big5", "--jsonl"]
    result = CliRunner().invoke(cli, ["scan", str(path), *flags])
    assert (result.exit_code, json.loads(result.stdout)["id"]) == (0, "5")
    assert "1 posts" in result.stderr
    for flag in ("--column", "--encoding"):
        assert CliRunner().invoke(cli, ["scan", str(path), flag, "hex"]).exit_code == 2


@pytest.mark.parametrize("prefilter", ["learnt", "keywords"])
@pytest.mark.parametrize(
    "texts",
    [
        ("我被醫生診斷為憂鬱症，每週都去諮商，還是很難過", "我被医生诊断为忧郁症，每周都去咨商，还是很难过"),
        ("我被診斷有PTSD和ADHD，吃了20mg的藥", "我被診斷有ＰＴＳＤ和ＡＤＨＤ，吃了２０ｍｇ的藥"),
    ],
)
def test_simplified_and_full_width_forms_score_as_the_ordinary_ones(texts, prefilter):
    lines = "\n".join(json.dumps({"content": text}) for text in texts)
    result = CliRunner().invoke(cli, ["scan", "-", "--jsonl", "--prefilter", prefilter], input=lines)
    ordinary, other = (
        [finding["score"] for finding in list(json.loads(line).values())[1:]]
        for line in result.stdout.splitlines()
    )
    assert ordinary == pytest.approx(other, abs=0.005) and ordinary[0] > 0.5
