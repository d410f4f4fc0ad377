import json

from click.testing import CliRunner

from detector import scanning
from mhl.cli import cli

PAGE = """<html><head><link rel="canonical" href="/bbs/Diary/M.1700000000.A.ABC.html"></head><body>
<div id="main-content"><div class="article-metaline"><span class="article-meta-tag">作者</span>
<span class="article-meta-value">madeup01 (小編)</span></div>今天我在家哭
--
<span class="f2">※ 發信站: 批踢踢實業坊(ptt.cc), 來自: 192.0.2.1 (臺灣)
</span></div></body></html>"""


def scan(model, *arguments, lines=()):
    command = ["scan", *map(str, arguments), "--model", str(model.path)]
    return CliRunner().invoke(cli, command, input="\n".join(lines), catch_exceptions=False)


def test_each_post_gets_a_line_in_order_across_batches(toy_model, monkeypatch):
    monkeypatch.setattr(scanning, "BATCH_POSTS", 3)
    lines = [json.dumps({"id": n, "content": "今天我在家哭" if n % 2 else "今天下雨"}) for n in range(20)]
    result = scan(toy_model, "-", "--jsonl", lines=lines)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["id"], each["emotion"]["flag"]) for each in records] == [(str(n), n % 2) for n in range(20)]
    assert list(records[1]) == ["id", "disorder", "emotion", "help_seeking"]
    assert records[1]["emotion"]["evidence"] == ["今天我在家哭"]
    assert records[0]["emotion"] == {"flag": False, "score": 0, "evidence": []}


def test_a_saved_page_gives_its_authors_words_alone(toy_model, tmp_path):
    (tmp_path / "page.html").write_text(PAGE, encoding="utf-8")
    record = json.loads(scan(toy_model, tmp_path / "page.html", "--jsonl", "--with-text").stdout)
    assert (record["id"], record["board"], record["content"]) == (
        "M.1700000000.A.ABC",
        "Diary",
        "今天我在家哭",
    )
    assert record["posted_at"] == "2023-11-15T06:13:20+08:00"
    assert record["emotion"]["flag"]


def test_bad_rows_and_pages_are_named_and_cost_no_others(toy_model, tmp_path):
    (tmp_path / "other.html").write_text("<html>Something else</html>")
    result = scan(toy_model, tmp_path / "other.html", "-", "--jsonl", lines=["oops", '{"content": "下雨"}'])
    assert result.exit_code == 1
    assert len(result.stdout.splitlines()) == 1
    page, row = result.stderr.splitlines()
    assert "other.html" in page and "line 1" in row


def test_the_table_shows_answers_and_no_terminal_escapes(toy_model):
    result = scan(toy_model, "-", lines=[json.dumps({"id": "\x1b[2J[bold]a", "content": "我在家哭"})])
    assert "yes" in result.stdout and "我在家哭" in result.stdout and "[bold]a" in result.stdout
    assert "\x1b" not in result.stdout
