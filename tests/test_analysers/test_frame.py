"""What all analysers share, shown on a tiny `affect` model that `mhl train` makes."""

import json
import logging
import shutil
from itertools import product

import pytest
from click.testing import CliRunner

from corpus.errors import MhlError
from corpus.posts import Post
from detector.analysers import affect
from detector.analysers.running import Analysers
from mhl.cli import cli
from tests.tiny_bert import save_tiny_bert

WORDS = {"開心": (8, 7), "安心": (7, 2), "生氣": (2, 8), "難過": (2, 3)}
OPENINGS = ["", "今天", "我很", "今天我很", "真的", "我真的", "下課後", "下課後我很"]
POSTS = [Post("1", "今天我很開心"), Post("2", "我真的難過")]


def mhl(*arguments, lines=()):
    return CliRunner().invoke(cli, [*map(str, arguments)], input="\n".join(lines))


def write_ratings(path, openings):
    rows = [f"{opening}{word},{v},{a}" for opening, (word, (v, a)) in product(openings, WORDS.items())]
    path.write_text("\n".join(["text,valence,arousal", *rows]), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("affect")
    save_tiny_bert(folder / "base", "".join([*WORDS, *OPENINGS]), layers=1)
    (folder / "recipe.toml").write_text("epochs = 15\nbatch_tokens = 64\nrate = 2e-3\nmembers = 2\n")
    (folder / "more.jsonl").write_text('{"content": "下課後真的安心。今天真的生氣"}', encoding="utf-8")
    result = mhl(
        *("train", "--task=affect", write_ratings(folder / "all.csv", OPENINGS), "--out", folder / "model"),
        *("--test", write_ratings(folder / "test.csv", OPENINGS[-1:]), "--unlabelled", folder / "more.jsonl"),
        *("--base", folder / "base", "--recipe", folder / "recipe.toml"),
    )
    assert result.exit_code == 0, result.output
    return folder / "model"


def with_heads(model, path, *heads):
    manifest = json.loads((model / "analyser.json").read_text())
    shutil.copytree(model, path)
    (path / "analyser.json").write_text(json.dumps(manifest | {"name": path.name, "heads": heads}))
    return path


def asking(*labels):
    return {"task": "questions", "outputs": len(labels), "settings": {"labels": labels, "threshold": 0.5}}


def test_a_model_learns_and_its_card_agrees_with_evaluate(model):
    result = mhl("evaluate", "--task=affect", model.with_name("test.csv"), "--model", model, "--json")
    figures, card = json.loads(result.stdout), (model / "README.md").read_text()
    assert min(figures["valence r"], figures["arousal r"]) > 0.9 and figures["valence MAE"] < 1
    assert f"| arousal MAE | {figures['arousal MAE']:.3f} |" in card
    assert "on 28 examples" in card, "the four test texts are not trained on"


def test_scan_analyses_every_post_and_shows_sentences_only_with_text(model):
    lines = [json.dumps({"content": text}) for text in ("今天我很開心", "")]
    command = "scan", "-", "--analyse=affect", "--analyser", model
    glad, empty = map(json.loads, mhl(*command, "--jsonl", lines=lines).stdout.splitlines())
    assert list(glad["affect"]) == ["valence", "arousal"] and glad["affect"]["valence"] > 6
    assert empty["affect"] is None and "causes" not in glad
    whole = json.loads(mhl(*command, "--jsonl", "--with-text", lines=lines[:1]).stdout)
    assert whole["affect"]["sentences"] == [{"text": "今天我很開心", **glad["affect"]}]
    assert f"valence {glad['affect']['valence']:.1f}" in mhl(*command, lines=lines).stdout


def test_pytorch_reads_the_same_folder_alike(model):
    ours, theirs = (Analysers(["affect"], [model], device)(POSTS) for device in ("cpu", "torch-cpu"))
    assert [each.affect.valence for each in ours] == pytest.approx(
        [x.affect.valence for x in theirs], abs=0.1
    )


def test_the_last_folder_with_a_task_serves_it_and_the_starter_the_rest(model, tmp_path):
    later = with_heads(model, tmp_path / "later", {"task": "affect", "outputs": 2})
    models = Analysers(None, [model, later], "cpu").models
    assert models["affect"] == "later" and models["causes"].startswith("analysers-")


def test_an_analyser_that_fails_costs_one_result_and_logs_no_text(model, tmp_path, monkeypatch, caplog):
    other = with_heads(model, tmp_path / "other", asking("pleasant", "excited"))
    analysers, working = Analysers(["affect", "questions"], [model, other], "cpu"), affect.Analyser.__call__

    def fail_on_sadness(self, posts):
        if POSTS[1] in posts:
            raise ValueError(POSTS[1].content)
        return working(self, posts)

    monkeypatch.setattr(affect.Analyser, "__call__", fail_on_sadness)
    with caplog.at_level(logging.WARNING):
        sound, failed = analysers(POSTS)
    assert sound.affect.valence > 6 and list(sound.models) == ["affect", "questions"]
    assert (failed.affect, failed.questions, failed.models) == (None, (), {"questions": "other"})
    assert "ValueError" in caplog.text and "難過" not in caplog.text


@pytest.mark.parametrize("name", ["analyser.json", "model.onnx", "vocabulary.json"])
def test_a_damaged_folder_is_named(model, tmp_path, name):
    path = shutil.copytree(model, tmp_path / "my model")
    (path / name).write_bytes((path / name).read_bytes()[:30])
    with pytest.raises(MhlError, match="my model is not a usable model folder"):
        Analysers(["affect"], [path], "cpu")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scan {file} --analyse mood", "'mood' is no analyser"),
        ("scan {file} --analyse rubric", "mhl train --task rubric"),
        ("scan {file} --analyser {model}", "no effect without --analyse"),
        ("scan {file} --analyse causes --analyser {file}", "not a usable model folder"),
        ("scan {file} --analyse affect --model {model}", "Give it with `--analyser`"),
        ("evaluate {file} --task causes --analyser {model}", "has no causes model"),
        ("evaluate {file} --task affect --folds 2", "--folds has no effect with --task"),
        ("evaluate {file} --analyser {model}", "--analyser has no effect without --task"),
        ("train {file} --out {out} --task affect --method pet", "--method has no effect with --task"),
        ("train {file} --out {out} --task affect --weak {file}", "affect has no use for --weak"),
        ("train {file} --out {out} --weak {file}", "--weak has no effect without --task"),
        ("train {file} --out {out} --task affect --test {file}", "nothing to train on"),
        ("train {file} --out {model} --task affect", "is not empty"),
    ],
)
def test_a_mistake_is_refused_with_its_reason(model, tmp_path, arguments, message):
    places = {"file": model.with_name("test.csv"), "model": model, "out": tmp_path / "out"}
    result = mhl(*(word.format(**places) for word in arguments.split()))
    assert result.exit_code and message in result.stderr
