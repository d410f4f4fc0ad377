"""A score on a lab's own scale (Song et al., 2020).

The folder's network gives each token's embedding, and a second, small one makes a score of them.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from corpus.posts import Post
from corpus.sentences import find_sentences
from detector.analysers.reader import Reader
from detector.folder import BadModelError
from detector.onnx_runtime import open_session
from detector.vocabulary import PAD, Integers, Vocabulary
from detector.windows import Windows

SCORER_FILE = "scorer.onnx"
SHORTEST_SENTENCE, LONGEST_SENTENCE = 10, 50
MOST_SENTENCES = 400


class Scale(msgspec.Struct, frozen=True):
    """The scores that were given in training, and the line that takes the scorer's output to them."""

    grades: tuple[float, ...]
    slope: float
    intercept: float

    def __call__(self, outputs: NDArray[np.float64]) -> NDArray[np.float64]:
        grades = np.array(self.grades)
        cuts = (grades[1:] + grades[:-1]) / 2
        return np.asarray(grades[np.searchsorted(cuts, self.slope * outputs + self.intercept)])


def sentence_rows(post: Post, vocabulary: Vocabulary) -> Integers:
    """A row for each sentence of the content, all of the same width."""
    tokens = vocabulary.encode([post])
    spans = [(1, *span) for span in find_sentences(post.content, SHORTEST_SENTENCE, LONGEST_SENTENCE)]
    rows = Windows.from_spans(tokens, spans).cut(LONGEST_SENTENCE, 0).rows(tokens)[:MOST_SENTENCES]
    return np.pad(rows, [(0, 0), (0, LONGEST_SENTENCE + 2 - rows.shape[1])], constant_values=PAD)


class Analyser:
    """Gives each post the nearest of the scale's grades."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._scale = reader.settings(Scale)
        try:
            self._scorer = open_session(reader.path / SCORER_FILE, threads=1)
        except Exception as error:  # ONNX Runtime's errors have no root of their own.
            raise BadModelError(reader.path, f"{SCORER_FILE} is missing or damaged") from error

    def __call__(self, posts: Sequence[Post]) -> list[float | None]:
        return [self._score(sentence_rows(post, self._reader.vocabulary)) for post in posts]

    def _score(self, rows: Integers) -> float | None:
        if not len(rows):
            return None
        (output,) = self._scorer.run(None, {"embeddings": self._reader(rows), "present": rows != PAD})
        return float(self._scale(output)[0])
