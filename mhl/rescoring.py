"""Reading stored text again, with the models that are live now."""

from collections.abc import Iterable

from rich.progress import track
from sqlalchemy import Engine

from corpus.posts import Post
from detector.analysers.running import Analysers
from mhl import terminal
from store import texts
from stream.stages import Stages


def score(engine: Engine, stages: Stages) -> tuple[int, int]:
    """Return how many posts were scored, and on how many the model failed."""
    scored = failures = 0
    for posts in _shown(texts.read_unscored(engine, stages.model_name), "Scoring"):
        verdicts, failed = stages.judge(posts)
        scored += texts.save_scores(engine, stages.model_name, verdicts)
        failures += len(failed)
    return scored, failures


def analyse(engine: Engine, analysers: Analysers) -> tuple[int, int]:
    """Return how many flagged posts were analysed, and how many still lack a result."""
    analysed = 0
    for posts in _shown(texts.read_unanalysed(engine, analysers.models), "Analysing"):
        analysed += texts.save_analyses(engine, posts, analysers(posts))
    return analysed, sum(map(len, texts.read_unanalysed(engine, analysers.models)))


def _shown(batches: Iterable[list[Post]], description: str) -> Iterable[list[Post]]:
    console = terminal.open_console(stderr=True)
    return track(batches, description, console=console, disable=not console.is_interactive)
