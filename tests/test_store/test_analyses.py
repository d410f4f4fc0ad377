"""The analysers' results in the store: their views, their sums, and their removal."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import pytest

from corpus.analyses import Affect, Cause
from corpus.findings import Passage
from store import imports, removal, texts
from store.connection import transaction
from store.labels import Label
from store.writes import save_verdicts
from tests.test_store.analyses import FIRST, analysed, analysis, sums
from tests.test_store.helpers import NOON, ask, rows, verdict

VIEWS = ("affect", "sentence_affect", "causes", "questions", "rubric", "all_analyses")
MODELS = {"affect": "second"}


def forget(engine, author):
    with transaction(engine) as connection:
        removal.forget(connection, [removal.author_digest(author)])


def test_researchers_read_each_result_with_its_model(engine):
    nothing = analysis(affect=None, causes=(), questions=(), rubric=None)
    save_verdicts(engine, [analysed(1), analysed(2, nothing), verdict(3)], audit_rate=1)
    assert ask(engine, "TABLE affect") == [("1", "prozac", "2026-03-01 12:00:00+08", "2.5", "6", "first")]
    assert ask(engine, "SELECT place, sentence, valence, arousal FROM sentence_affect") == [
        ("1", "近況", "5", "3"),
        ("2", "😀上個月確診憂鬱症", "2.25", "6.5"),
    ]
    assert ask(engine, "SELECT emotion, clause, cause FROM causes ORDER BY place") == [
        ("sadness", "昨天去看了身心科", "😀上個月確診憂鬱症"),
        ("sadness", "昨天去看了身心科", "近況"),
    ]
    assert ask(engine, "SELECT topic FROM questions") == [("diagnosis",), ("treatment",)]
    assert ask(engine, "SELECT score FROM rubric WHERE score > 3") == [("4",)]
    assert ask(engine, "SELECT rubric, cause_emotions, causes_model FROM analyses ORDER BY post_id") == [
        ("4", "sadness", "first"),
        (None, "", "first"),
    ]
    for view in VIEWS:
        assert ask(engine, f"SELECT DISTINCT model FROM {view}") == [("first",)]
    assert sums(engine) == {
        ("affect", "first"): (1, {"arousal": 6, "valence": 2.5}),
        ("causes", "first"): (2, {"sadness": 0.5}),
        ("questions", "first"): (2, {"diagnosis": 0.5, "treatment": 0.5}),
        ("rubric", "first"): (1, {"score": 4}),
    }


def test_writers_that_repeat_each_other_count_a_post_once(engine):
    posts = [
        analysed(n, analysis(2.0 + n % 2), board="ab"[n % 2], posted_at=NOON + timedelta(hours=12 * (n % 3)))
        for n in range(60)
    ]
    batches = [posts[start::step] for step in (3, 4, 5) for start in range(step)]
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(lambda batch: save_verdicts(engine, batch, audit_rate=1), batches))
    assert ask(engine, "SELECT count(*) FROM affect") == [("60",)]
    assert sums(engine)["affect", "first"] == (60, {"arousal": 6, "valence": 2.5})
    assert sums(engine, board="b", until=date(2026, 3, 1))["affect", "first"] == (
        10,
        {"arousal": 6, "valence": 3},
    )


@pytest.mark.parametrize(
    "results",
    [
        {"affect": Affect(math.nan, 5.0)},
        {"rubric": math.inf},
        {"rubric": np.float32(3)},
        {"questions": ("a\0b",)},
        {"causes": (Cause("fear", FIRST, Passage("title", 2, 1)),)},
    ],
)
def test_a_result_that_cannot_be_stored_costs_nothing_else(engine, caplog, results):
    assert save_verdicts(engine, [analysed(1, analysis(**results))], audit_rate=1) == []
    assert ask(engine, "SELECT disorder FROM flagged_posts") == [("true",)]
    stored = {analyser for (analyser,) in ask(engine, "SELECT analyser FROM all_analyses")}
    assert stored == analysis().models.keys() - results.keys()
    assert "cannot be stored" in caplog.text


def test_removed_text_takes_every_quotation_with_it_and_leaves_the_values(engine):
    save_verdicts(engine, [analysed(1)], audit_rate=1)
    before = sums(engine)
    removal.drop_texts(engine, [1], "expired")
    assert all(str(ask(engine, f"TABLE {view}")).isascii() for view in (*VIEWS, "analyses"))
    assert ask(engine, "SELECT DISTINCT emotion, cause FROM causes") == [("sadness", None)]
    assert sums(engine) == before


def test_forgetting_leaves_no_trace_in_the_sums(engine):
    tables = "SELECT t::text FROM mhl_store.analyses t UNION SELECT t::text FROM mhl_store.analysis_tallies t"
    save_verdicts(engine, [analysed(1)], audit_rate=1)
    before = sorted(rows(engine, tables))
    gone = [analysed(2, analysis(7.5, questions=("lifestyle",)), author="gone")]
    gone.append(analysed(3, author="gone", posted_at=None))
    save_verdicts(engine, gone, audit_rate=1)
    forget(engine, "gone")
    save_verdicts(engine, gone, audit_rate=1)
    assert sorted(rows(engine, tables)) == before


def test_a_later_model_takes_the_place_of_an_earlier_one_whose_results_stay(engine):
    posts = [analysed(1), verdict(2), verdict(3, "detector"), analysed(4, author="gone")]
    save_verdicts(engine, posts, audit_rate=1)
    [waiting] = texts.read_unanalysed(engine, MODELS)
    assert [post.id for post in waiting] == ["1", "2", "4"]
    forget(engine, "gone")
    for _ in range(2):
        assert texts.save_analyses(engine, waiting, [analysis(8.0, models=MODELS)] * 3) == 2
    assert not list(texts.read_unanalysed(engine, MODELS))
    assert ask(engine, "SELECT DISTINCT valence, model FROM affect") == [("8", "second")]
    assert ask(engine, "SELECT result -> 'valence' FROM all_analyses WHERE NOT is_latest") == [("2.5",)]
    found = sums(engine)
    assert (found["affect", "second"][0], found["causes", "first"][0]) == (2, 1)
    assert ("affect", "first") not in found

    texts.save_analyses(engine, waiting[:1], [analysis()])
    assert ask(engine, "SELECT valence FROM affect ORDER BY post_id") == [("2.5",), ("8",)]


def test_a_chosen_post_is_analysed_and_in_no_sum(engine):
    imports.save_chosen(engine, [(analysed(1), {"disorder": Label(True)})])
    query = (
        "SELECT valence, causes LIKE '%← 近況', questions FROM analyses JOIN imported_posts USING (post_id)"
    )
    assert ask(engine, query) == [("2.5", "true", "diagnosis; treatment")]
    assert (ask(engine, "TABLE affect"), sums(engine)) == ([], {})
