"""Both stages over a stream of posts of any length."""

from collections.abc import Iterable, Iterator

from corpus.findings import Verdict
from corpus.posts import Post
from detector.cascade import Cascade
from detector.screening import Screen

BATCH_POSTS = 1024
BATCH_CHARACTERS = 400_000


def scan(posts: Iterable[Post], screen: Screen, cascade: Cascade) -> Iterator[list[Verdict]]:
    """Yield the verdicts in the posts' order, a batch at a time."""
    for batch in _batches(posts):
        yield cascade(screen(batch))


def _batches(posts: Iterable[Post]) -> Iterator[list[Post]]:
    batch: list[Post] = []
    characters = 0
    for post in posts:
        batch.append(post)
        characters += len(post.content)
        if len(batch) == BATCH_POSTS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
