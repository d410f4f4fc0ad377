import csv
import json
import random
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from sklearn.metrics import cohen_kappa_score

from corpus.errors import MhlError
from corpus.posts import Post
from detector.analysers.rubric import SCORER_FILE
from detector.analysers.running import Analysers
from detector.onnx_runtime import open_session
from mhl.cli import cli
from tests.shared_data import SHARED, needs_real_data
from tests.tiny_bert import save_tiny_bert
from training.analysers import pipeline
from training.analysers.rubric import measures, stages
from training.analysers.rubric.embedding import Embedded, frozen_encoder
from training.analysers.rubric.reading import Essay, read_essays
from training.analysers.rubric.scorer import Scorer, as_onnx
from training.analysers.task import Extras

ATTITUDES = ["我絕對不要去看醫生。", "也許改天再考慮看看。", "已經約好明天去諮商。"]
FILLERS = ["今天的天氣有一點冷。", "晚上跟朋友吃了火鍋。", "報告下星期就要交了。", "公車又晚到了十分鐘。"]


def essays(count, seed, grades=(10, 20, 30), prompt=""):
    draw = random.Random(seed)
    made = []
    for number in range(count):
        sentences = [ATTITUDES[number % 3], *draw.choices(FILLERS, k=draw.randint(1, 4))]
        draw.shuffle(sentences)
        made.append(Essay("".join(sentences) + f"{seed}{number}", grades[number % 3], prompt))
    return made


def table(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("text", "score", "prompt"), *((x.text, x.score, x.prompt) for x in rows)]
        )
    return path


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    save_tiny_bert(folder, "".join(ATTITUDES + FILLERS))
    return str(folder)


@pytest.fixture(scope="module")
def model(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rubric")
    scored = table(folder / "a.csv", essays(30, 1, prompt="求助") + essays(45, 2, (1, 2, 3), prompt="其他"))
    extras = Extras(weak=[table(folder / "weak.csv", essays(45, 3, (0, 0, 1)))], prompt="求助")
    (folder / "recipe.toml").write_text("layers = 1\nrate = 3e-3\nearlier_batch_rows = 8")
    pipeline.train(
        "rubric", [scored], folder / "out", base=bert, extras=extras, recipe=folder / "recipe.toml"
    )
    return folder / "out"


def test_a_trained_folder_scores_unseen_texts_on_the_targets_scale(model):
    assert pipeline.measure("rubric", essays(30, 4), [model], "cpu")["QWK"] > 0.9


def test_scan_serves_a_rubric(model, tmp_path):
    texts = [FILLERS[0] + ATTITUDES[0] + FILLERS[1], FILLERS[2] + ATTITUDES[2] + FILLERS[3], "……"]
    (tmp_path / "posts.jsonl").write_text("\n".join(json.dumps({"content": text}) for text in texts))
    arguments = [
        "scan",
        str(tmp_path / "posts.jsonl"),
        "--jsonl",
        "--analyse",
        "rubric",
        "--analyser",
        str(model),
    ]
    result = CliRunner().invoke(cli, arguments)
    assert [json.loads(line)["rubric"] for line in result.stdout.splitlines()] == [10, 30, None], (
        result.output
    )


def test_a_very_long_post_is_scored(model):
    (analysis,) = Analysers(["rubric"], [model], "cpu")([Post("1", "今天的天氣" * 10_000)])
    assert analysis.rubric in (10, 20, 30)


def test_a_folder_without_its_scorer_is_refused(model, tmp_path):
    shutil.copytree(model, tmp_path / "copy", ignore=shutil.ignore_patterns(SCORER_FILE))
    with pytest.raises(MhlError, match=SCORER_FILE):
        Analysers(["rubric"], [tmp_path / "copy"], "cpu")


def test_each_earlier_stage_teaches_the_scorer_by_itself(bert):
    learnt, unseen = essays(30, 5, prompt="a") + essays(30, 6, (20, 30, 40), "b"), essays(30, 7)
    recipe = stages.Recipe(rate=3e-3, earlier_batch_rows=8)
    embedded = Embedded(learnt + unseen, *frozen_encoder(bert, learnt, 1))
    fresh = stages.new_scorer(embedded, recipe)

    def agreement(scorer):
        return np.corrcoef(stages.predict(scorer, embedded, unseen), stages.scores_of(unseen))[0, 1]

    for stage in (stages.pretrain, stages.transfer):
        assert agreement(stage(fresh, embedded, learnt, recipe)) > 0.8
    assert agreement(fresh) < 0.6


def test_a_text_scores_the_same_in_a_batch_and_alone_in_onnx(bert, tmp_path):
    texts = [Essay(FILLERS[0], 0), *essays(4, 8)]
    embedded = Embedded(texts, *frozen_encoder(bert, texts, 1))
    torch.manual_seed(0)
    scorer = Scorer(embedded.width)
    (tmp_path / SCORER_FILE).write_bytes(as_onnx(scorer))
    session = open_session(tmp_path / SCORER_FILE, 1)
    for text, expected in zip(texts, stages.predict(scorer, embedded, texts), strict=True):
        embeddings, present, _ = embedded.batch([text])
        (alone,) = session.run(None, {"embeddings": embeddings.numpy(), "present": present.numpy()})
        assert alone[0] == pytest.approx(expected, abs=2e-3)


def test_timid_outputs_are_spread_over_the_grades():
    scores = np.repeat([3.0, 4, 5], [3, 5, 2])
    assert stages.fit_scale(scores / 100, scores)(scores / 100).tolist() == scores.tolist()
    assert set(stages.fit_scale(np.zeros(10), scores)(np.array([-9.0, 9]))) == {4}


def test_folds_test_each_text_once_and_share_out_the_scores():
    texts = essays(30, 9)
    folds = [stages.hold_out(texts, 5, fold) for fold in range(5)]
    assert Counter(each for _, unseen in folds for each in unseen) == Counter(texts)
    for learnt, unseen in folds:
        assert set(learnt) == set(texts) - set(unseen)
        assert [each.score for each in unseen] == [10, 10, 20, 20, 30, 30]


def test_kappa_agrees_with_scikit_learn():
    truth, noise = np.random.default_rng(0).integers(3, 6, (2, 60))
    given = np.maximum(truth, noise)
    assert measures(truth, given)["QWK"] == pytest.approx(
        cohen_kappa_score(truth, given, weights="quadratic")
    )
    assert measures(truth, np.full(60, 4)) == pytest.approx({"QWK": 0, "Pearson r": 0})


def test_tocfl_is_read_without_its_corrections_and_despite_a_bad_byte(tmp_path):
    essay = (
        '<ESSAY title="週末" score="4"><LEARNER><CEFL>B1</CEFL></LEARNER>'
        "<TEXT><P>\n你好\n</P><P>再見@</P></TEXT>"
        "<MISTAKE><CORRECTION>您好</CORRECTION></MISTAKE></ESSAY>"
    )
    (tmp_path / "a.sgml").write_bytes(essay.encode().replace(b"@", b"\xff") * 2)
    assert read_essays([tmp_path / "a.sgml"]) == [Essay("你好\n再見\ufffd", 4, "B1 週末")] * 2


@pytest.mark.parametrize(
    ("rows", "prompt", "problem"),
    [
        ([Essay("好", "high")], None, "example 1: it has no number"),
        ([Essay("好", "nan")], None, "example 1: it has no number"),
        (essays(9, 0), None, "at least 20 texts"),
        (essays(30, 0, (1, 1, 1)), None, "not all with the same score"),
        (essays(30, 0, prompt="求助"), "求救", "such as .*求助"),
    ],
)
def test_an_unusable_table_is_refused_before_training(tmp_path, rows, prompt, problem):
    with pytest.raises(MhlError, match=problem):
        pipeline.train(
            "rubric", [table(tmp_path / "a.csv", rows)], tmp_path, base="none", extras=Extras(prompt=prompt)
        )


@needs_real_data
def test_the_published_essays_are_read():
    tocfl = read_essays(sorted(SHARED.glob("datasets/tocfl/*.sgml")))
    assert len(tocfl) == 2837
    assert [count for _, count in Counter(x.prompt for x in tocfl).most_common(4)] == [116, 100, 99, 94]
    assert Counter(x.score for x in read_essays([SHARED / "datasets/acea/data.json"])) == {
        0: 250,
        1: 645,
        2: 325,
    }
