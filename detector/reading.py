"""Running a network over windows, and finding where each one speaks most of each aspect."""

from dataclasses import dataclass

import numpy as np

from detector.devices import Runtime
from detector.vocabulary import Floats, Integers, Tokens
from detector.windows import Windows

PHRASE_RADIUS = 2


@dataclass(frozen=True, slots=True)
class Peaks:
    """By window and aspect: the highest logit, and the first and last token of the phrase that has it."""

    logits: Floats
    firsts: Integers
    lasts: Integers


def read_windows(runtime: Runtime, tokens: Tokens, windows: Windows, overlap: int) -> Peaks:
    logits = runtime(windows.rows(tokens))
    logits[~windows.cores(tokens, overlap)] = -np.inf
    columns = logits.argmax(axis=1)
    centres = windows.starts[:, None] + columns - 1
    return Peaks(
        np.take_along_axis(logits, columns[:, None], axis=1)[:, 0],
        np.maximum(centres - PHRASE_RADIUS, windows.starts[:, None]),
        np.minimum(centres + PHRASE_RADIUS, windows.ends[:, None] - 1),
    )


def read_segments(runtime: Runtime, tokens: Tokens, segments: Windows) -> Peaks:
    logits = runtime(segments.rows(tokens))[:, 0]
    firsts, lasts = (
        np.broadcast_to(at[:, None], logits.shape) for at in (segments.starts, segments.ends - 1)
    )
    return Peaks(logits, firsts, lasts)


def highest_by_post(logits: Floats, windows: Windows, posts: int) -> Floats:
    """A post is as positive as its most positive part."""
    highest = np.full((posts, logits.shape[1]), -np.inf, np.float32)
    np.maximum.at(highest, windows.texts // 2, logits)
    return highest
