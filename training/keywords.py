"""Mining keywords: words far more frequent in evidence than in negative posts (Huang 2024, section 4.3)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import opencc
import rjieba

from detector.folder import Aspect
from training.labels import Example

MINED_WORDS = 50
FEWEST_USES = 3
"""Below this, rare words win by chance."""

simplify = opencc.OpenCC("tw2s").convert


def with_keywords(aspects: Sequence[Aspect], examples: Sequence[Example]) -> tuple[Aspect, ...]:
    """Add to each aspect's own keywords those that are mined from the examples."""
    return tuple(
        msgspec.structs.replace(aspect, keywords=(*aspect.keywords, *mine(examples, column, aspect.keywords)))
        for column, aspect in enumerate(aspects)
    )


def mine(examples: Sequence[Example], column: int, known: Sequence[str] = ()) -> list[str]:
    """The best words by formula 4.14, less those that a known or better keyword would match anyway."""
    positive, negative = list[str](), list[str]()
    for example in examples:
        post, label = example.post, example.labels[column]
        if label and label.evidence:
            positive += [getattr(post, each.field)[each.start : each.end] for each in label.evidence]
        elif label:
            (positive if label.positive else negative).extend([post.title, post.content])
    yes, no = _count(positive), _count(negative)
    # The two totals of formula 4.13 scale every ratio alike, so they only say where "more frequent" starts.
    even = yes.total() / max(1, no.total())
    ratios = {word: uses / (no[word] + 1) for word, uses in yes.items() if uses >= FEWEST_USES}
    words: list[str] = []
    for word in sorted(ratios, key=ratios.__getitem__, reverse=True)[:MINED_WORDS]:
        if ratios[word] > even and not any(shorter in word for shorter in (*known, *words)):
            words.append(word)
    return words


def _count(texts: Iterable[str]) -> Counter[str]:
    """A keyword matches inside longer words, so a lone character would match nearly any post."""
    return Counter(word for text in texts for word in split_words(text) if len(word) > 1 and word.isalnum())


def split_words(text: str) -> Iterator[str]:
    """The segmenter knows simplified words alone, so it reads a copy that has the same offsets."""
    text = "".join(text.split()).encode(errors="replace").decode()
    simplified = "".join(simplify(character)[:1] or character for character in text)
    return (text[start:end] for _, start, end in rjieba.tokenize(simplified))
