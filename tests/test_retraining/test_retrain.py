import json
import random
import signal
from dataclasses import replace

import numpy as np
import pytest
from filelock import FileLock

from corpus.posts import Post
from detector.folder import Calibration
from detector.screening import Screen
from detector.torch_runtime import load_network
from mhl.models import promotion, retraining
from mhl.models.following import stages_of
from mhl.models.shelf import CANDIDATE, Shelf, load_live
from store import audit, decisions, labels
from store.connection import transaction
from store.writes import save_verdicts
from tests.fake_ptt import FakePtt
from tests.test_monitor.ordeals import site_env
from tests.test_monitor.test_watch import stop, watching
from tests.test_retraining.helpers import labelled, renamed, run, save
from tests.test_store.helpers import rows, start_mhl, verdict, wait_until
from training import refining
from training.comparison import AspectFigures, Comparison
from training.holding_out import fingerprint, part_of
from training.labels import Example, Label


@pytest.fixture(autouse=True)
def _quick_learner(monkeypatch):
    """The toy is far surer of itself than a real model, and would need thousands of labels to move."""
    monkeypatch.setattr(refining, "RATE_BY_WIDTH", 0.15)


def flags(settings, model, content):
    (judged,), _ = stages_of(settings, model).judge([Post("1", content)])
    return {name for name, finding in judged.findings.items() if finding.flag}


def test_labels_give_a_better_model_that_a_running_monitor_takes_up(settings, engine, toy_model, tmp_path):
    ptt = FakePtt()
    ptt.add_posts("prozac", 3, body="今天雨我在家看書")
    assert "no new labels" in run("retrain").stdout
    with ptt.serve() as url, watching("prozac", env=site_env(url)) as monitor:
        wait_until(lambda: rows(engine, "SELECT count(*) FROM posts") == [(3,)])
        run("import", save(tmp_path / "a.jsonl", labelled(700)))
        assert "Promoted" in run("retrain").stdout
        ptt.add_posts("prozac", 4, body="今天雨我在家看書")
        wait_until(lambda: rows(engine, "SELECT count(*) FROM posts") == [(7,)])
        assert "Now using the model retrained-" in stop(monitor)
    live = load_live(settings)
    found = rows(engine, "SELECT model, disorder, count(*) FROM posts GROUP BY 1, 2 ORDER BY 2")
    assert found == [(toy_model.name, False, 3), (live.name, True, 4)]

    assert flags(settings, live, "我在家鬱，哭，診。") == set(live.aspects)
    assert np.all(live.prefilter_weights >= toy_model.prefilter_weights)
    assert not Screen(live)([Post("1", "今天我在家")])[0].aspects
    assert live.path.stat().st_mode & 0o077 == 0
    run("import", tmp_path / "a.jsonl")
    assert "no new labels" in run("retrain").stdout


def test_a_worse_candidate_is_turned_down(settings, engine, toy_model, tmp_path):
    # Where it is learnt from, a coder calls everything a disorder.
    posts = [row | {"content": row["content"].replace("雨", "鬱")} for row in labelled(160, evidence=False)]
    careless = [
        row | {"disorder": 1} if part_of(Post("", row["content"])) == "training" else row for row in posts
    ]
    run("import", save(tmp_path / "a.jsonl", careless))
    assert "Turned down: it is not clearly better" in run("retrain").stdout
    assert load_live(settings).name == toy_model.name
    (disorder, *_) = decisions.read_last_retraining(engine).figures["aspects"]
    assert disorder["candidate_f1"] <= disorder["live_f1"] == 1
    candidate = Shelf(settings.home).load(CANDIDATE)
    assert candidate.manifest.calibrations == toy_model.manifest.calibrations

    with start_mhl("retrain", "--every", "7d") as service:
        try:
            assert "The next run is in 6 days, 23:" in service.stderr.readline()
        finally:
            service.send_signal(signal.SIGTERM)
        assert service.wait() == 0
    run("models", "promote", candidate.name)
    assert load_live(settings).path.name == candidate.name


def test_labels_without_evidence_teach_too(settings, tmp_path):
    run("import", save(tmp_path / "a.jsonl", labelled(700, evidence=False)))
    assert "Promoted" in run("retrain").stdout
    figures = json.loads(run("evaluate", save(tmp_path / "b.jsonl", labelled(100, 1)), "--json").stdout)[0]
    assert figures["accuracy"] > 0.7  # From a half.


def test_no_copy_of_a_drawn_or_held_out_post_is_learnt_from(settings, engine, toy_model, tmp_path):
    posts = list(labelled(60))
    crawled = [verdict(number, content=row["content"] + "\n") for number, row in enumerate(labelled(90))]
    save_verdicts(engine, crawled, audit_rate=1)
    with transaction(engine) as connection:
        for _ in range(30):
            drawn = audit.draw(connection, "", random.Random(0))
            labels.save(connection, drawn, labels.AUDIT, "amy", {"disorder": labels.Label(True)})
    run("import", save(tmp_path / "a.jsonl", posts))
    material, tests = retraining.gather(engine, toy_model)
    learnt = [*(each.post for each in (*material.labelled, *material.calibration)), *material.unlabelled]
    barred = [each.post for each in (*tests, *labels.read_settled(engine, labels.AUDIT))]
    assert material.labelled and material.unlabelled and tests
    assert {post.content.strip() for post in learnt}.isdisjoint(post.content.strip() for post in barred)
    assert len({fingerprint(each.post) for each in tests}) == len(tests)


def test_only_an_aspect_with_labels_enough_is_calibrated_again(toy_model):
    examples = [
        Example(Post("", "今天" + "鬱" * (n % 2) + "哭" * (n < 5)), (Label(n % 2 == 1), Label(n < 5), None))
        for n in range(60)
    ]
    disorder, *others = refining._recalibrate(load_network(toy_model.weights), toy_model, examples)
    assert disorder != Calibration()
    assert others == [Calibration()] * 2


def test_runs_neither_overlap_nor_overrule_a_person(settings, engine, toy_model, tmp_path, monkeypatch):
    with FileLock(settings.home / "models/retrain.lock"):
        assert "Another `mhl retrain`" in run("retrain", status=1).stderr
    run("models", "promote", renamed(toy_model, "chosen", tmp_path))
    decision = decisions.Decision("amy", toy_model.name, "earlier", "better")
    assert promotion.carry_out(settings, engine, toy_model, decision).reason == "overtaken"
    assert load_live(settings).name == "chosen"
    monkeypatch.setenv("MHL_MODEL", str(toy_model.path))
    assert "unset MHL_MODEL" in run("retrain", status=1).stderr


GAIN = AspectFigures("disorder", 100, 30, 0.6, 0.9, counts=True)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, "better"),
        ({"aspects": [replace(GAIN, counts=False)]}, "too_few"),
        ({"aspects": [replace(GAIN, candidate_f1=0.6)]}, "not_better"),
        ({"confidence": 0.6}, "not_better"),
        ({"aspects": [GAIN, replace(GAIN, candidate_f1=0.5)]}, "aspect_fell"),
        ({"candidate_pairs": 99}, "better"),
        ({"candidate_pairs": 90}, "pairs_fell"),
    ],
)
def test_what_it_takes_to_go_live(change, reason):
    assert replace(Comparison([GAIN], 0.95, 180, 100, 100), **change).reason == reason
