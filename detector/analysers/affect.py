"""Valence and arousal, of a post and of each of its sentences (Wang et al., 2021)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from corpus.analyses import Affect, SentenceAffect
from corpus.findings import Passage
from corpus.posts import Post
from corpus.sentences import find_sentences
from detector.analysers.reader import Reader
from detector.vocabulary import FIELDS, PAD, UNKNOWN, Floats, Integers, Tokens
from detector.windows import Windows

LOWEST, NEUTRAL, HIGHEST = 1, 5, 9
POINTS_PER_LOGIT = 2
DECIMALS = 2
SHORTEST_SENTENCE, LONGEST_SENTENCE = 8, 64
LONGEST_WHOLE = 128
"""Few rated texts have more tokens than this, so a longer post has the mean of its sentences."""


class Analyser:
    """Reads each sentence alone, so that its neighbours do not colour it."""

    def __init__(self, reader: Reader) -> None:
        if reader.head.outputs != 2:
            raise ValueError("affect needs two outputs")
        self._reader = reader

    def __call__(self, posts: Sequence[Post]) -> list[Affect | None]:
        tokens = self._reader.vocabulary.encode(posts)
        sentences = sentences_of(posts, tokens)
        affects: list[Affect | None] = [None] * len(posts)
        if not len(sentences):
            return affects
        values = rate(self._reader, sentences.rows(tokens))
        numbers, lengths = sentences.texts // 2, sentences.ends - sentences.starts
        overall = np.zeros((len(posts), 2))
        np.add.at(overall, numbers, values * lengths[:, None])
        overall /= np.bincount(numbers, lengths, len(posts)).clip(min=1)[:, None]

        wholes = whole_posts(tokens)
        is_short = (wholes.ends - wholes.starts <= LONGEST_WHOLE) & (
            np.bincount(numbers, None, len(posts)) > 1
        )
        if is_short.any():
            overall[is_short] = rate(self._reader, wholes[is_short].rows(tokens))

        rated: dict[int, list[SentenceAffect]] = {}
        for (text, start, end), pair in zip(sentences.spans(tokens), _rounded(values), strict=True):
            rated.setdefault(text // 2, []).append(
                SentenceAffect(Passage(FIELDS[text % 2], start, end), *pair)
            )
        for number, (valence, arousal) in enumerate(_rounded(overall)):
            if number in rated:
                affects[number] = Affect(valence, arousal, tuple(rated[number]))
        return affects


def rate(reader: Reader, rows: Integers) -> Floats:
    """The valence and arousal of each row."""
    means: Floats = reader(rows).mean(axis=1, where=(rows != PAD)[..., None])
    return (NEUTRAL + POINTS_PER_LOGIT * means).clip(LOWEST, HIGHEST)


def whole_posts(tokens: Tokens) -> Windows:
    """Each post's title and content as one window."""
    return Windows(np.arange(0, len(tokens.bounds) - 1, 2), tokens.bounds[:-1:2], tokens.bounds[2::2])


def sentences_of(posts: Sequence[Post], tokens: Tokens) -> Windows:
    """Those that have a word in them. A clause too long to be read whole is cut."""
    spans = [
        (2 * number + column, start, end)
        for number, post in enumerate(posts)
        for column, text in enumerate((post.title, post.content))
        for start, end in find_sentences(text, SHORTEST_SENTENCE, LONGEST_SENTENCE)
        if any(map(str.isalpha, text[start:end]))
    ]
    sentences = Windows.from_spans(tokens, spans).cut(LONGEST_SENTENCE, 0)
    known_before = np.append(0, np.cumsum(tokens.ids != UNKNOWN))
    return sentences[known_before[sentences.ends] > known_before[sentences.starts]]


def _rounded(values: NDArray[np.floating]) -> list[list[float]]:
    pairs: list[list[float]] = values.astype(float).round(DECIMALS).tolist()
    return pairs
