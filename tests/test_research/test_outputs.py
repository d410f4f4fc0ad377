"""`mhl export`, `mhl report` and the cookbook."""

import csv
import json
import re
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner
from pyarrow import parquet

from corpus.findings import Finding, Passage
from mhl import formats
from mhl.cli import cli
from store.connection import StoreError
from store.exports import Column
from store.writes import save_verdicts
from tests.test_research.helpers import HELP, label_truly, post, total
from tests.test_store.helpers import NOON, ask

FORMULA = '=HYPERLINK("x") 憂鬱😀,\n第二行 <b>'
NUMBER_LIKE = "1234e56789012345"


@pytest.fixture
def run(engine, database_url):
    posts = [
        post(1, True, "disorder", content=FORMULA, author=NUMBER_LIKE),
        post(2, False, board="sad", posted_at=None),
    ]
    save_verdicts(engine, posts, audit_rate=1)
    label_truly(engine)

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(
            cli, list(map(str, arguments)), env={"MHL_DATABASE_URL": database_url}, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.output

    return invoke


def read(path):
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    if path.suffix == ".csv":
        assert path.read_bytes().startswith(b"\xef\xbb\xbf")
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    found = []
    for sheet in openpyxl.load_workbook(path):
        assert all(cell.data_type != "f" for row in sheet for cell in row)
        names, *lines = sheet.values
        found += [dict(zip(names, line, strict=True)) for line in lines]
    return found


@pytest.mark.parametrize("suffix", formats.WRITERS)
def test_an_export_holds_what_identifies_a_post_only_if_asked(run, engine, tmp_path, suffix):
    plain, full = tmp_path / f"plain{suffix}", tmp_path / f"full{suffix}"
    run("export", "--out", plain)
    first, second = read(plain)
    assert not {"article_id", "url", "posted_at", "post_id"} & set(first)
    assert str(first).isascii()
    analysed = ("valence", "cause_emotions", "questions", "affect_model")
    assert [str(first[name]) for name in analysed] == ["2.5", "sadness", "diagnosis; treatment", "first"]
    assert not any(second[name] for name in analysed)
    assert str(first["day"]).startswith("2026-03-01") and not second["day"]
    assert [str(first[name]).lower() for name in ("disorder", "disorder_score", "emotion_audit_label")] == [
        "true",
        "0.97",
        "false",
    ]
    assert [row["column"] for row in read(tmp_path / f"{plain.name}.codebook.csv") if row["meaning"]] == list(
        first
    )
    assert plain.stat().st_mode & 0o077 == 0

    run(
        "export",
        "--out",
        full,
        "--with-text",
        "--with-ids",
        "--board",
        "PROZAC",
        "--flagged",
        "--until",
        "2026-03-01",
    )
    [row] = read(full)
    guard = "'" if suffix == ".csv" else ""
    assert (row["content"], row["author"]) == (guard + FORMULA, guard + NUMBER_LIKE)
    assert row["causes"].split("\n") == [
        f"sadness: {FORMULA[10:18]} ← {cause}" for cause in (FORMULA[:9], "近況")
    ]
    assert row["url"] == "https://www.ptt.cc/bbs/prozac/M.1.A.001.html"
    assert re.match(r"2026-03-01.12:00:00", str(row["posted_at"]))
    assert ask(engine, "SELECT description LIKE '%with_text%' FROM exports ORDER BY exported_at") == [
        ("false",),
        ("true",),
    ]


def test_a_slip_is_refused_and_leaves_no_file(run, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("mine")
    assert "--force" in run("export", "--out", mine, status=1)
    assert ".parquet" in run("export", "--out", tmp_path / "a.sav", status=1)
    assert "prozac, sad" in run("export", "--out", tmp_path / "a.csv", "--board", "prozak", status=1)
    assert "no folder" in run("export", "--out", tmp_path / "no/a.csv", status=1)
    assert "these days" in run("report", "--out", tmp_path / "a.html", "--since", "2026-04-01", status=1)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.csv", "mine")]


def test_xlsx_goes_on_in_another_sheet_and_says_what_it_cut(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(formats, "SHEET_ROWS", 2)
    texts = ["😀" * 20_000, "<r>&</r>", "{=1}"]
    formats.write_xlsx(tmp_path / "a.xlsx", [Column("t", "text", "", "")], [[(text,) for text in texts]])
    long, *others = (row["t"] for row in read(tmp_path / "a.xlsx"))
    assert long == "😀" * 16_381 + formats.CUT_MARK
    assert [text.strip() for text in others] == texts[1:]
    assert "too long" in caplog.text


@pytest.mark.parametrize("write", formats.WRITERS.values())
def test_a_failure_in_the_middle_is_not_taken_for_the_end(tmp_path, write):
    def batches():
        yield [(date(2026, 3, 1),)]
        raise StoreError

    with pytest.raises(StoreError):
        write(tmp_path / "a", [Column("day", "date", "", "")], batches())


@pytest.mark.parametrize(("language", "needed"), [("en", "needs 20 more labels"), ("zh", "還需 20 筆標註")])
def test_the_report_is_one_file_with_its_methods_and_no_text(run, engine, tmp_path, language, needed):
    save_verdicts(engine, [post(n, True, board="new") for n in range(50)], audit_rate=1)
    run("report", "--out", tmp_path / "r.html", "--language", language)
    page = (tmp_path / "r.html").read_text("utf-8")
    methods = page.partition('id="methods"')[2]
    assert all(fact in methods for fact in ("tiny", str(NOON.date()), "52", "prozac", "Jeffreys"))
    assert all(part in page for part in ("<svg", "<table", "(100.0%–100.0%)", needed, "of-valence"))
    assert not re.search(r"src=|href=|url\(|HYPERLINK|" + NUMBER_LIKE, page)


def test_the_cookbooks_sql_runs_and_its_weighted_rate_is_ours(engine):
    emotion = {"emotion": Finding(True, 0.9, (Passage("title", 0, 2),))}
    posts = [
        post(n, n < 4, "disorder" * (n % 3 == 0), findings=HELP | emotion if n < 2 else {}) for n in range(9)
    ]
    save_verdicts(engine, posts, audit_rate=1)
    label_truly(engine)
    page = (Path(__file__).parents[2] / "docs/cookbook.md").read_text("utf-8")
    results = {query: ask(engine, query) for query in re.findall(r"```sql\n(.*?)```", page, re.DOTALL)}
    assert len(results) > 5
    assert all(results.values())
    [[(_, rate)]] = [found for query, found in results.items() if "AS corrected" in query]
    assert float(rate) == pytest.approx(total(engine).prevalences["disorder"].estimate.value)
