"""The posts that a model is made from, checked before any training starts."""

from collections.abc import Sequence
from dataclasses import dataclass

from corpus.errors import MhlError
from corpus.posts import Post
from detector.folder import Aspect
from training.labels import Example, refuse, truth

FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Data:
    """What a model learns from."""

    aspects: tuple[Aspect, ...]
    labelled: Sequence[Example]
    unlabelled: Sequence[Post] = ()
    written: Sequence[Example] = ()
    """Made-up posts: trained on, but no guide to calibration."""
    tests: Sequence[Example] = ()
    """Only measured on, for the card."""
    notes: str = ""
    """Markdown for the card: where the posts are from, and who labelled them."""

    def __post_init__(self) -> None:
        answers = truth(self.labelled)
        for aspect, yes, no in zip(self.aspects, (answers == 1).sum(0), (answers == 0).sum(0), strict=True):
            if min(yes, no) < FEWEST_OF_A_CLASS:
                raise MhlError(
                    f"{aspect.name} has {yes} positive and {no} negative posts. "
                    f"Label at least {FEWEST_OF_A_CLASS} of each."
                )
        trained_on = set(self.posts)
        refuse(
            [
                f"Post {each.post.id} is a test, and trained on."
                for each in self.tests
                if each.post in trained_on
            ]
        )

    @property
    def posts(self) -> list[Post]:
        return [*(example.post for example in (*self.labelled, *self.written)), *self.unlabelled]
