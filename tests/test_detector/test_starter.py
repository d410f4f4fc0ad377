"""How the shipped model behaves, on posts written for the project and, where they are at hand, real ones."""

import textwrap

import pytest
from sklearn.metrics import roc_auc_score

from corpus.posts import Post
from detector import folder
from detector.cascade import Cascade
from detector.screening import Screen
from tests.shared_data import SHARED, needs_real_data
from training.aspects import ASPECTS
from training.contrast import read_pairs, single_texts
from training.evaluation import evaluate
from training.labels import read_examples, truth
from training.starter import for_reviewer, starter_data

TOLD = "去年被診斷出憂鬱症，每天晚上都哭到睡不著，覺得活著好痛苦，現在每兩週去身心科回診拿藥"
EVERYDAY = "週末跟朋友去河濱騎腳踏車，中午吃了牛肉麵，回程還去看了棒球賽，九局下半逆轉真的很精彩。\n"


@pytest.fixture(scope="module")
def stages():
    model = folder.load()
    return Screen(model), Cascade(model, "cpu")


@pytest.fixture(scope="module")
def judge(stages):
    screen, cascade = stages
    return lambda *posts: cascade(screen(posts))


def scores(verdict):
    return [finding.score for finding in verdict.findings.values()]


def test_the_folder_is_small_and_has_its_card():
    assert sum(file.stat().st_size for file in folder.STARTER.iterdir()) < 60e6
    assert folder.load().name in (folder.STARTER / folder.CARD_FILE).read_text(encoding="utf-8")


def test_length_neither_hides_a_disclosure_nor_makes_a_flag(judge):
    told, ordinary = judge(Post("1", EVERYDAY * 1000 + TOLD), Post("2", EVERYDAY * 1000))
    assert all(finding.flag for finding in told.findings.values())
    assert ordinary.stage != "flagged"


def test_scores_ignore_wrapping_script_and_a_plain_title(judge):
    simplified = TOLD.translate(str.maketrans("診斷憂鬱著覺現兩週藥", "诊断忧郁着觉现两周药"))
    forms = Post("1", textwrap.fill(TOLD, 7)), Post("2", simplified), Post("3", TOLD, title="[閒聊] 週末")
    [plain] = judge(Post("0", TOLD))
    assert [scores(verdict) for verdict in judge(*forms)] == [scores(plain)] * 3


@pytest.mark.parametrize("aspect", [aspect.name for aspect in ASPECTS])
def test_contrast_pairs_that_it_never_saw_are_told_apart(aspect):
    model = folder.load()
    screen, cascade = Screen(model, "none"), Cascade(model, "cpu")
    pairs = [pair for pair in read_pairs() if pair.held_out and pair.aspect == aspect]
    # The title meets the cascade's condition, which some posts about help alone would not.
    title = "我有憂鬱症" if aspect == "help_seeking" else ""
    yes, no = (
        cascade(screen([Post("", getattr(pair, side).post.content, title) for pair in pairs]))
        for side in ("yes", "no")
    )
    ranked = [a.findings[aspect].score > b.findings[aspect].score for a, b in zip(yes, no, strict=True)]
    assert sum(ranked) >= 0.85 * len(pairs) > 0


def test_written_texts_with_an_aspect_outscore_their_near_misses():
    model, examples = folder.load(), single_texts()[::10]
    verdicts = Cascade(model, "cpu")(Screen(model, "none")([each.post for each in examples]))
    for column, aspect in enumerate(("disorder", "emotion")):
        found = [verdict.findings[aspect].score for verdict in verdicts]
        assert roc_auc_score(truth(examples)[:, column], found) > 0.95


@needs_real_data
def test_the_further_evidence_lies_in_posts_that_have_its_aspect():
    data = starter_data(SHARED / "posts")
    plain, fuller = data.labelled, for_reviewer(data).labelled
    assert (truth(plain) == truth(fuller)).all() and plain != fuller
    for example in fuller:
        for label in example.labels:
            assert all(label.positive and passage.quote(example.post) for passage in label.evidence)


@needs_real_data
def test_its_accuracy_on_real_posts_holds(stages):
    figures = evaluate(ASPECTS, read_examples([SHARED / "posts" / "dev.jsonl"], ASPECTS), *stages)
    assert all(each.f1 >= floor for each, floor in zip(figures, (0.86, 0.87, 0.81), strict=True))
