"""Sentences, as offsets into a text."""

import re

from corpus.clauses import Span, find_clauses

_MARKS = re.compile(r"[，,；;。.：:？?！!…⋯]*")
_FULL_STOP = re.compile(r"[。？?！!…⋯\n]|\.\.")


def find_sentences(text: str, shortest: int, longest: int) -> list[Span]:
    """Runs of clauses up to a full stop or a line's end, with their last marks.

    On boards, some people end a line after every phrase and some never stop. So a sentence goes on until it
    has `shortest` characters, and is ended early at a pause rather than pass `longest`.
    """
    sentences: list[Span] = []
    clauses = [(start, _after_marks(text, end)) for start, end in find_clauses(text)]
    for start, end in clauses:
        if sentences:
            first, last = sentences[-1]
            ended = last - first >= shortest and _FULL_STOP.search(text[last - 2 : start])
            if not ended and end - first <= longest:
                sentences[-1] = first, end
                continue
        if any(map(str.isalnum, text[start:end])):  # A rule of dashes starts none.
            sentences.append((start, end))
    return sentences


def _after_marks(text: str, end: int) -> int:
    marks = _MARKS.match(text, end)
    return marks.end() if marks else end
