"""Evidence for a yes that came without any: the passage that is most like the other yeses."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from corpus.clauses import find_segments, words_of
from corpus.findings import Passage
from detector.vocabulary import FIELDS
from training.labels import Example, Label, truth

PASSAGE_LENGTH = 10
SMOOTHING_COUNT = 2


def with_evidence(examples: Sequence[Example]) -> list[Example]:
    """Labelled evidence is kept as it is."""
    labels = [list(example.labels) for example in examples]
    unmarked = [
        (number, column, label)
        for number, row in enumerate(labels)
        for column, label in enumerate(row)
        if label and label.positive and not label.evidence
    ]
    if not unmarked:
        return list(examples)
    runs = CountVectorizer(analyzer="char", ngram_range=(1, 3), binary=True, preprocessor=words_of)
    counts, answers = (
        runs.fit_transform(each.post.title + each.post.content for each in examples),
        truth(examples),
    )
    yes, no = counts.T @ (answers == 1).astype(int), counts.T @ (answers == 0).astype(int)
    no = no * yes.sum(axis=0) / no.sum(axis=0)
    # One post fewer, since every run of a post is found in at least that yes.
    merits = np.log((np.maximum(yes - 1, 0) + SMOOTHING_COUNT) / (no + SMOOTHING_COUNT)).clip(min=0) ** 2
    for number, column, label in unmarked:
        post = examples[number].post
        if passages := [
            Passage(field, *span)
            for field in FIELDS
            for span in find_segments(getattr(post, field), PASSAGE_LENGTH)
        ]:
            scores = runs.transform(each.quote(post) for each in passages) @ merits[:, column]
            labels[number][column] = Label(True, (passages[scores.argmax()],), label.borderline)
    return [Example(example.post, tuple(row)) for example, row in zip(examples, labels, strict=True)]
