"""`mhl train` by prompt learning and with a lab's own aspects, from end to end on a tiny BERT."""

import json

import numpy as np
import pytest

from corpus.posts import Post
from detector import folder
from tests.fake_ptt import FakePtt
from tests.test_store.helpers import rows as query
from tests.test_training.test_commands import CHAT, CUES, mhl, rows, save
from tests.tiny_bert import save_tiny_bert
from training.aspects import ASPECTS
from training.dataset import Data
from training.labels import read_examples
from training.prompts import pipeline
from training.prompts.recipe import METHODS, PromptRecipe

RECIPE = {
    "members": 2,
    "rate": 0.002,
    "new_pairs": 8,
    "batch_pairs": 8,
    "epochs": 10,
    "tuning_pairs": 200,
    "generations": 2,
    "classifier_epochs": 20,
}
OWN_ASPECTS = """
keep = ["disorder"]

[[aspect]]
name = "crying"
column = "emotion"
prompt = "我[MASK]哭"
label_words = ["很", "沒"]
keywords = ["眼淚"]
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    parent = tmp_path_factory.mktemp("prompts")
    save_tiny_bert(parent / "bert", "".join([*CHAT, *CUES.values(), "，沒"]))
    (parent / "recipe.toml").write_text("\n".join(f"{name} = {value}" for name, value in RECIPE.items()))
    save(parent / "labels.jsonl", rows(120, seed=1))
    return parent


def train(files, tmp_path, *options, aspects=OWN_ASPECTS):
    (tmp_path / "aspects.toml").write_text(aspects, encoding="utf-8")
    inputs = (
        "--base",
        files / "bert",
        "--recipe",
        files / "recipe.toml",
        "--aspects",
        tmp_path / "aspects.toml",
    )
    return mhl("train", files / "labels.jsonl", "--out", tmp_path / "model", *inputs, *options)


def test_a_labs_own_aspect_goes_from_labels_to_the_store(files, tmp_path, engine, database_url, monkeypatch):
    tests, model = save(tmp_path / "tests.jsonl", rows(60, seed=2)), tmp_path / "model"
    more = save(tmp_path / "more.jsonl", rows(30, seed=3))
    assert train(files, tmp_path, "--method", "is-ipet", "--unlabelled", more).exit_code == 0
    manifest = folder.load(model).manifest
    assert (manifest.reads, manifest.segment_length) == ("segments", 6)
    assert {"眼淚", "崩潰"} <= set(manifest.aspects[1].keywords)
    assert "IS iPET" in (model / "README.md").read_text(encoding="utf-8")

    figures = json.loads(mhl("evaluate", tests, "--model", model, "--json").stdout)
    assert {each["aspect"] for each in figures} == {"disorder", "crying"}
    assert min(each[name] for each in figures for name in ("f1", "evidence_overlap")) > 0.9
    body = f"{CHAT[0]}，{CUES['emotion']}，{CHAT[1]}"
    one = save(tmp_path / "one.jsonl", [{"content": body}])
    found = json.loads(mhl("scan", one, "--model", model, "--jsonl", "--prefilter", "keywords").stdout)
    assert CUES["emotion"] in found["crying"]["evidence"][0]

    site = FakePtt()
    site.add_posts("prozac", 2, body=body)
    with site.serve() as url:
        for name, value in {"PTT_URL": url, "DATABASE_URL": database_url, "REQUEST_INTERVAL": "0"}.items():
            monkeypatch.setenv(f"MHL_{name}", value)
        monkeypatch.setattr("logging.root.handlers", [])  # The command puts its own there.
        assert mhl("watch", "prozac", "--once", "--model", model).exit_code == 0
    assert query(engine, "SELECT count(*) FROM findings WHERE aspect = 'crying' AND flag") == [(2,)]


def course(files, work, **changes):
    data = Data(ASPECTS[:1], read_examples([files / "labels.jsonl"], ASPECTS[:1]))
    return pipeline.Course(data, str(files / "bert"), PromptRecipe(**RECIPE | changes), work)


def test_labels_without_evidence_are_enough(files, tmp_path):
    lines = [{"content": row["content"], "disorder": row["disorder"]} for row in rows(120, seed=1)]
    data = Data(ASPECTS[:1], read_examples([save(tmp_path / "bare.jsonl", lines)], ASPECTS[:1]))
    bare = pipeline.Course(data, str(files / "bert"), PromptRecipe(**RECIPE), tmp_path)
    reader = bare.classifier(METHODS["is-pet"]).reader
    encoded = bare.encode([Post("", f"{CHAT[0]}，{CHAT[1]}，{end}") for end in (CUES["disorder"], CHAT[2])])
    assert (reader.score(encoded, np.arange(2))[:, 0] > 0).tolist() == [True, False]


def test_a_run_that_is_killed_goes_on_to_the_weights_of_an_unbroken_one(files, tmp_path, monkeypatch):
    method, quick = METHODS["is-ipet"], {"fewest_steps": 2, "epochs": 1, "classifier_epochs": 1}
    unbroken = course(files, tmp_path / "unbroken", **quick).classifier(method)

    def kill(*_, **__):
        raise KeyboardInterrupt

    resumed = course(files, tmp_path / "resumed", **quick)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pipeline, "teach_each_other", kill)
        resumed.classifier(method)
    monkeypatch.setattr(pipeline, "tune_in_rounds", None)
    assert resumed.classifier(method).reader.head.weight.equal(unbroken.reader.head.weight)


def test_each_method_and_each_ablation_gives_a_different_classifier(files, tmp_path):
    shared = course(files, tmp_path, fewest_steps=5, epochs=1, classifier_epochs=1, trained_layers=2)
    strategies = "selection", "margin-loss", "soft-labelling"
    methods = [*METHODS.values(), *map(METHODS["is-ipet"].without, strategies)]
    assert len({shared.classifier(method).reader.head.weight.sum().item() for method in methods}) == 7


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"很"', '"很久"', "label word 很久 of crying is not one token"),
        ('prompt = "我[MASK]哭"', "", "crying has no prompt"),
    ],
)
def test_a_prompt_that_cannot_be_asked_is_named(files, tmp_path, old, new, message):
    assert message in train(files, tmp_path, "--method", "pet", aspects=OWN_ASPECTS.replace(old, new)).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[MASK]", "", "needs one [MASK]"),
        ('"crying"', '"content"', "the name content is taken"),
        ('"crying"', '"disorder"', "named twice"),
        ('"disorder"', '"help_seeking"', "requires one that is not before it"),
        ('"disorder"', '"sleep"', "keep may name only"),
        ("眼淚", " ", "keyword without a word"),
        ("keywords", "keyword", "unknown field `keyword`"),
        (OWN_ASPECTS, "", "it has no [[aspect]]"),
    ],
)
def test_a_bad_file_of_aspects_is_refused(files, tmp_path, old, new, message):
    assert message in train(files, tmp_path, aspects=OWN_ASPECTS.replace(old, new)).stderr


def test_only_is_has_strategies_to_leave_out(files, tmp_path):
    assert "no strategy to leave out" in train(files, tmp_path, "--without", "selection").stderr
