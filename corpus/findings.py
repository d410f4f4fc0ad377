"""What the prefilter and the detector say of a post."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from corpus.posts import Post

if TYPE_CHECKING:  # An analysis is made of passages.
    from corpus.analyses import Analysis

Field = Literal["title", "content"]
Stage = Literal["prefilter", "detector", "flagged"]
"""Where a post left the cascade: dropped by the prefilter, read and cleared by the detector, or flagged."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A part of a post's title or content, in characters, as in a slice."""

    field: Field
    start: int
    end: int

    def quote(self, post: Post) -> str:
        return (post.title if self.field == "title" else post.content)[self.start : self.end]

    def overlaps(self, other: "Passage") -> bool:
        return self.field == other.field and self.start < other.end and other.start < self.end


@dataclass(frozen=True, slots=True)
class Finding:
    """The answer for one aspect: a probability and, for a flag, its passages with the clearest first.

    An aspect that the cascade did not reach has a score of zero.
    """

    flag: bool = False
    score: float = 0.0
    evidence: tuple[Passage, ...] = ()


@dataclass(frozen=True, slots=True)
class Candidate:
    """A post after the prefilter, with the aspects for which it is worth reading: none, if it was dropped.

    `passages` are the windows or segments that the detector is to read.
    """

    post: Post
    aspects: tuple[str, ...] = ()
    passages: tuple[Passage, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """A post with a finding for each aspect of the model that is named."""

    post: Post
    model: str
    stage: Stage
    findings: dict[str, Finding]
    analysis: "Analysis | None" = None
