"""A reviewer from training to retraining, on a tiny BERT behind the toy model."""

import random
from dataclasses import replace

import pytest
import torch

from corpus.findings import Passage
from corpus.posts import Post
from detector import folder
from detector.cascade import Cascade
from detector.screening import Screen
from detector.torch_runtime import load_network
from mhl.models.shelf import Shelf
from tests.test_detector.conftest import CUES, FILLER, make_toy_model
from tests.tiny_bert import save_tiny_bert
from training import refining, second_tier
from training.aspects import ASPECTS
from training.dataset import Data
from training.evaluation import evaluate
from training.export import write_reviewer
from training.labels import Example, Label
from training.recipes import Learning, ReviewRecipe

LEARNING = Learning(layers=2, frozen_layers=0, epochs=14, batch_tokens=400, rate=0.002, digest_sizes=(24, 40))
RECIPE = ReviewRecipe(learning=LEARNING, runs=1, digest_size=32, doubt=(0.01, 1 - 1e-9))


def examples(count, seed, disowning="回", evidence=True):
    """The toy flags every 鬱, but here one that follows the disowning character is somebody else's."""
    chance = random.Random(seed)
    for number in range(count):
        before, after = ("".join(chance.choices(FILLER[:-2], k=chance.randint(3, 40))) for _ in range(2))
        cues = chance.choice("回憂") + "鬱" + "".join(cue for cue in CUES[1:] if chance.random() < 0.5)
        passage = Passage("content", len(before), len(before) + len(cues))
        answers = cues[0] != disowning, "哭" in cues, "診" in cues
        labels = tuple(Label(answer, (passage,) * (answer and evidence)) for answer in answers)
        yield Example(Post(f"{seed}-{number}", before + cues + after), labels)


def disorder_figures(model, **options):
    return evaluate(ASPECTS, [*examples(100, 9, **options)], Screen(model, "none"), Cascade(model, "cpu"))[0]


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("reviewer")
    save_tiny_bert(scratch / "bert", FILLER + CUES + "回憂", layers=3)
    first = make_toy_model("windows", scratch / "model")
    assert disorder_figures(first).precision < 0.65
    data = Data(ASPECTS, [*examples(400, 1)])
    second_tier.add_reviewer(first.path, data, range(150), str(scratch / "bert"), RECIPE, scratch / "work")
    return folder.load(first.path)


def test_a_reviewer_corrects_what_the_first_network_cannot_tell_apart(reviewed):
    figures = disorder_figures(reviewed)
    assert figures.f1 > 0.95 and figures.calibration_error < 0.1 and figures.evidence_overlap > 0.9
    assert (reviewed.manifest.review.shape.layers, reviewed.manifest.review.shape.window) == (2, 32)


def test_retraining_teaches_the_reviewer_too_and_the_shelf_keeps_it(reviewed, tmp_path, monkeypatch):
    monkeypatch.setattr(refining, "RATE_BY_WIDTH", 0)
    monkeypatch.setattr(second_tier, "REFINING_RATE", 0.004)
    labelled, calibration = [*examples(2000, 2, "憂", evidence=False)], [*examples(100, 3, "憂")]
    refining.refine(reviewed, refining.Material(labelled, calibration), "refined", tmp_path / "out")
    shelf = Shelf(tmp_path / "home")
    refined = shelf.load(shelf.keep(folder.load(tmp_path / "out")))
    assert (
        disorder_figures(reviewed, disowning="憂").f1
        < 0.1
        < 0.9
        < disorder_figures(refined, disowning="憂").f1
    )


def test_a_step_far_smaller_than_a_level_survives_rounding_on_average(reviewed, tmp_path):
    def rewritten(network):
        write_reviewer(tmp_path, network)
        return load_network(replace(reviewed.reviewer_weights, file=tmp_path / folder.REVIEWER_FILE))

    network = rewritten(load_network(reviewed.reviewer_weights))
    weights = network.layers[1].up.weight.data
    before = weights.clone()
    step = torch.randn(weights.shape, generator=torch.manual_seed(0)).sign() * weights.abs().max() / 1000
    weights += step
    kept = ((rewritten(network).layers[1].up.weight - before) * step).sum() / step.square().sum()
    assert kept.item() == pytest.approx(1, abs=0.3)
