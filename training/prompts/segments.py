"""Posts into segments, and their labels (Huang 2024, section 3.2)."""

from collections.abc import Sequence

import numpy as np

from corpus.clauses import find_segments, words_of
from corpus.posts import Post
from detector.folder import Shape
from detector.vocabulary import FIELDS, Floats, Tokens
from detector.windows import Windows
from training.labels import Example

LENGTH_WITHOUT_EVIDENCE = 15
ENOUGH_OVERLAP = 0.75
"""Of the evidence or the segment, whichever is shorter. Formula 3.2 asks for all of the evidence, which
often fits in no segment."""


def usual_length(examples: Sequence[Example]) -> int:
    """The mean length of the evidence, without the outliers by the interquartile rule."""
    lengths = np.array(
        [
            len(words_of(getattr(example.post, passage.field)[passage.start : passage.end]))
            for example in examples
            for label in filter(None, example.labels)
            for passage in label.evidence
        ]
    )
    if not lengths.any():
        return LENGTH_WITHOUT_EVIDENCE
    low, high = np.percentile(lengths, [25, 75])
    reach = 1.5 * (high - low)
    return max(1, round(float(lengths[(lengths >= low - reach) & (lengths <= high + reach)].mean())))


def cut(posts: Sequence[Post], tokens: Tokens, length: int, shape: Shape) -> Windows:
    """The segments that the cascade would read."""
    spans = [
        (2 * number + place, start, end)
        for number, post in enumerate(posts)
        for place, field in enumerate(FIELDS)
        for start, end in find_segments(getattr(post, field), length)
    ]
    return Windows.from_spans(tokens, spans).cut(shape.window, shape.overlap)


def label_segments(examples: Sequence[Example], column: int, tokens: Tokens, segments: Windows) -> Floats:
    """By segment, 1 on evidence, 0 in a negative post, or else NaN. The examples are the first posts."""
    labels = np.full(len(segments), np.nan, np.float32)
    bounds = np.searchsorted(segments.texts // 2, np.arange(len(examples) + 1))
    for number, example in enumerate(examples):
        own, label = np.arange(bounds[number], bounds[number + 1]), example.labels[column]
        if not label or not len(own):
            continue
        if not label.positive:
            labels[own] = 0
        else:
            spans = [(2 * number + FIELDS.index(each.field), each.start, each.end) for each in label.evidence]
            labels[own[_on_evidence(segments[own], Windows.from_spans(tokens, spans))]] = 1
    return labels


def _on_evidence(segments: Windows, evidence: Windows) -> np.ndarray:
    """Whether each segment overlaps a passage enough, or more than any other does."""
    starts, ends = segments.starts[:, None], segments.ends[:, None]
    overlaps = np.minimum(ends, evidence.ends) - np.maximum(starts, evidence.starts)
    enough = ENOUGH_OVERLAP * np.minimum(ends - starts, evidence.ends - evidence.starts)
    return np.asarray(((overlaps > 0) & (overlaps >= np.minimum(enough, overlaps.max(axis=0)))).any(axis=1))
