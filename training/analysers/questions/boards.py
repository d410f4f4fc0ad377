"""Passages of board posts, from which the starter learns what a clinic's questions cannot teach.

Most questions in a distressed post are rhetorical or reported. Every asking passage of the training posts
with a disorder or distress was model-labelled. The places of those that ask about health are kept.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from corpus.findings import Field
from corpus.posts import Post
from detector.analysers.questions import asking_spans
from detector.vocabulary import FIELDS
from training.analysers.questions.reading import Question
from training.aspects import ASPECTS
from training.labels import read_examples, read_unlabelled
from training.starter import MOOD_BOARDS, is_kept_for_measuring

LABELS = Path(__file__).parents[2] / "data" / "questions.jsonl"
REPEATS = 3
EVERYDAY_POSTS = 1000

_HEALTH = re.compile("[醫藥病症痛診疫孕癌傷睡]|健康|心理|諮商|憂鬱|焦慮|減肥")


class _Labelled(msgspec.Struct):
    id: str
    field: Field
    start: int
    end: int
    labels: frozenset[str]


def board_questions(folder: Path) -> list[Question]:
    """The folder has train.jsonl and unlabelled.jsonl.gz."""
    examples = read_examples([folder / "train.jsonl"], ASPECTS[:2])
    flagged = {each.post.id: each.post for each in examples if any(x and x.positive for x in each.labels)}
    labelled = msgspec.json.Decoder(_Labelled).decode_lines(LABELS.read_bytes())
    asking = [Question(getattr(flagged[x.id], x.field)[x.start : x.end], x.labels) for x in labelled]
    everyday = [
        post
        for post in read_unlabelled([folder / "unlabelled.jsonl.gz"])
        if post.board not in MOOD_BOARDS
        and not is_kept_for_measuring(post)
        and not _HEALTH.search(post.title + post.content)
    ]
    some = everyday[:: max(1, len(everyday) // EVERYDAY_POSTS)]
    return [*asking * REPEATS, *_others([*flagged.values(), *some], labelled)]


def _others(posts: Sequence[Post], labelled: Sequence[_Labelled]) -> Iterator[Question]:
    for post in posts:
        for field in FIELDS:
            text = getattr(post, field)
            taken = [each for each in labelled if (each.id, each.field) == (post.id, field)]
            for start, end in asking_spans(text):
                if not any(start < each.end and each.start < end for each in taken):
                    yield Question(text[start:end])
