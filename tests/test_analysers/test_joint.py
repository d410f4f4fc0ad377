from pathlib import Path

import numpy as np
import pytest

from corpus.posts import Post
from detector.analysers.folder import Folder, Manifest
from detector.analysers.reader import Reader
from detector.folder import load
from detector.torch_runtime import TorchRuntime
from training.analysers import affect, causes, joint
from training.analysers.distillation import Answers
from training.analysers.questions import classifier
from training.analysers.questions.reading import Question


def test_each_task_learns_its_own_labels_and_answers_in_its_own_outputs(tmp_path, monkeypatch):
    story = tmp_path / "story.txt"
    story.write_text("1 2\n(2,1)\n1,null,null,報告被退\n2,sadness,想哭,我好想哭\n", encoding="utf-8")
    monkeypatch.setattr(causes, "WRITTEN_POSTS", story)
    monkeypatch.setattr(classifier, "with_not_questions", list)
    examples = {
        "affect": [affect.Rated(Post("", "開心"), 8, 7), affect.Rated(Post("", "無聊"), 3, 2)] * 5,
        "causes": causes.read_documents([story]),
        "questions": [Question("吃什麼藥", frozenset("a")), Question("看哪一科", frozenset("b"))] * 10,
    }
    vocabulary = load().vocabulary
    only_answered = affect.Rated(Post("", "桌子"), 9, 1)
    rows, _, _ = affect.prepare(vocabulary, [only_answered] * 20)
    answers = {"affect": Answers(rows, np.tile(np.float32([2, -2]), (*rows.shape, 1)))}
    recipe = joint.Recipe(layers=1, batch_tokens=32, batch_rows=4, epochs=4, head_rate=0.01)
    network, heads = joint.train(examples, answers, vocabulary, recipe)

    folder = Folder(Path(), Manifest(name="", shape=network.shape, heads=tuple(heads)), vocabulary)
    runtime = TorchRuntime(network, "cpu")
    rating, explaining, asking = (
        Reader(each, vocabulary, runtime, folder.channels(each), Path()) for each in heads
    )
    assert affect.TASK.figures(rating, examples["affect"])["valence MAE"] < 1.5
    assert affect.predict(rating, [only_answered])[0].tolist() == pytest.approx([9, 1], abs=1.5)
    assert causes.figures(explaining, examples["causes"])["pair recall"] == 1
    assert classifier.figures(asking, examples["questions"])["macro F1"] == 1
