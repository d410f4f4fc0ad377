"""The starter analysers behind the real commands."""

import json
import os
import shutil

import pytest

from corpus.errors import MhlError
from corpus.posts import Post
from detector.analysers.folder import STARTER, load
from detector.analysers.running import Analysers
from detector.folder import ANALYSER_FILE, WEIGHTS_FILE
from mhl import settings
from mhl.cards import read_card
from store import browsing, records
from store.counts import Scope
from tests.fake_ptt import FakePtt
from tests.test_monitor.ordeals import LUNCH, site_env
from tests.test_store.helpers import ask, mhl

POST = (
    "我去年確診憂鬱症。上個月被公司開除了，我非常難過，每天都很痛苦。\n"
    "醫生開的藥吃了一直想吐，請問可以自己停藥或換藥嗎？"
)
MODELS = "SELECT affect_model, causes_model, questions_model FROM analyses"


@pytest.fixture
def run(engine, database_url):
    ptt = FakePtt()
    for body in (POST, LUNCH):
        ptt.add("prozac", body=body)
    with ptt.serve() as url:
        env = site_env(url, MHL_DATABASE_URL=database_url, MHL_AUDIT_RATE=1)
        yield lambda *arguments, status=0: mhl(*arguments, env=env, status=status)


@pytest.fixture
def own(tmp_path):
    folder = shutil.copytree(STARTER, tmp_path / "own")
    manifest = folder / ANALYSER_FILE
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"name": "own"}))
    return folder


def test_by_default_the_monitor_stores_all_that_the_starter_says_of_a_flagged_post(run, engine):
    run("watch", "prozac", "--once")
    starter = load(STARTER).manifest.name
    assert ask(engine, MODELS) == [(starter,) * 3]
    [stored], _ = browsing.find_posts(engine, browsing.Search(Scope()))
    assert [stored.analysis] == Analysers()([Post("", stored.content, stored.title)])
    assert ask(engine, "SELECT 1 FROM sentence_affect WHERE sentence LIKE '我去年確診%'")
    [(_, model)] = records.read_analysers(engine)
    assert model.card == read_card(Analysers().readers["affect"])


def test_a_damaged_analyser_costs_no_flag_and_rescoring_makes_up_for_it(run, engine, own):
    (own / WEIGHTS_FILE).write_bytes(b"half")
    assert "mhl rescore" in run("watch", "prozac", "--once", "--analyser", own).stderr
    assert (ask(engine, "SELECT disorder FROM flagged_posts"), ask(engine, MODELS)) == ([("true",)], [])
    assert "cannot be loaded" in run("rescore", "--analyser", own, status=1).stderr
    assert "Analysed 1 flagged" in run("rescore").stdout
    assert "Analysed 0 flagged" in run("rescore").stdout
    assert all(ask(engine, MODELS)[0])


def test_an_import_runs_the_chosen_analysers_from_a_labs_own_folder(run, engine, own, tmp_path):
    (file := tmp_path / "posts.jsonl").write_text(json.dumps({"id": "a", "content": POST}))
    run("import", file, "--analyse", "causes, questions", "--analyser", own)
    assert ask(engine, MODELS) == [(None, "own", "own")]
    file.write_text(json.dumps({"id": "b", "content": POST}))
    run("import", file, "--analyse", "none")
    assert (len(ask(engine, "TABLE imported_posts")), len(ask(engine, MODELS))) == (2, 1)


def test_the_variables_hold_lists_and_a_misspelt_name_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("MHL_ANALYSERS", os.pathsep.join(str(tmp_path / name) for name in ("a, b", "c")))
    monkeypatch.setenv("MHL_ANALYSE", "affect,rubric")
    found = settings.load(analysers=())
    assert ([path.name for path in found.analysers], found.analyse) == (["a, b", "c"], ("affect", "rubric"))
    with pytest.raises(MhlError, match="'afect' is no analyser"):
        settings.load(analyse="afect")
