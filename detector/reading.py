"""Running a model's networks over windows, and finding where each text speaks most of each aspect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from detector.devices import Device, Runtime, open_runtime
from detector.folder import Calibration, Model
from detector.onnx_runtime import OnnxRuntime
from detector.reviewing import on_edge_of_doubt, reconsider
from detector.vocabulary import Floats, Integers, Tokens
from detector.windows import Windows

PHRASE_RADIUS = 2


@dataclass(frozen=True, slots=True)
class Peaks:
    """By passage and aspect: the highest log-odds, and the first and last token of the phrase that has it."""

    texts: Integers
    odds: Floats
    firsts: Integers
    lasts: Integers

    @classmethod
    def within(cls, passages: Windows, odds: Floats) -> Self:
        """Take the odds by token and aspect."""
        cells = passages.token_indexes()
        centres = np.take_along_axis(cells, odds[cells].argmax(axis=1), axis=1)
        return cls(
            passages.texts,
            np.take_along_axis(odds, centres, axis=0),
            np.maximum(centres - PHRASE_RADIUS, passages.starts[:, None]),
            np.minimum(centres + PHRASE_RADIUS, passages.ends[:, None] - 1),
        )

    def replacing(self, dropped: NDArray[np.bool_], others: "Peaks") -> "Peaks":
        parts = ((getattr(self, name)[~dropped], getattr(others, name)) for name in self.__slots__)
        return Peaks(*map(np.concatenate, parts))


class Reader:
    """A model's networks on one device."""

    def __init__(self, model: Model, device: Device, threads: int | None) -> None:
        self._manifest = model.manifest
        self._first = open_runtime(model.weights, device, threads)
        self._reviewer = model.reviewer_weights and open_runtime(model.reviewer_weights, device, threads)
        self.is_on_onnx = isinstance(self._first, OnnxRuntime)

    def __call__(self, tokens: Tokens, windows: Windows) -> tuple[Peaks, NDArray[np.bool_]]:
        """Also say of each text whether another device could differ on whether to review it."""
        manifest, on_edge = self._manifest, np.zeros(len(tokens.bounds) - 1, bool)
        if manifest.reads == "segments":
            odds = log_odds(self._first(windows.rows(tokens))[:, 0], manifest.calibrations)
            ends = (np.broadcast_to(at[:, None], odds.shape) for at in (windows.starts, windows.ends - 1))
            return Peaks(windows.texts, odds, *ends), on_edge
        logits = read_windows(self._first, tokens, windows, manifest.shape.overlap)
        odds = log_odds(logits, manifest.calibrations)
        if self._reviewer and manifest.review:
            on_edge = on_edge_of_doubt(manifest.review, tokens, odds)
            odds = reconsider(self._reviewer, manifest.review, tokens, odds)
        return Peaks.within(Windows.whole_texts(tokens).cut(manifest.shape.window, 0), odds), on_edge


def read_windows(runtime: Runtime, tokens: Tokens, windows: Windows, overlap: int) -> Floats:
    """Logits by token and aspect. A token that no window answers for has minus infinity."""
    found, cores = runtime(windows.rows(tokens)), windows.cores(tokens, overlap)
    logits = np.full((len(tokens.ids), found.shape[-1]), -np.inf, np.float32)
    logits[windows.token_indexes()[cores]] = found[cores]
    return logits


def log_odds(logits: Floats, calibrations: Sequence[Calibration]) -> Floats:
    slopes, intercepts = np.array([(each.slope, each.intercept) for each in calibrations], np.float32).T
    return np.asarray(logits * slopes + intercepts, np.float32)


def highest_by_post(logits: Floats, texts: Integers, posts: int) -> Floats:
    """A post is as positive as its most positive part."""
    highest = np.full((posts, logits.shape[1]), -np.inf, np.float32)
    np.maximum.at(highest, texts // 2, logits)
    return highest
