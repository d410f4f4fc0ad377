"""`mhl train` and `mhl evaluate` from end to end, on a tiny BERT and posts made of stock phrases."""

import json
import random

import pytest
from click.testing import CliRunner

from mhl.cli import cli
from tests.tiny_bert import save_tiny_bert
from training import pipeline

CHAT = ["今天去市場買菜", "晚上看了一部電影", "週末想去爬山", "公車等了很久", "這家麵店很好吃"]
CUES = {"disorder": "我有恐慌症", "emotion": "每晚哭到崩潰", "help": "固定回診拿藥"}
RECIPE = """
batch_tokens = 512
adaptation_tokens = 2000
contrast_pairs = false
frozen_layers = 0
teachers = 2
teacher_epochs = 6
teacher_rate = 0.003
distillation_tokens = 120_000
student_rate = 0.005
student = {layers = 1, width = 32, heads = 2, inner_width = 64, window = 48, overlap = 8, smoothing = 3}
"""


def rows(count, seed):
    chance = random.Random(seed)
    for number in range(count):
        answers = {aspect: int(chance.random() < 0.3) for aspect in CUES}
        clauses = chance.choices(CHAT, k=5) + [cue for aspect, cue in CUES.items() if answers[aspect]]
        chance.shuffle(clauses)
        evidence = {f"{aspect}_evidence": [cue] * answers[aspect] for aspect, cue in CUES.items()}
        yield {"id": f"{seed}-{number}", "content": "，".join(clauses), **answers, **evidence}


def save(path, lines):
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def mhl(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def test_training_survives_a_kill_and_gives_a_model_that_finds_what_it_was_taught(tmp_path, monkeypatch):
    save_tiny_bert(tmp_path / "bert", "".join([*CHAT, *CUES.values(), "，"]))
    (tmp_path / "recipe.toml").write_text(RECIPE)
    tests, out = save(tmp_path / "tests.jsonl", rows(80, seed=2)), tmp_path / "我的 model"
    command = ["train", save(tmp_path / "labels.jsonl", rows(150, seed=1)), "--out", out, "--test", tests]
    command += ["--base", tmp_path / "bert", "--recipe", tmp_path / "recipe.toml"]

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "distil", interrupt)
        assert "Training teacher 2" in mhl(*command).stderr
    resumed = mhl(*command)
    assert resumed.exit_code == 0
    assert "Training teacher" not in resumed.stderr

    figures = json.loads(mhl("evaluate", tests, "--model", out, "--json").stdout)
    assert [each["aspect"] for each in figures[:3]] == ["disorder", "emotion", "help_seeking"]
    assert all(each["f1"] > 0.9 and each["evidence_overlap"] > 0.9 for each in figures)
    assert f"| {figures[0]['f1']:.3f} (" in (out / "README.md").read_text(encoding="utf-8")
    assert str(tmp_path.parent).encode() not in (out / "model.onnx").read_bytes()
    assert "is not empty" in mhl(*command).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"disorder": "maybe"}, "line 101: disorder is to be 1 or 0"),
        (
            {"disorder": 1, "disorder_evidence": ["沒寫過"]},
            "line 101: a passage in disorder_evidence is not in",
        ),
        (
            {"disorder": 1, "disorder_evidence": "明天"},
            "line 101: a passage in disorder_evidence is not in",
        ),
        ({"content": None}, "line 101"),
    ],
)
def test_a_bad_row_is_named_before_training(tmp_path, change, message):
    labels = save(tmp_path / "labels.jsonl", [*rows(100, seed=1), {"id": "odd", "content": "今天", **change}])
    result = mhl("train", labels, "--out", tmp_path / "out", "--base", tmp_path)
    assert result.exit_code == 1
    assert message in result.stderr


def test_too_few_labels_and_training_on_the_tests_are_refused(tmp_path):
    few, enough = save(tmp_path / "few.jsonl", rows(12, 1)), save(tmp_path / "enough.jsonl", rows(100, 1))
    options = "--out", tmp_path / "out", "--base", tmp_path
    assert "Label at least 10 of each" in mhl("train", few, *options).stderr
    assert "Post 1-0 is a test" in mhl("train", enough, "--test", few, *options).stderr
