"""Which posts retraining may learn from. It goes by their words, so it holds for every copy and model."""

import hashlib
from typing import Literal

from corpus.posts import Post

Part = Literal["test", "calibration", "training"]


def fingerprint(post: Post) -> int:
    """The same for a post that was crawled and imported, or wrapped anew. It must never change."""
    words = "".join(post.content.split()) or "".join(post.title.split())
    return int.from_bytes(hashlib.sha256(f"held out\n{words}".encode()).digest()[:8])


def part_of(post: Post) -> Part:
    """Nor must the shares: a model would be tested on what its parent learnt from."""
    percentile = fingerprint(post) % 100
    return "test" if percentile < 25 else "calibration" if percentile < 35 else "training"
