import random
import subprocess
import sys

from corpus.privacy import load_key, pseudonym
from mhl.rates.series import read_series
from store import audit, labels, tables
from store.connection import transaction
from store.counts import Scope
from store.writes import save_verdicts
from tests.test_retraining.helpers import labelled, renamed, run, save
from tests.test_store.helpers import ask, rows, verdict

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
    assert "9 new posts" in run("import", *files).stdout
    before = everything(engine)
    script = (
        "import sys; sys.modules['torch'] = sys.modules['sklearn'] = None; import mhl.cli; mhl.cli.main()"
    )
    again = subprocess.check_output([sys.executable, "-c", script, "import", *files], text=True)
    assert "0 new posts, 9 stored before" in again
    assert everything(engine) == before
    assert ask(engine, "SELECT board, content FROM flagged_posts") == [("imported", "鬱")]


def test_a_bad_row_is_named_and_costs_no_other(settings, engine, tmp_path):
    good = [{"id": "1", "content": "雨", "disorder": 1}, {"id": ARTICLE, "content": "書", "disorder": 0}]
    bad = [
        {"id": "no-text"},
        {"id": "vague", "content": "雨", "disorder": "maybe"},
        {"id": "misquoted", "content": "雨", "disorder": 1, "disorder_evidence": ["雪"]},
        {"id": "numbered", "content": "雨", "author": 7},
        {"id": "nul", "content": "雨", "board": "a\0"},
        {"id": ARTICLE, "content": "另一篇", "disorder": 1},
    ]
    same_id = save(tmp_path / "b.jsonl", [{"id": "1", "content": "家", "disorder": 0}])
    errors = run("import", save(tmp_path / "a.jsonl", [good[1], *bad, good[0]]), same_id, status=1).stderr
    assert all(
        name in errors for name in ("line 2", "vague", "misquoted", "numbered", "nul", ARTICLE, "6 rows")
    )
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
    assert run("import", chosen, save(tmp_path / "b.jsonl", posts)).stdout.count("2 forgotten") == 2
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
    assert counts() == before

    save_verdicts(engine, [verdict(2, id=ARTICLE)], audit_rate=1)
    assert rows(engine, "SELECT sum(posts) FROM daily_counts") == [(2,)]
    with transaction(engine) as connection:
        drawn = {audit.draw(connection, "", random.Random(0)) for _ in range(4)}
    assert drawn == {None, *(number for (number,) in rows(engine, "SELECT post_id FROM posts"))}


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
