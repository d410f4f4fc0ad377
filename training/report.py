"""An evaluation as one HTML file: figures, plots and the worst errors."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from training import plots
from training.evaluation import RESAMPLES, Case
from training.trials import PREFILTER_WORDS, Trial, tables

ERRORS_SHOWN = 10


def make_report(trials: Sequence[Trial], subject: str) -> str:
    """The page holds posts' text. Its errors are those of each aspect's first trial, the way it is served."""
    sections = []
    for aspect in dict.fromkeys(trial.aspect for trial in trials):
        own = [trial for trial in trials if trial.aspect == aspect]
        sections.append(
            {
                "aspect": aspect,
                "plots": b64encode(plots.draw(own)).decode(),
                "errors": {
                    "False alarms": _errors(own[0], wanted=False),
                    "Misses": _errors(own[0], wanted=True),
                },
            }
        )
    loader = PackageLoader("training", "data")
    template = Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template(
        "report.html"
    )
    return template.render(
        subject=subject,
        version=version("mhl"),
        tables=tables(trials),
        sections=sections,
        prefilter=PREFILTER_WORDS[trials[0].prefilter],
        resamples=RESAMPLES,
        shown=ERRORS_SHOWN,
    )


def _errors(trial: Trial, *, wanted: bool) -> list[Case]:
    """The surest first."""
    wrong = [case for case in trial.cases if case.wanted == wanted != case.finding.flag]
    return sorted(wrong, key=lambda case: case.finding.score, reverse=not wanted)
