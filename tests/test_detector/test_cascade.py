import dataclasses
import json
import shutil

import msgspec
import numpy as np
import pytest
import torch

from corpus.errors import MhlError
from corpus.findings import Finding
from corpus.posts import Post
from detector import folder
from detector.cascade import Cascade
from detector.folder import Calibration
from detector.onnx_runtime import OnnxRuntime
from detector.screening import Screen
from detector.torch_runtime import TorchRuntime, load_network
from detector.windows import Windows

CALM = "今天下雨，我在家看書。"
MIXED = [
    Post(str(n), CALM * n + cues + CALM) for n, cues in enumerate(["", "憂鬱", "哭回診", "回診", "鬱哭"])
]


def judge(model, posts, prefilter="learnt", device="cpu"):
    return Cascade(model, device)(Screen(model, prefilter)(posts))


def flagged(verdict):
    return [aspect for aspect, finding in verdict.findings.items() if finding.flag]


def test_help_is_asked_only_after_a_disorder_or_distress(toy_model):
    verdicts = judge(toy_model, MIXED)
    assert [flagged(verdict) for verdict in verdicts] == [
        [],
        ["disorder"],
        ["emotion", "help_seeking"],
        [],
        ["disorder", "emotion"],
    ]
    assert [verdict.stage for verdict in verdicts] == [
        "prefilter",
        "flagged",
        "flagged",
        "detector",
        "flagged",
    ]
    assert verdicts[3].findings["help_seeking"] == Finding()
    assert {verdict.model for verdict in verdicts} == {toy_model.name}


@pytest.mark.parametrize("filler", [CALM, "今天下雨"], ids=["clauses", "no pauses"])
def test_a_long_post_is_read_to_its_end(toy_model, filler):
    [verdict] = judge(toy_model, [Post("1", filler * 500 + "哭")])
    assert flagged(verdict) == ["emotion"]
    assert verdict.findings["emotion"].evidence[0].quote(verdict.post).endswith("哭")


def test_evidence_is_whole_clauses_in_the_title_or_content(toy_model):
    post = Post("1", f"{CALM}\n\n我在家哭我在家，{CALM}", title="[閒聊] 我憂鬱")
    [verdict] = judge(toy_model, [post])
    [title], [content] = (verdict.findings[aspect].evidence for aspect in ("disorder", "emotion"))
    assert (title.field, content.field) == ("title", "content")
    assert title.quote(post).endswith("我憂鬱")
    assert content.quote(post) == "我在家哭我在家"


def test_a_verdict_does_not_depend_on_its_batch(toy_model):
    assert judge(toy_model, MIXED, "none") == [judge(toy_model, [post], "none")[0] for post in MIXED]


@pytest.mark.parametrize("prefilter", ["learnt", "keywords", "none"])
def test_empty_batches_and_posts_are_fine(toy_model, prefilter):
    assert judge(toy_model, [], prefilter) == []
    verdicts = judge(toy_model, [Post("1", ""), Post("2", " \n"), Post("3", "。")], prefilter)
    assert [flagged(verdict) for verdict in verdicts] == [[], [], []]


def test_the_keyword_filter_lets_through_only_the_aspects_whose_words_appear(toy_model):
    posts = [Post("1", "我鬱，我哭"), Post("2", "我憂\n鬱"), Post("3", "我鬱")]
    assert [flagged(each) for each in judge(toy_model, posts, "keywords")] == [["emotion"], ["disorder"], []]


def test_pytorch_gives_the_same_findings_from_the_same_folder(toy_model):
    both = (judge(toy_model, MIXED, "none", device) for device in ("cpu", "torch-cpu"))
    for ours, theirs in zip(*both, strict=True):
        assert flagged(ours) == flagged(theirs)
        for aspect, finding in ours.findings.items():
            assert finding.score == pytest.approx(theirs.findings[aspect].score, abs=0.02)


def test_batches_shrink_until_they_fit_in_memory(toy_model):
    tokens = toy_model.vocabulary.encode(MIXED)
    rows = Windows.whole_texts(tokens).cut(24, 8).rows(tokens)
    network = load_network(toy_model.weights)
    expected, room = TorchRuntime(network, "cpu")(rows), 60

    def allocate(_, inputs):
        if inputs[0].numel() > room:
            raise torch.OutOfMemoryError

    network.register_forward_pre_hook(allocate)
    np.testing.assert_allclose(TorchRuntime(network, "cpu")(rows)[rows > 0], expected[rows > 0], atol=1e-4)
    room = 1
    with pytest.raises(MhlError, match="--device cpu"):
        TorchRuntime(network, "cpu")(rows)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_asking_for_a_missing_gpu_is_an_error(toy_model):
    with pytest.raises(MhlError, match="no CUDA GPU"):
        Cascade(toy_model, "cuda")


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize("name", ["model.json", "model.onnx", "vocabulary.json", "prefilter.npy"])
def test_a_damaged_folder_is_named(toy_model, tmp_path, name, device):
    path = shutil.copytree(toy_model.path, tmp_path / "my model")
    (path / name).write_bytes((path / name).read_bytes()[:30])
    with pytest.raises(MhlError, match="my model is not a usable model folder"):
        Cascade(folder.load(path), device)


def test_a_folder_from_a_later_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": folder.FORMAT + 1}))
    with pytest.raises(MhlError, match="Upgrade mhl"):
        folder.load(tmp_path)


def test_a_close_call_is_decided_as_on_a_cpu(toy_model):
    tokens = toy_model.vocabulary.encode([post := Post("1", "我哭")])
    rows = Windows.whole_texts(tokens).cut(24, 8).rows(tokens)
    highest = float(
        OnnxRuntime(toy_model.weights)(rows)[0, int(toy_model.manifest.reads == "windows") * 2, 1]
    )
    on_the_edge = (Calibration(), Calibration(intercept=-highest), Calibration())
    manifest = msgspec.structs.replace(toy_model.manifest, calibrations=on_the_edge, review=None)
    [verdict] = judge(dataclasses.replace(toy_model, manifest=manifest), [post], device="torch-cpu")
    assert (verdict.findings["emotion"].score, flagged(verdict)) == (0.5, ["emotion"])
