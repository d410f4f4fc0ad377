"""Documents labelled with pairs of emotion and cause, in the format of Xia and Ding's ECPE set."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from corpus.errors import MhlError
from corpus.findings import Passage
from corpus.posts import Post
from detector.analysers.causes.rows import EMOTIONS

COMMA = "，"

_HEADING = re.compile(r"(\S+)\s+([1-9][0-9]{0,5})")
_PAIR = re.compile(r"\(\s*([0-9]{1,6})\s*,\s*([0-9]{1,6})\s*\)")
_PAIRS = re.compile(rf"\(\)|(?:{_PAIR.pattern}[,\s]*)+")
# A clause with two emotions joins them, and their keywords, by an ampersand. It is classed by the first.
_CLAUSE = re.compile(rf"([0-9]{{1,6}}),(null|{'|'.join(EMOTIONS)})(?:&\w+)*,([^,&]*)[^,]*,(.+)")
_SPACE_BETWEEN_WORDS = re.compile(r"(?<![A-Za-z]) | (?![A-Za-z])")


@dataclass(frozen=True)
class Document:
    """Clauses are numbered from nought."""

    id: str
    clauses: tuple[str, ...]
    emotions: dict[int, str]
    keywords: dict[int, str]
    """The words by which some of the clauses show their emotion."""
    pairs: frozenset[tuple[int, int]]
    """An emotion's clause, and a cause's."""

    @property
    def post(self) -> Post:
        return Post(self.id, COMMA.join(self.clauses))

    def clause_at(self, passage: Passage) -> int:
        """The number of the clause in which a passage of the post starts."""
        return bisect_right(self._ends, passage.start)

    def followed_by(self, other: "Document") -> "Document":
        shift = len(self.clauses)
        return Document(
            self.id,
            self.clauses + other.clauses,
            self.emotions | {number + shift: emotion for number, emotion in other.emotions.items()},
            self.keywords | {number + shift: word for number, word in other.keywords.items()},
            self.pairs | {(emotion + shift, cause + shift) for emotion, cause in other.pairs},
        )

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(len(clause + COMMA) for clause in self.clauses))


class _Lines:
    """The lines of a file that are not blank, each to be taken by the pattern that it must have."""

    def __init__(self, path: Path) -> None:
        try:
            lines = path.read_text(encoding="utf-8-sig").split("\n")
        except UnicodeDecodeError as error:
            raise MhlError(f"{path} is not UTF-8. Save the file as UTF-8.") from error
        self._path, self._number = path, 0
        self.left = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()][::-1]

    def take(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        self._number, line = self.left.pop() if self.left else (self._number + 1, "")
        if not (match := pattern.fullmatch(line)):
            raise self.fault(f"expected {expected}")
        return match

    def fault(self, cause: str) -> MhlError:
        return MhlError(f"{self._path}, line {self._number}: {cause}. docs/causes.md has the format.")


def read_documents(paths: Sequence[Path]) -> list[Document]:
    return [document for path in paths for document in _documents(_Lines(path))]


def _documents(lines: _Lines) -> Iterator[Document]:
    while lines.left:
        name, count = lines.take(_HEADING, "a document's id and its number of clauses").groups()
        listed = _PAIR.findall(lines.take(_PAIRS, "pairs such as (3,2), or () for none")[0])
        pairs = frozenset((int(emotion) - 1, int(cause) - 1) for emotion, cause in listed)
        clauses, emotions, keywords = [], {}, {}
        for number in range(int(count)):
            expected = f"clause {number + 1} as number,emotion,keyword,text"
            given, emotion, keyword, text = lines.take(_CLAUSE, expected).groups()
            if int(given) != number + 1:
                raise lines.fault(f"expected {expected}")
            clauses.append(_SPACE_BETWEEN_WORDS.sub("", text))
            if emotion != "null":
                emotions[number] = emotion
                if keyword and keyword in clauses[-1]:
                    keywords[number] = keyword
        if not all(emotion in emotions and 0 <= cause < len(clauses) for emotion, cause in pairs):
            raise lines.fault("a pair of this document is not a clause with an emotion, then any clause")
        yield Document(name, tuple(clauses), emotions, keywords, pairs)
