"""How the shipped analysers behave, on posts written for the project and on the public test sets."""

import textwrap

import pytest

from corpus.posts import Post
from detector.analysers.folder import STARTER, load
from detector.analysers.running import Analysers
from tests.shared_data import SHARED, needs_real_data
from training.analysers import pipeline
from training.analysers.curriculum import Curriculum

SAD = "昨天被公司裁員，我真的很難過，整晚都痛苦得睡不著"
GLAD = "終於考上了研究所，我真的好開心，全家都很高興"


@pytest.fixture(scope="module")
def analyse():
    return Analysers(device="cpu")


def test_the_folder_is_small_and_has_its_card():
    assert sum(file.stat().st_size for file in STARTER.iterdir()) < 12e6
    assert load(STARTER).manifest.name in (STARTER / "README.md").read_text(encoding="utf-8")


def test_a_sad_post_and_a_glad_one_are_told_apart(analyse):
    sad, glad = analyse([Post("1", SAD), Post("2", GLAD)])
    assert sad.affect.valence < 4 and glad.affect.valence > 6
    assert [{cause.emotion for cause in each.causes} for each in (sad, glad)] == [{"sadness"}, {"happiness"}]
    assert sad.questions == glad.questions == ()


def test_results_ignore_script_and_batch(analyse):
    simplified = SAD.translate(str.maketrans("員難過著", "员难过着"))
    others = [Post("2", textwrap.fill(GLAD * 30, 38)), Post("3", "")]
    assert analyse([Post("1", simplified), *others])[:1] == analyse([Post("1", SAD)])


@needs_real_data
def test_the_card_has_the_figures_of_these_weights():
    card = (STARTER / "README.md").read_text(encoding="utf-8")
    for task, course in Curriculum(SHARED).courses.items():
        name, figure = next(iter(pipeline.measure(task, course.tests, device="cpu").items()))
        stated = card.partition(f"| {task} | {name} | ")[2].partition(" ")[0]
        assert figure == pytest.approx(float(stated), abs=0.02)
