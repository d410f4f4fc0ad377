import csv
import json
import math
import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from corpus.errors import MhlError
from corpus.posts import Post
from detector.analysers.questions import LONGEST_PASSAGE, asking_spans
from detector.analysers.running import Analysers
from detector.folder import load, read_vocabulary
from detector.vocabulary import END, MASK, PAD, START
from tests.shared_data import SHARED, needs_real_data
from tests.test_training.test_commands import mhl, save
from tests.test_training.test_commands import rows as labelled_posts
from tests.tiny_bert import save_tiny_bert
from training.analysers import pipeline
from training.analysers.questions.boards import board_questions
from training.analysers.questions.classifier import NOT_QUESTIONS, measures
from training.analysers.questions.infusion import Infusion, infuse, infusion_loss, masked_rows
from training.analysers.questions.reading import Knowledge, Question, read_questions, split
from training.analysers.task import Extras
from training.analysers.tuning import start
from training.base import save_base

ASKS = {"用藥": "這種藥可以停嗎？", "檢驗": "需要抽血檢查嗎？"}
LEADS = ["", "最近頭很暈，", "我已經失眠三天，", "醫師你好，", "家人一直咳嗽，"]
KNOWLEDGE = [
    Knowledge("失眠", "病因", "失眠常常來自壓力"),
    Knowledge("失眠", "臨床表現", "整夜翻來翻去"),
    Knowledge("胃潰瘍", "病因", "來自細菌"),
    Knowledge("胃潰瘍", "臨床表現", "飯後肚子痛"),
]
RECIPE = "epochs = 12\nbatch_rows = 16\nrate = 2e-3\nadversarial_step = 0.0\n"
BRIEF_DETECTOR = """
batch_tokens = 512
adaptation_tokens = 512
teachers = 1
teacher_epochs = 1
distillation_tokens = 2048
student = {layers = 1, width = 32, heads = 2, inner_width = 64, window = 48, overlap = 8, smoothing = 3}
"""


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    save_tiny_bert(folder, f"{ASKS}{LEADS}{KNOWLEDGE}的是什么{NOT_QUESTIONS.read_text(encoding='utf-8')}")
    return str(folder)


@pytest.fixture(scope="module")
def model(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("questions")
    draw = random.Random(0)
    with (folder / "questions.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "text", *ASKS, "罕見"])
        for number in range(90):
            asked = draw.sample(list(ASKS), 1 + number % 2 * draw.randrange(2))
            text = draw.choice(LEADS) + "".join(map(ASKS.get, asked))
            table.writerow([number, text, *(int(label in asked) for label in ASKS), int(number == 0)])
    rows = [{"focus": x.focus, "aspect": x.aspect, "passage": x.passage} for x in KNOWLEDGE]
    (folder / "knowledge.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "recipe.toml").write_text(RECIPE)
    pipeline.train(
        "questions",
        [folder / "questions.csv"],
        folder / "out",
        base=bert,
        extras=Extras(knowledge=[folder / "knowledge.jsonl"]),
        recipe=folder / "recipe.toml",
    )
    return folder / "out"


def test_a_post_gets_a_labs_labels_for_what_it_asks_and_no_others(model):
    story = "今天走了很遠的路。" * 30
    expected = {
        Post("1", "最近頭很暈，這種藥可以停嗎？"): ("用藥",),
        Post("2", "最近頭很暈，這種藥可以停嗎？" + story, title="需要抽血檢查嗎？"): ("檢驗", "用藥"),
        Post("3", "這種藥可以停。"): (),
        Post("4", "我這種人還有資格被愛嗎？"): (),
        Post("5", ""): (),
        Post("6", "醫師問我這種藥可以停嗎？"): (),
        Post("7", "難道需要抽血檢查嗎？"): (),
    }
    analyse = Analysers(["questions"], [model], "cpu")
    assert [each.questions for each in analyse(list(expected))] == list(expected.values())
    assert analyse([Post("8", story)])[0].questions == ()


def test_a_label_with_too_few_questions_is_left_out(model):
    found = pipeline.measure("questions", read_questions([model.parent / "questions.csv"]), [model], "cpu")
    assert found["macro F1"] > 0.9
    assert [name for name in found if name.startswith("F1 of")] == ["F1 of 檢驗", "F1 of 用藥"]
    with pytest.raises(MhlError, match="any of the model's labels"):
        pipeline.measure("questions", [Question("好嗎", frozenset({"other"}))], [model], "cpu")


def test_a_folder_trained_with_knowledge_is_a_base_for_the_detector(model, tmp_path):
    labels = save(tmp_path / "labels.jsonl", labelled_posts(60, seed=1))
    (tmp_path / "recipe.toml").write_text(BRIEF_DETECTOR)
    result = mhl(
        "train", labels, "--base", model, "--recipe", tmp_path / "recipe.toml", "--out", tmp_path / "out"
    )
    assert result.exit_code == 0, result.output
    assert load(tmp_path / "out").vocabulary.entries == read_vocabulary(model).entries


def test_infusion_teaches_the_focus_and_a_saved_base_still_knows_it(bert, tmp_path):
    base = start(bert, [], 1)
    infuse(base, KNOWLEDGE, Infusion(epochs=150, rate=3e-3), seed=0)
    save_base(base, tmp_path)
    loaded = start(str(tmp_path), [], 1)
    rows, focuses = map(torch.from_numpy, masked_rows(KNOWLEDGE, base.vocabulary, 64))
    before, after = (
        each.word_head(each.network.eval().states(rows, padded=True)[-1], each.network.tokens.weight)
        for each in (base, loaded)
    )
    assert torch.allclose(before, after, atol=0.05)
    guesses = after.argmax(-1).view_as(rows)[:, 1:4]
    assert torch.equal(guesses[focuses != PAD], focuses[focuses != PAD])


def test_the_question_gives_away_neither_focus_nor_aspect(bert):
    vocabulary = start(bert, [], 1).vocabulary
    rows, focuses = masked_rows(KNOWLEDGE[:2], vocabulary, 4)
    of, *is_what, often = vocabulary.encode([Post("", "的是什麼？常")]).ids
    question = [START, MASK, MASK, of, MASK, *is_what, END]
    assert rows[0].tolist() == [*question, MASK, MASK, often, often, END]
    assert rows[1, : len(question)].tolist() == question
    assert focuses[0].tolist() == vocabulary.encode([Post("", "失眠")]).ids.tolist()


def loss_with(right_logit, beta):
    logits = torch.zeros(1, 3, 8)
    logits[..., 7] = right_logit
    return infusion_loss(
        logits, torch.tensor([[7, 7, PAD]]), torch.zeros(1, 6), torch.tensor([2]), beta
    ).item()


def test_the_loss_is_the_papers_where_the_logits_are_large():
    surprise = 2 * (math.log(math.exp(6) + 7) - 6)
    assert loss_with(6, beta=10) == pytest.approx(surprise + 10 / 12 + math.log(6), abs=1e-4)


def test_the_compensation_is_bounded_and_never_rewards_a_worse_guess():
    terms = [loss_with(z, beta=10) - loss_with(z, beta=0) for z in (-30, -1e-6, 0, 1e-6, 0.5, 3, 30)]
    assert all(0 < term <= 10.001 for term in terms)
    assert np.diff(terms).max() < 1e-4


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("這樣要掛哪一科嗎", True),
        ("想問大家都吃多久", True),
        ("有没有人也会这样", True),
        ("真的會好?", True),
        ("沒有人知道我哭過。", False),
        ("無論如何都要撐下去", False),
    ],
)
def test_questions_are_found_with_or_without_their_mark(text, asks):
    assert bool(asking_spans(text)) == asks


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["？", "請問", "好" * 25, "。", "\n", "嗎"]), max_size=60).map("".join))
def test_passages_are_short_and_cover_every_question_mark(text):
    spans = asking_spans(text)
    assert all(0 < end - start <= LONGEST_PASSAGE for start, end in spans)
    assert all(any(start <= at < end for start, end in spans) for at, mark in enumerate(text) if mark == "？")


def test_measures_agree_with_scikit_learn():
    truth, said = np.random.default_rng(0).random((2, 50, 3)) < [0.6, 0.3, 0.1]
    found = measures(truth, said, "abc")
    for average in ("macro", "micro", "weighted"):
        assert found[f"{average} F1"] == pytest.approx(f1_score(truth, said, average=average))
    assert found["subset accuracy"] == accuracy_score(truth, said)


@pytest.mark.parametrize(
    ("name", "table", "labels"),
    [
        ("a.csv", "ID,category_A,category_B,Question Sentence\n7,0,1,好嗎", {"treatment"}),
        ("a.csv", "text,原由,疾病,檢驗\n好嗎,1,,TRUE", {"原由", "檢驗"}),
        ("a.csv", "question,board,Labels\n好嗎,prozac,原由、 疾病", {"原由", "疾病"}),
        ("a.csv", "question,labels\n好嗎,", set()),
        ("a.jsonl", '{"content": "好嗎", "labels": ["cause"]}', {"cause"}),
    ],
)
def test_tables_are_read(tmp_path, name, table, labels):
    (tmp_path / name).write_text(table, encoding="utf-8")
    assert read_questions([tmp_path / name]) == [Question("好嗎", frozenset(labels))]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("text,board\n好嗎,prozac", "example 1: board is to be 1 or 0"),
        ("text,cause\n好嗎,1\n,1", "example 2: it has no text"),
        ("text,cause\n好嗎,1", "No label has 10 questions"),
    ],
)
def test_an_unusable_table_is_refused_before_training(tmp_path, table, problem):
    (tmp_path / "a.csv").write_text(table, encoding="utf-8")
    with pytest.raises(MhlError, match=problem):
        pipeline.train("questions", [tmp_path / "a.csv"], tmp_path / "out", base="none", extras=Extras())


@needs_real_data
def test_the_published_questions_and_the_boards_passages_are_read():
    learnt, unseen = split(read_questions([SHARED / "datasets/public_health_questions/train.csv"]))
    assert (len(learnt), len(unseen)) == (4000, 1000)
    assert not {each.text for each in learnt} & {each.text for each in unseen}
    assert sum("treatment" in each.labels for each in learnt + unseen) == 3212
    boards = board_questions(SHARED / "posts")
    assert {x for each in boards for x in each.labels} == {
        x for each in learnt + unseen for x in each.labels
    } - {"anatomy"}
    assert all(asking_spans(each.text) for each in boards if not each.labels)
