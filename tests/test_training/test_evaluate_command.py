"""`mhl evaluate`: its trials, folds and report."""

import json
import shutil
import stat

import pytest

from corpus.errors import MhlError
from corpus.posts import Post
from detector.cascade import Cascade
from detector.screening import Screen
from tests.test_detector.conftest import make_toy_model
from tests.test_training.test_commands import mhl, save
from tests.test_workbench.browser import CHROMIUM, open_page
from training import folds, methods
from training.aspects import ASPECTS
from training.dataset import Data
from training.evaluation import evaluate
from training.labels import Example, Label, read_examples
from training.trials import run_trials

MARKUP = '</div><script>document.title = "ran"</script><img src="picture.png">'
# The toy model says yes at 鬱, 哭 and 診. Its keywords are 憂鬱, 哭 and 回診.
POSTS = [
    ("我憂鬱，回診", 1, 0, 1),
    ("我鬱，在家", 1, 0, 0),
    ("今天回診", 0, 0, 1),
    ("下雨，回診", 0, 1, 1),
    ("我在家看書", 0, 0, 0),
    (f"看書看哭{MARKUP}", 0, 0, None),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return make_toy_model("windows", tmp_path_factory.mktemp("toy"))


@pytest.fixture
def labels(tmp_path):
    columns = "content", "disorder", "emotion", "help"
    return save(tmp_path / "labels.jsonl", (dict(zip(columns, post, strict=True)) for post in POSTS))


def test_each_aspect_is_measured_alone_and_in_the_cascade_with_the_prefilter_and_without(model, labels):
    result = mhl("evaluate", labels, "--model", model.path, "--prefilter", "keywords", "--json")
    found = {
        (each["aspect"], each["prefilter"], each["alone"]): (each["posts"], each["positives"], each["recall"])
        for each in json.loads(result.stdout)
    }
    assert len(found) == 8
    assert (found["disorder", "keywords", False], found["disorder", "none", False]) == (
        (6, 2, 0.5),
        (6, 2, 1),
    )
    assert (found["help_seeking", "none", False], found["help_seeking", "none", True]) == (
        (5, 2, 0.5),
        (5, 3, 1),
    )


@pytest.mark.parametrize("prefilter", ["learnt", "keywords", "none"])
def test_figures_in_the_cascade_are_those_of_the_model_as_served(model, labels, prefilter):
    examples = read_examples([labels], ASPECTS)
    trials = run_trials([(model, examples)], prefilter)
    served = evaluate(ASPECTS, examples, Screen(model, prefilter), Cascade(model))
    assert [trial.figures for trial in trials if trial.prefilter == prefilter and not trial.alone] == served


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_report_is_private_stands_alone_and_shows_errors_as_text(model, labels, tmp_path):
    report = tmp_path / "報告.html"
    command = "evaluate", labels, "--model", model.path, "--report", report
    result = mhl(*command)
    assert "help_seeking alone" in result.stdout
    assert "keep it private" in result.stderr
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    assert "exists already" in mhl(*command).stderr
    with open_page() as page:
        page.goto(report.as_uri())
        assert page.title() == f"Evaluation of {model.name}"
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        assert page.locator(".post").all_text_contents() == [POSTS[5][0], POSTS[3][0], POSTS[3][0]]


def examples(count):
    return [Example(Post(str(n), f"第{n}篇"), (Label(n % 4 == 0),)) for n in range(count)]


def test_folds_share_out_the_positives_and_keep_copies_together():
    copies = [Example(Post(f"copy {n}", f"第{n}\n篇"), (None,)) for n in range(30)]
    dealt = folds.deal(examples(100) + copies, 5)
    assert sorted(each.post.id for fold in dealt for each in fold) == sorted(
        each.post.id for each in examples(100) + copies
    )
    assert [sum(each.labels == (Label(True),) for each in fold) for fold in dealt] == [5] * 5
    assert [len({each.post.content.replace("\n", "") for each in fold}) for fold in dealt] == [20] * 5
    with pytest.raises(MhlError, match="3 different posts for 5 folds"):
        folds.deal(examples(3), 5)


def many_rows(count):
    for number in range(count):
        cues = {"disorder": "鬱", "emotion": "哭", "help": "診"} if number % 2 else {}
        answers = {column: int(bool(cues)) for column in ("disorder", "emotion", "help")}
        evidence = {f"{column}_evidence": [cue] for column, cue in cues.items()}
        yield {"content": "看書" * (number + 1) + "".join(cues.values()), **answers, **evidence}


def test_no_fold_is_trained_on_its_own_posts_and_finished_folds_survive_a_kill(model, tmp_path, monkeypatch):
    seen: list[Data] = []

    def train(data, out, work, **how):
        seen.append(data)
        shutil.copytree(model.path, out)
        if len(seen) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(methods, "train", train)
    monkeypatch.setenv("MHL_HOME", str(tmp_path))
    labels = save(tmp_path / "labels.jsonl", many_rows(36))
    pool = save(tmp_path / "pool.jsonl", [*many_rows(36), {"content": "下雨"}])
    command = "evaluate", labels, "--folds", 3, "--unlabelled", pool, "--json"
    assert mhl(*command).exit_code
    figures = json.loads(mhl(*command).stdout)

    assert len(seen) == 4
    assert all(each["posts"] == 36 and each["fold_f1"] == [1, 1, 1] for each in figures)
    everything = {row["content"] for row in many_rows(36)}
    left_out = [everything - {post.content for post in seen[run].posts} for run in (0, 2, 3)]
    assert left_out == [
        {each.post.content for each in fold} for fold in folds.deal(read_examples([labels], ASPECTS), 3)
    ]
    assert not list((tmp_path / "training").iterdir())


def test_what_cannot_be_measured_is_refused_before_any_training(tmp_path):
    labels = save(tmp_path / "labels.jsonl", many_rows(24))
    assert "With a fold held out, disorder has 6 positive" in mhl("evaluate", labels, "--folds", 2).stderr
    assert "--base has no effect without --folds" in mhl("evaluate", labels, "--base", "bert").stderr
    assert "--model has no effect with" in mhl("evaluate", labels, "--folds", 9, "--model", tmp_path).stderr
