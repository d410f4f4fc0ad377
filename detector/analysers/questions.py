"""What a post asks about (Chen, Zeng and Lee, 2021).

A pattern finds the places that may be questions. The network reads each with the words that lead up to it,
and gives it any number of labels: none, if it is rhetorical or on another subject.
"""

import re
from collections.abc import Sequence

import msgspec
import numpy as np

from corpus.clauses import Span
from corpus.posts import Post
from detector.analysers.reader import Reader
from detector.vocabulary import FIELDS, Floats, Tokens
from detector.windows import Windows

LEAD_CHARACTERS = 40
LONGEST_PASSAGE = 128
LONGEST_TEXT = 256
POST_THRESHOLD = 0.8

# Boards often leave the question mark out. Each cue takes the rest of its sentence with it.
_QUESTION = re.compile(
    r"[?？嗎吗ㄇ]"
    r"|(?:[請请想詢询][問问]|[請请]教|[請请]益|求[助解]|推[薦荐]|有[沒没]有人|(?<![沒没會会])有人(?:也|知道|[跟和]我)|想知道"
    r"|怎[麼么](?:[辦办做]|回事)|(?:[該该要]|大家|你[們们]).{0,2}怎[麼么]|(?<![論论管])如何|是否|[該该]不[該该])"
    r"[^。！!？?\n]{0,30}[？?]?"
)

# Passages in which the question is a lament, is rhetorical by its grammar, or is somebody else's.
_NOT_ASKED = re.compile(
    r"(?:不知道?.{0,4}(?:怎[麼么]|如何)|求助|[難难]道|[憑凭][什甚][麼么]|[問问](?:我|一句)|[：:][「“\[]|不是.{0,6}[嗎吗])"
    r"[^。！!？?\n]*[？?]*\Z"
)


class Settings(msgspec.Struct, frozen=True):
    """A label for each of the network's outputs, and the probability from which a question is given it."""

    labels: tuple[str, ...]
    threshold: float
    post_threshold: float = POST_THRESHOLD
    """Higher, since most passages of a post that look like questions are none."""


def asking_spans(text: str) -> list[Span]:
    """Each question with its lead. Those that touch are one passage, as far as its length allows."""
    spans: list[Span] = []
    for question in _QUESTION.finditer(text):
        start = max(0, question.start() - LEAD_CHARACTERS)
        if spans and start <= spans[-1][1] and question.end() - spans[-1][0] <= LONGEST_PASSAGE:
            start = spans.pop()[0]
        spans.append((start, question.end()))
    return spans


def asking_passages(posts: Sequence[Post], tokens: Tokens) -> Windows:
    spans = [
        (number, start, end)
        for number, text in enumerate(getattr(post, field) for post in posts for field in FIELDS)
        for start, end in asking_spans(text)
        if not _NOT_ASKED.search(text, start, end)
    ]
    passages = Windows.from_spans(tokens, spans)
    return passages[passages.ends > passages.starts]


def whole_questions(tokens: Tokens) -> Windows:
    """The content of each post. People ask last, so a long one loses its beginning."""
    texts = np.arange(1, len(tokens.bounds) - 1, 2)
    ends = tokens.bounds[texts + 1]
    return Windows(texts, np.maximum(tokens.bounds[texts], ends - LONGEST_TEXT), ends)


class Analyser:
    """Gives each post the labels of all that it asks."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.settings = reader.settings(Settings)
        if len(self.settings.labels) != reader.head.outputs:
            raise ValueError("questions needs one label for each output")

    def __call__(self, posts: Sequence[Post]) -> list[tuple[str, ...]]:
        tokens = self._reader.vocabulary.encode(posts)
        passages = asking_passages(posts, tokens)
        asked = np.zeros((len(posts), len(self.settings.labels)), bool)
        if len(passages):
            given = self.probabilities(passages, tokens) >= self.settings.post_threshold
            np.logical_or.at(asked, passages.texts // 2, given)
        return [tuple(self.settings.labels[number] for number in np.flatnonzero(row)) for row in asked]

    def probabilities(self, passages: Windows, tokens: Tokens) -> Floats:
        """By passage and label."""
        logits = self._reader(passages.rows(tokens))[:, 0]
        return np.asarray((1 + np.tanh(logits / 2)) / 2, np.float32)
