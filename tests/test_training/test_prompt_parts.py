"""The parts of prompt learning, each against the formula or rule that it follows."""

import math

import numpy as np
import pytest
import torch
from scipy.special import logit

from corpus.findings import Passage
from corpus.posts import Post
from detector.vocabulary import END, MASK, START
from tests.tiny_bert import save_tiny_bert
from training.aspects import ASPECTS
from training.base import load_base
from training.labels import Example, Label
from training.prompts import segments
from training.prompts.classifier import divergence
from training.prompts.encoding import Encodings, Prompt
from training.prompts.ensemble import Ensemble, pair_loss
from training.prompts.generations import pseudo_pairs, teachers_of
from training.prompts.pipeline import READING
from training.prompts.reader import Reader, verbalizer
from training.prompts.recipe import PromptRecipe
from training.prompts.rounds import Pool

POSTS = [
    Post("1", "早上出門買菜，醫生說我有恐慌症，晚上看了電影，很早就睡了"),
    Post("2", "公車等了很久，麵很好吃"),
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    save_tiny_bert(folder, "".join(post.content for post in POSTS) + "沒精神疾病", layers=3)
    loaded = load_base(str(folder), POSTS, READING, 1)
    # Fresh weights are so small that attention would hardly show in the output.
    for weights in loaded.network.layers.parameters():
        weights.data *= 5 if weights.ndim == 2 else 1
    loaded.network.eval()
    return loaded


def cut(base, posts, length):
    tokens = base.vocabulary.encode(posts)
    return tokens, segments.cut(posts, tokens, length, READING)


def quoting(post, *quotes):
    starts = [post.content.index(quote) for quote in quotes]
    evidence = tuple(
        Passage("content", at, at + len(quote)) for at, quote in zip(starts, quotes, strict=True)
    )
    return Example(post, (Label(True, evidence),))


def test_segment_length_is_the_mean_of_the_evidence_without_its_outliers():
    post = Post("1", "字" * 200)
    assert segments.usual_length([quoting(post, "字" * length) for length in (8, 9, 10, 11, 12, 200)]) == 10
    assert segments.usual_length([Example(post, (Label(True), None))]) == 15


@pytest.mark.parametrize(
    ("quote", "positives"),
    [
        ("恐慌症", [1]),
        ("菜，醫生說我有恐慌症，晚", [1]),
        ("醫生說我有恐慌症，晚上看了電影", [1, 2]),
        ("症，晚上", [2]),
    ],
)
def test_a_segment_is_positive_on_evidence_and_unlabelled_elsewhere_in_its_post(base, quote, positives):
    examples = [quoting(POSTS[0], quote), Example(POSTS[1], (Label(False),))]
    labels = segments.label_segments(examples, 0, *cut(base, [*POSTS, POSTS[1]], 4))
    wanted = [1 if place in positives else np.nan for place in range(4)] + [0, 0, np.nan, np.nan]
    np.testing.assert_array_equal(labels, wanted)


def test_the_shortcuts_in_a_members_last_layer_and_head_change_no_answer(base):
    tokens, cuts = cut(base, POSTS, 4)
    prompt, network = Prompt.of(ASPECTS[0], base.vocabulary), base.network
    wanted = []
    for start, end in zip(cuts.starts, cuts.ends, strict=True):
        ids = torch.tensor([[START, *tokens.ids[start:end], END, *prompt.ids]])
        state = network.states(ids, padded=False)[-1][ids[0] == MASK]
        words = base.word_head(state, network.tokens.weight)[0]
        wanted.append((words[prompt.yes] - words[prompt.no]).item())
    rows = Encodings(network, 3, tokens, cuts).rows(np.arange(len(cuts)), prompt)
    found = Reader(base, 3, verbalizer(base, prompt))(rows)[:, 0]
    assert np.ptp(wanted) > 0.05
    assert found.tolist() == pytest.approx(wanted, abs=0.01)


def test_kept_states_give_the_answers_of_the_whole_network(base):
    tokens, cuts = cut(base, POSTS, 4)
    wanted = base.network(torch.from_numpy(cuts.rows(tokens)), padded=True)[:, 0].detach().numpy()
    order = np.random.default_rng(0).permutation(len(cuts))
    found = Reader(base, 2, base.network.head).score(Encodings(base.network, 2, tokens, cuts), order)
    assert np.ptp(wanted) > 0.3
    np.testing.assert_allclose(found, wanted[order], atol=0.04)


def test_members_count_by_their_accuracy_before_tuning(base):
    tokens, cuts = cut(base, POSTS, 4)
    prompt, recipe = Prompt.of(ASPECTS[0], base.vocabulary), PromptRecipe(members=2, rate=0.01, epochs=12)
    encodings, every = Encodings(base.network, 2, tokens, cuts), np.arange(len(cuts))
    ensemble = Ensemble(base, encodings, prompt, recipe, margin_loss=True)
    pairs, random = np.array([[1, 4]] * 20), np.random.default_rng(0)
    for _ in range(2):
        ensemble.tune([pairs, pairs[:, ::-1]], random)
    assert ensemble.weights.tolist() == pytest.approx([1, 0.01])
    right, wrong = (member.score(encodings, every, prompt)[:, 0] for member in ensemble.members)
    assert right[1] > 0 > wrong[1]
    assert ensemble.logits(every)[1] == pytest.approx((right[1] + 0.01 * wrong[1]) / 1.01, abs=0.1)


def test_the_losses_follow_their_formulas():
    yes, no = torch.logit(torch.tensor([0.7, 0.9])), torch.logit(torch.tensor([0.4, 0.2]))
    cross_entropy = -math.log(0.7 * 0.6 * 0.9 * 0.8) / 2
    assert pair_loss(yes, no, 0.5, 0.5).item() == pytest.approx(0.5 * cross_entropy + 0.5 * 0.2 / 2)
    assert pair_loss(yes, no, 0.5, 0).item() == pytest.approx(cross_entropy)
    soft = torch.tensor([[2 * logit(0.8), torch.nan]])
    wanted = 4 * (0.8 * math.log(0.8 / 0.5) + 0.2 * math.log(0.2 / 0.5))
    assert divergence(torch.tensor([[0.0, 9.0]]), soft).item() == pytest.approx(wanted)


def select(positives, negatives, seed=0):
    """One round of three pairs: their chances, whether it is the last, and how many segments it scored."""
    chances, scored = np.array([*positives, *negatives]), []
    labels = np.repeat([1.0, 0.0], [len(positives), len(negatives)])
    pool = Pool(labels, np.random.default_rng(seed))
    pairs = pool.select(3, lambda chosen: scored.extend(chosen) or logit(chances[chosen]))
    return chances[pairs[:, 0]].tolist(), chances[pairs[:, 1]].tolist(), pool.is_spent, len(scored)


def test_a_round_takes_the_least_sure_true_positives_and_draws_false_positives_by_band():
    positives, negatives = [0.2, 0.9, 0.55, 0.7, 0.6, 0.99], [0.1, 0.55, 0.81, 0.85, 0.89, 0.95, 0.75]
    rounds = [select(positives, negatives, seed) for seed in range(30)]
    assert all(yes == [0.55, 0.6, 0.7] and no[0] == 0.95 and not is_last for yes, no, is_last, _ in rounds)
    assert {no[1] for _, no, _, _ in rounds} == {0.81, 0.85, 0.89}


@pytest.mark.parametrize(
    ("positives", "negatives", "pairs"),
    [
        ([0.9] * 9, [0.6] * 3 + [0.1] * 900, 3),
        ([0.9] * 9, [0.6] * 2 + [0.1] * 900, 2),
        ([0.9] * 9, [0.1] * 9, 0),
        ([0.9, 0.1, 0.1], [0.6] * 9, 1),
        ([0.9] * 3, [0.6] * 9, 3),
    ],
)
def test_the_rounds_end_when_false_or_true_positives_run_out(positives, negatives, pairs):
    yes, _, is_last, _ = select(positives, negatives)
    assert (len(yes), is_last) == (pairs, True)


def test_scoring_stops_once_the_top_band_is_full():
    _, no, _, scored = select([0.9] * 9, [0.95, 0.6, 0.1] * 3000)
    assert no == [0.95] * 3
    assert scored < 300


@pytest.mark.parametrize("members", [1, 2, 3, 4, 9])
def test_every_member_has_a_teacher(members):
    teachers = teachers_of(0, members, np.random.default_rng(0))
    assert len(teachers) == (2 if members == 9 else 1)
    assert (0 in teachers) == (members == 1)


def test_pseudo_labels_favour_the_confident_and_a_class_that_nobody_predicts_gives_none():
    pool, random = np.arange(8000), np.random.default_rng(0)
    logits = np.repeat([9, 0.01, -9, -0.01], 2000)
    pairs = pseudo_pairs(pool, logits, 400, random)
    assert (np.sign(logits[pairs]) == [1, -1]).all()
    assert np.mean(np.abs(logits[pairs]) == 9) == pytest.approx(2 / 3, abs=0.05)
    assert not len(pseudo_pairs(pool, -np.abs(logits), 400, random))
