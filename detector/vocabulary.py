"""Text into token ids: one for each character, by table look-up over a whole batch.

White space is no token, so a score cannot depend on how lines were wrapped.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpus.findings import Field
from corpus.posts import Post

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]

PAD, UNKNOWN, START, END, MASK = SPECIAL_IDS = range(5)
FIELDS: tuple[Field, Field] = ("title", "content")
LONGEST_REPEAT = 3

_LINK = re.compile(r"https?://[!-~]+")
# A reply or forward carries somebody else's title, and a leading [tag] is the board's choice.
_BORROWED_TITLE = re.compile(
    r"^\s*(?:(?:re|fw)\s*[:：].*|[\[［][^\]］]{1,6}[\]］])", re.IGNORECASE | re.DOTALL
)


@dataclass(frozen=True, slots=True)
class Tokens:
    """The tokens of some posts, end to end. Text 2n is the title of post n, and text 2n + 1 its content."""

    ids: Integers
    places: Integers
    """Each token's character offset in the joined texts."""
    text_places: Integers
    """Each text's character offset there."""
    bounds: Integers
    """Text n has the tokens from `bounds[n]` to `bounds[n + 1]`."""

    def posts(self) -> Integers:
        """The number of each token's post."""
        return np.repeat(np.arange(len(self.bounds) // 2), np.diff(self.bounds[::2]))

    def index(self, texts: Integers, offsets: Integers) -> Integers:
        """The first token at or after each character offset of a text."""
        found = np.searchsorted(self.places, self.text_places[texts] + offsets)
        return np.clip(found, self.bounds[texts], self.bounds[texts + 1])

    def offset(self, texts: Integers, indexes: Integers) -> Integers:
        """Each token's character offset in its text."""
        return self.places[indexes] - self.text_places[texts]


class Vocabulary:
    """Entry n holds every character that is read as id n. Those of entry `PAD` are not read at all."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = entries
        self._ids = np.full(0x110000, UNKNOWN, np.uint16)
        self._ids[_code_points("".join(entries))] = np.repeat(np.arange(len(entries)), [*map(len, entries)])

    def __len__(self) -> int:
        return len(self.entries)

    def ids_in(self, other: "Vocabulary") -> Integers:
        """For each id here, the one that the other gives to the same character."""
        characters = "".join(entry[0] for entry in self.entries[len(SPECIAL_IDS) :])
        return np.append(SPECIAL_IDS, other._ids[_code_points(characters)])

    def encode(self, posts: Sequence[Post]) -> Tokens:
        texts = [text for post in posts for text in (_BORROWED_TITLE.sub(_blank, post.title), post.content)]
        ids = self._ids[_code_points(_LINK.sub(_blank, "\n".join(texts)))]
        places = np.flatnonzero(ids != PAD)
        text_places = np.cumsum([0, *(len(text) + 1 for text in texts)])
        places = places[~_long_repeats(ids[places], np.searchsorted(places, text_places))]
        return Tokens(ids[places].astype(np.int64), places, text_places, np.searchsorted(places, text_places))


def _long_repeats(ids: NDArray[np.uint16], bounds: Integers) -> NDArray[np.bool_]:
    """Mark what a rule of dashes or a row of dots has beyond its first few."""
    same = np.zeros(len(ids) + 1, bool)
    same[1:-1] = ids[1:] == ids[:-1]
    same[bounds] = False
    repeats = same.copy()
    for back in range(1, LONGEST_REPEAT):
        repeats[back:] &= same[:-back]
    return repeats[:-1]


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
