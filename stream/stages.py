"""What the one-process monitor and the cluster share: surviving a bad post, and surviving an outage."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_when_event_set, wait_exponential

from corpus.analyses import Analysis
from corpus.errors import MhlError
from corpus.findings import Candidate, Passage, Verdict
from corpus.posts import Post, SetAside
from store.connection import StoreUnavailableError

log = logging.getLogger(__name__)

Screening = Callable[[Sequence[Post]], list[Candidate]]
Detection = Callable[[Sequence[Candidate]], list[Verdict]]
Analysing = Callable[[Sequence[Post]], list[Analysis]]
Item = TypeVar("Item", Post, Candidate)
Output = TypeVar("Output")

LONGEST_WAIT_SECONDS = 10
HARMLESS_POST = Post(id="trial", content="今天天氣很好")
HARMLESS_PASSAGES = (Passage("content", 0, len(HARMLESS_POST.content)),)


@dataclass(frozen=True)
class Stages:
    """One model's stages, and any analysers. A process asks for them before each batch: they may change."""

    model_name: str
    screen: Screening
    cascade: Detection
    analyse: Analysing | None = None

    def judge(self, posts: Sequence[Post]) -> tuple[list[Verdict], list[SetAside]]:
        candidates, unscreened = screen_posts(self.screen, posts)
        verdicts, unjudged = judge_candidates(self.cascade, candidates)
        return self.with_analyses(verdicts), unscreened + unjudged

    def with_analyses(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Add its analysis to each flagged verdict. Whatever goes wrong in that, the verdicts stand."""
        flagged = [verdict.post for verdict in verdicts if verdict.stage == "flagged"]
        if not (self.analyse and flagged):
            return verdicts
        try:
            analyses = iter(self.analyse(flagged))
            return [replace(v, analysis=next(analyses)) if v.stage == "flagged" else v for v in verdicts]
        except Exception as error:
            log.warning("The analysers failed on %d posts: %s.", len(flagged), cause_of(error))
            return verdicts


class BrokenStageError(MhlError):
    """A stage fails whatever it is given. No post is to blame, so none may be set aside or passed over."""


def screen_posts(screen: Screening, posts: Sequence[Post]) -> tuple[list[Candidate], list[SetAside]]:
    """Segment and prefilter a batch, in order, leaving out each post that makes this fail."""
    candidates, failures = _run_or_halve(screen, posts)
    if failures:
        _check_stage("prefilter", screen, HARMLESS_POST)
    return candidates, [_set_aside("prefilter", post, cause) for post, cause in failures]


def judge_candidates(
    cascade: Detection, candidates: Sequence[Candidate]
) -> tuple[list[Verdict], list[SetAside]]:
    """Run the detector on a batch, in order, leaving out each post that makes it fail."""
    verdicts, failures = _run_or_halve(cascade, candidates)
    if failures:
        aspects = max((candidate.aspects for candidate, _ in failures), key=len)
        _check_stage("detector", cascade, Candidate(HARMLESS_POST, aspects, HARMLESS_PASSAGES))
    return verdicts, [_set_aside("detector", candidate.post, cause) for candidate, cause in failures]


def _run_or_halve(
    stage: Callable[[Sequence[Item]], list[Output]], items: Sequence[Item]
) -> tuple[list[Output], list[tuple[Item, str]]]:
    try:
        return stage(items) if items else [], []
    except Exception as error:
        if len(items) == 1:
            return [], [(items[0], cause_of(error))]
    middle = len(items) // 2
    first, first_failures = _run_or_halve(stage, items[:middle])
    second, second_failures = _run_or_halve(stage, items[middle:])
    return first + second, first_failures + second_failures


def cause_of(error: Exception) -> str:
    """Only our own messages are known to hold no text."""
    return str(error).rstrip(".") if isinstance(error, MhlError) else type(error).__name__


def _check_stage(name: str, stage: Callable[[Sequence[Item]], object], harmless: Item) -> None:
    try:
        stage([harmless])
    except Exception as error:
        raise BrokenStageError(
            f"The {name} fails on every post ({cause_of(error)}). "
            "Check the model, the device and free memory, and start again: no post was lost."
        ) from None


def _set_aside(stage: str, post: Post, cause: str) -> SetAside:
    return SetAside(post.board, post.id, f"The {stage} failed on it: {cause}.")


def wait_out_outage(action: Callable[[], Output], stop: threading.Event) -> Output:
    """Repeat a call to the store until the database is there for it.

    Raises:
        StoreUnavailableError: `stop` was set while the database was still away.
    """

    def report(attempt: RetryCallState) -> None:
        if attempt.outcome and attempt.attempt_number % 30 == 1:
            log.warning("%s Waiting for it.", attempt.outcome.exception())

    def pause(seconds: float) -> None:
        stop.wait(seconds)

    return Retrying(
        retry=retry_if_exception_type(StoreUnavailableError),
        wait=wait_exponential(multiplier=0.2, max=LONGEST_WAIT_SECONDS),
        stop=stop_when_event_set(stop),
        sleep=pause,
        before_sleep=report,
        reraise=True,
    )(action)
