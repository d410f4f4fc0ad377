"""What a full-size network makes of unlabelled texts, kept for a small one to imitate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from corpus.posts import Post
from detector.analysers.reader import Reader, padded
from detector.vocabulary import PAD, Floats, Integers
from training.progress import track

POSTS_AT_ONCE = 200


@dataclass(frozen=True)
class Answers:
    """Padded rows, and a teacher's logits by row, token and output."""

    rows: Integers
    logits: Floats


def answers_of(
    teacher: Reader, ask: Callable[[Reader, Sequence[Post]], object], posts: Sequence[Post]
) -> Answers:
    """All that the teacher reads when it is asked about the posts, follow-up questions included."""
    asked: list[Integers] = []
    given: list[Floats] = []

    def record(rows: Integers) -> Floats:
        logits = teacher.runtime(rows)
        asked.extend(row[row != PAD] for row in rows)
        given.append(logits[rows != PAD][:, teacher.channels])
        return logits

    for first in track(range(0, len(posts), POSTS_AT_ONCE), f"Asking the teacher of {teacher.head.task}"):
        ask(replace(teacher, runtime=record), posts[first : first + POSTS_AT_ONCE])
    rows = padded(asked)
    logits = np.zeros((*rows.shape, teacher.head.outputs), np.float32)
    logits[rows != PAD] = np.concatenate(given)
    return Answers(rows, logits)
