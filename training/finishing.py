"""What every method ends with: fit the prefilter, mine the keywords, write the folder and its card."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from detector.folder import Calibration, Manifest
from detector.network import Network
from detector.vocabulary import Vocabulary
from training.card import write_card
from training.dataset import Data
from training.export import write_folder
from training.keywords import with_keywords
from training.prefilter import Marks, fit_prefilter
from training.teacher import label_tokens


def finish(
    out: Path,
    data: Data,
    network: Network,
    vocabulary: Vocabulary,
    calibrations: Sequence[Calibration],
    flagged: Marks,
    *,
    made: str,
    segment_length: int | None = None,
) -> None:
    """`flagged` marks the tokens of `data.posts` at which the network would flag a post.

    `made` tells the card's reader how. With a `segment_length`, the network reads segments and not windows.
    """
    evidence = label_tokens([*data.labelled, *data.written], vocabulary).evidence.max(axis=1) > 0
    weights, threshold = fit_prefilter(vocabulary.encode(data.posts), flagged, evidence, network.shape)
    manifest = Manifest(
        name=out.resolve().name,
        reads="windows",
        shape=network.shape,
        aspects=with_keywords(data.aspects, data.labelled),
        calibrations=tuple(calibrations),
        prefilter_threshold=threshold,
    )
    if segment_length:
        manifest = msgspec.structs.replace(manifest, reads="segments", segment_length=segment_length)
    write_folder(out, manifest, network, vocabulary, weights)
    write_card(out, data, made)
