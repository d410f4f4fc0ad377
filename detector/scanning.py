"""Both stages, and any analysers, over a stream of posts of any length."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from corpus.findings import Candidate, Verdict
from corpus.posts import Post
from detector.analysers.running import Analysers
from detector.cascade import Cascade
from detector.screening import Screen

BATCH_POSTS = 1024
BATCH_CHARACTERS = 200_000
BATCHES_AT_ONCE = 2

Item = TypeVar("Item")


def scan(
    posts: Iterable[Post], screen: Screen, cascade: Cascade, analysers: Analysers | None = None
) -> Iterator[list[Verdict]]:
    """Yield the verdicts in the posts' order, a batch at a time. Every post is analysed, flagged or not.

    The network leaves Python free, so one batch is read or printed while another is scored.
    """

    def judge(candidates: list[Candidate]) -> list[Verdict]:
        verdicts = cascade(candidates)
        if not analysers:
            return verdicts
        analyses = analysers([verdict.post for verdict in verdicts])
        return [replace(each, analysis=analysis) for each, analysis in zip(verdicts, analyses, strict=True)]

    started = deque[Future[list[Verdict]]]()
    with ThreadPoolExecutor(BATCHES_AT_ONCE) as threads:
        for batch in batches(posts, lambda post: post):
            started.append(threads.submit(judge, screen(batch)))
            if len(started) > BATCHES_AT_ONCE:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def batches(items: Iterable[Item], post_of: Callable[[Item], Post]) -> Iterator[list[Item]]:
    """Batches of bounded memory, however long the posts."""
    batch: list[Item] = []
    characters = 0
    for item in items:
        batch.append(item)
        characters += len(post_of(item).content)
        if len(batch) == BATCH_POSTS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
