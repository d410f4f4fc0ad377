"""What the analysers say of a post."""

from dataclasses import dataclass, field

from corpus.findings import Passage

ANALYSERS = ("affect", "causes", "questions", "rubric")


@dataclass(frozen=True, slots=True)
class SentenceAffect:
    """The valence and arousal of one sentence."""

    passage: Passage
    valence: float
    arousal: float


@dataclass(frozen=True, slots=True)
class Affect:
    """Valence runs from 1 (unpleasant) to 9 (pleasant), and arousal from 1 (calm) to 9 (excited)."""

    valence: float
    arousal: float
    sentences: tuple[SentenceAffect, ...] = ()


@dataclass(frozen=True, slots=True)
class Cause:
    """An emotion, the clause that shows it, and one clause that gives a reason for it."""

    emotion: str
    clause: Passage
    cause: Passage


@dataclass(frozen=True, slots=True)
class Analysis:
    """A result from each analyser. It is None where that one was not run, failed, or had no words to read."""

    affect: Affect | None = None
    causes: tuple[Cause, ...] | None = None
    questions: tuple[str, ...] | None = None
    """What the post asks about: nothing, if it asks nothing."""
    rubric: float | None = None
    models: dict[str, str] = field(default_factory=dict)
    """The name of the model behind each analyser that ran without failing."""
