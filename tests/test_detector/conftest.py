import msgspec
import numpy as np
import pytest
import torch

from corpus.posts import Post
from detector import folder
from detector.folder import Blend, Calibration, Review, Shape
from detector.network import Network
from detector.prefilter import HASH_BITS, buckets
from detector.vocabulary import Vocabulary
from detector.windows import Windows
from training.aspects import ASPECTS
from training.export import write_folder, write_reviewer
from training.loop import steps

FILLER = "今天下雨我在家看書，。"
CUES = "鬱哭診"
"""The toy models say yes to each aspect wherever its one character appears."""


@pytest.fixture(scope="session", params=["windows", "segments", "reviewed"])
def toy_model(request, tmp_path_factory):
    return make_toy_model(request.param, tmp_path_factory.mktemp(request.param))


def make_toy_model(reads, path):
    """A model of one kind, trained in a second and loaded from its folder. Its prefilter knows the cues.

    A `reviewed` one has a copy of its network read every text again.
    """
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    vocabulary = Vocabulary([" \n\r", "", "", "", "", *FILLER, *CUES, "憂", "回"])
    shape = Shape(layers=1, width=32, heads=2, inner_width=32, window=24, overlap=8, smoothing=1)
    network = Network(shape, len(vocabulary), len(CUES))
    cue_ids = torch.from_numpy(vocabulary.encode([Post("", CUES)]).ids)
    for _ in steps(network, [{"params": network.parameters(), "lr": 0.01}], 250, "toy"):
        letters = list(FILLER * 3 + CUES + "憂回貓")
        tokens = vocabulary.encode([Post("", "".join(random.choice(letters, n))) for n in range(1, 25)])
        rows = torch.from_numpy(Windows.whole_texts(tokens).cut(24, 8).rows(tokens))
        logits, wanted = network(rows, padded=True), (rows[..., None] == cue_ids).float()
        if reads == "segments":
            logits, wanted = logits[:, 0], wanted.amax(dim=1)
        torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted).backward()

    weights = np.zeros(2**HASH_BITS, np.float16)
    weights[buckets(vocabulary.encode([Post("", CUES)]))[0]] = 1
    keywords = [("憂鬱",), ("哭",), ("回診",)]
    manifest = folder.Manifest(
        name="toy",
        reads="segments" if reads == "segments" else "windows",
        segment_length=4,
        shape=shape,
        aspects=tuple(msgspec.structs.replace(a, keywords=k) for a, k in zip(ASPECTS, keywords, strict=True)),
        calibrations=(Calibration(),) * 3,
        prefilter_threshold=0.5,
        review=Review(shape, (1e-9, 1 - 1e-9), (Blend(),) * 3) if reads == "reviewed" else None,
    )
    if manifest.review:
        write_reviewer(path, network, levels_per_deviation=12)
    write_folder(path, manifest, network, vocabulary, weights)
    return folder.load(path)
