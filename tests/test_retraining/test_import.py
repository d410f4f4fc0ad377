import json
import random
import re
import subprocess
import sys

import pytest

from corpus.errors import MhlError
from corpus.privacy import load_key, pseudonym
from mhl.formats import WRITERS
from mhl.rates.series import read_series
from store import audit, labels, tables
from store.connection import transaction
from store.counts import Scope
from store.writes import save_verdicts
from tests.test_corpus.articles import JWLIN_ARTICLE, OWN_WORDS, RAW_ARTICLE
from tests.test_detector.test_scan_command import PAGE
from tests.test_retraining.helpers import labelled, renamed, run, save
from tests.test_store.helpers import ask, rows, verdict
from training.labels import read_examples

ARTICLE = "M.1700000000.A.1B2"


def everything(engine):
    names = (table.fullname for table in tables.metadata.sorted_tables)
    return {name: sorted(rows(engine, f"TABLE {name}"), key=str) for name in names}


def test_a_post_is_masked_and_its_evidence_still_points_at_its_words(settings, engine, tmp_path):
    content = "我是someone77，寫信到someone@example.org。我有憂鬱症，電話0912-345-678找我。我一直哭"
    row = {"id": ARTICLE, "board": "prozac", "author": "Someone77", "content": content}
    row |= {"disorder": 1, "disorder_evidence": ["我有憂鬱症", "example.org。我有", "電話0912"]}
    run(
        "import",
        save(tmp_path / "a.jsonl", [row | {"emotion": 1, "emotion_evidence": ["我一直哭"], "help": 0}]),
    )
    (stored,) = labels.read_settled(engine, labels.IMPORT)
    assert stored.post.content == "我是[id]，寫信到[email]。我有憂鬱症，電話[phone]找我。我一直哭"
    assert stored.post.author == pseudonym(load_key(settings.home), "someone77")
    assert {
        name: [e.quote(stored.post) for e in label.evidence] for name, label in stored.labels.items()
    } == {
        "disorder": ["我有憂鬱症", "[email]。我有", "電話[phone]"],
        "emotion": ["我一直哭"],
        "help_seeking": [],
    }
    assert ask(engine, "SELECT flags FROM imported_posts") == [("{disorder,emotion}",)]


def test_importing_twice_changes_nothing_and_needs_no_pytorch(settings, engine, tmp_path):
    files = save(tmp_path / "a.jsonl", labelled(9)), save(tmp_path / "b.jsonl", [{"content": "鬱"}])
    assert "10 new posts" in run("import", *files).stdout
    before = everything(engine)
    script = (
        "import sys; sys.modules['torch'] = sys.modules['sklearn'] = None; import mhl.cli; mhl.cli.main()"
    )
    again = subprocess.check_output([sys.executable, "-c", script, "import", *files], text=True)
    assert "0 new posts, 10 stored before" in again
    assert everything(engine) == before
    assert ask(engine, "SELECT board FROM imported_posts WHERE content = '鬱'") == [("imported",)]


def test_a_bad_row_is_named_and_costs_no_other(settings, engine, tmp_path):
    good = [{"id": "1", "content": "雨", "disorder": 1}, {"id": ARTICLE, "content": "書", "disorder": 0}]
    bad = [
        {"id": "no-text"},
        {"id": "vague", "content": "雨", "disorder": "maybe"},
        {"id": "misquoted", "content": "雨", "disorder": 1, "disorder_evidence": ["雪"]},
        {"id": "numbered", "content": "雨", "author": ["a"]},
        {"id": "nul", "content": "雨", "board": "a\0"},
        {"id": ARTICLE, "content": "另一篇", "disorder": 1},
    ]
    same_id = save(tmp_path / "b.jsonl", [{"id": "1", "content": "家", "disorder": 0}])
    errors = run("import", save(tmp_path / "a.jsonl", [good[1], *bad, good[0]]), same_id, status=1).stderr
    assert re.findall(r"a\.jsonl, line (\d)", errors) == list("234567")
    stored = labels.read_settled(engine, labels.IMPORT)
    assert {each.post.content: each.labels["disorder"].answer for each in stored} == {
        "雨": 1,
        "書": 0,
        "家": 0,
    }


def test_the_forgotten_are_erased_and_stay_out(settings, engine, tmp_path):
    posts = [{"id": ARTICLE, "board": "prozac", "content": "鬱"}, {"author": "someone77", "content": "哭"}]
    chosen = save(tmp_path / "a.jsonl", [post | {"disorder": 1} for post in posts])
    run("import", chosen)
    run("forget", ARTICLE, "someone77")
    assert "2 forgotten" in run("import", chosen).stdout
    assert "2 forgotten" in run("import", save(tmp_path / "b.jsonl", posts), "--archive").stdout
    assert rows(engine, "TABLE mhl_store.texts") == rows(engine, "TABLE mhl_store.labels") == []


def test_chosen_posts_are_in_no_count_and_keep_no_crawled_post_out(settings, engine, toy_model, tmp_path):
    def counts():
        views = ("posts", "findings", "evidence", "audit_sample", "daily_counts")
        series = read_series(engine, toy_model.manifest.aspects, Scope(), "month")
        run("export", "--out", tmp_path / "out.jsonl", "--force")
        return series, (tmp_path / "out.jsonl").read_text(), [ask(engine, f"TABLE {view}") for view in views]

    save_verdicts(engine, [verdict(1)], audit_rate=1)
    before = counts()
    post = {"board": "prozac", "author": "someone77", "posted_at": "2026-03-01T12:00:00", "content": "鬱診"}
    run("import", save(tmp_path / "a.jsonl", [post | {"id": ARTICLE, "disorder": 1}, post]))
    run("import", save(tmp_path / "b.jsonl", [post | {"content": "鬱哭"}]))
    assert counts() == before

    save_verdicts(engine, [verdict(2, id=ARTICLE)], audit_rate=1)
    assert rows(engine, "SELECT sum(posts) FROM daily_counts") == [(2,)]
    with transaction(engine) as connection:
        drawn = {audit.draw(connection, "", random.Random(0)) for _ in range(4)}
    assert drawn == {None, *(number for (number,) in rows(engine, "SELECT post_id FROM posts"))}


def test_an_archive_is_counted_once_and_its_labels_are_kept_apart(settings, engine, tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "看板,日期,內文,disorder\nprozac,115/3/1,鬱,1\nProzac,115/3/1,書,", "utf-8"
    )
    run("import", file)
    for expected in ("2 new posts, 0 stored", "0 new posts, 2 stored"):
        assert expected in run("import", file, "--archive").stdout
    assert ask(engine, "SELECT board, day, posts, disorder FROM daily_counts") == [
        ("prozac", "2026-03-01", "2", "1")
    ]
    assert [each.post.content for each in labels.read_settled(engine, labels.IMPORT)] == ["鬱"]


def test_a_post_is_the_same_in_any_file_and_row_numbers_do_not_collide(settings, engine, tmp_path):
    files = {
        "a.csv": "content,date\n鬱一,2026-03-01 08:00\n鬱二,",
        "reordered.tsv": "時間\t內文\n\t鬱二\n2026-03-01T00:00:00Z\t鬱一",
        "b.csv": "content\n鬱三",
        "rounded.csv": "id,content\n1.23457E+11,鬱四\n1.23457E+11,鬱五\nsomeone77,鬱六",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    assert "6 new posts, 2 stored before" in run("import", *(tmp_path / name for name in files)).stdout
    assert "someone77" not in str(everything(engine))


def test_raw_articles_and_pages_lose_what_the_crawler_drops(settings, engine, tmp_path):
    (folder := tmp_path / "saved").mkdir()
    (folder / "raw.txt").write_text(RAW_ARTICLE, "utf-8")
    (folder / "page.html").write_text(PAGE, "utf-8")
    signed = {
        "content": ": 別人的話\n\n我很鬱\n--\n簽名檔",
        "disorder": 1,
        "disorder_evidence": ["別人的話", "很鬱"],
    }
    save(folder / "signed.jsonl", [signed])
    pushed = JWLIN_ARTICLE | {"content": "我是山羊先生，謝謝helper，鬱"}
    (folder / "board.json").write_text(json.dumps({"articles": [pushed]}))
    run("import", folder)
    author = pseudonym(load_key(settings.home), "madeup01")
    assert set(rows(engine, "SELECT author, content FROM imported_posts")) == {
        (author, OWN_WORDS),
        (author, "今天我在家哭"),
        (author, "我是[id]，謝謝[id]，鬱"),
        (None, "我很鬱"),
    }
    (stored,) = labels.read_settled(engine, labels.IMPORT)
    assert [each.quote(stored.post) for each in stored.labels["disorder"].evidence] == ["很鬱"]


@pytest.mark.parametrize("suffix", WRITERS)
def test_an_export_reads_back_and_its_flags_are_no_labels(settings, engine, toy_model, tmp_path, suffix):
    author, texts = "1234e56789012345", ["=1+1 鬱,\n第二行😀", "-鬱", "'鬱", "@鬱"]
    stored = [
        verdict(n, id=f"M.170000000{n}.A.1B2", content=text * 9, author=author)
        for n, text in enumerate(texts)
    ]
    save_verdicts(engine, stored, audit_rate=1)
    run("export", "--out", out := tmp_path / f"out{suffix}", "--with-text", "--with-ids")
    assert "4 are flagged, and 0 have labels" in run("import", out).stdout
    columns = "SELECT board, author, posted_at, title, content FROM {} ORDER BY content"
    assert rows(engine, columns.format("imported_posts")) == rows(engine, columns.format("flagged_posts"))
    assert "0 new posts" in run("import", out, "--archive").stdout
    with pytest.raises(MhlError, match="a model's, not labels"):
        read_examples([out], toy_model.manifest.aspects)


def test_rescoring_adds_findings_and_leaves_every_count_and_weight(settings, engine, toy_model, tmp_path):
    save_verdicts(
        engine, [verdict(1, content="今天我在家看書，今天下雨"), verdict(2, "prefilter")], audit_rate=1
    )
    views = ("posts", "findings", "evidence", "audit_sample", "daily_counts", "mhl_store.tallies")
    before = [sorted(rows(engine, f"TABLE {view}"), key=str) for view in views]
    run("models", "promote", renamed(toy_model, "second", tmp_path))
    assert "Scored 2 posts with second" in run("rescore").stdout
    assert "Scored 0 posts" in run("rescore").stdout
    assert [sorted(rows(engine, f"TABLE {view}"), key=str) for view in views] == before
    query = "SELECT post_id, model, evidence FROM all_findings WHERE aspect = 'disorder' AND flag ORDER BY 1"
    old, new = rows(engine, query)
    assert (old[:2], new[:2]) == ((1, "tiny"), (2, "second"))
    assert "鬱" in new[2]
