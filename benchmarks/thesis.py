"""Tables 5.7, 5.9 and 5.10 of Huang (2024) taken anew: `python -m benchmarks.thesis FOLDER`.

The folder holds `train.jsonl` and `dev.jsonl`. As in the thesis, each aspect is asked alone, and a yes is a
probability of a half. "As served" is with the calibrated thresholds, in the cascade.
"""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.thesis_speed import timed
from corpus.findings import Finding, Verdict
from detector.cascade import probabilities, reached
from detector.folder import Aspect, Calibration
from detector.reading import highest_by_post
from detector.vocabulary import Floats
from mhl import training_options
from training.aspects import ASPECTS
from training.base import DEFAULT_BASE
from training.dataset import Data
from training.evaluation import Case, measure
from training.labels import Example, Label, cascade_truth, read_examples, truth
from training.prompts.encoding import Encodings
from training.prompts.pipeline import Course
from training.prompts.recipe import METHODS, STRATEGIES, Method, PromptRecipe
from training.toml_files import read_toml

POSTS = 800
FIGURES = ("Accuracy", "Precision", "Recall", "F1")
HEADER = ("Table", "Posts", "Method", "Aspect", *FIGURES, "Precision as served", "F1 as served", "Thesis")


@dataclass(frozen=True)
class Run:
    """One classifier, and the thesis's figures for each of its aspects, which are the first so many."""

    table: str
    posts: int
    method: Method
    published: Sequence[str]


def _published(*rows: Sequence[float]) -> list[str]:
    return [", ".join(map("{} {:.3f}".format, ("P", "R", "F1"), row)) for row in rows]


_PET, _IPET, _IS_PET, _IS_IPET = METHODS.values()
_ABLATIONS = ((0.604, 0.987, 0.749), (0.738, 0.928, 0.822), (0.747, 0.893, 0.814))
RUNS = (
    Run(
        "5.7",
        POSTS,
        _IS_IPET,
        _published((0.807, 0.884, 0.844), (0.797, 0.995, 0.885), (0.822, 0.866, 0.843)),
    ),
    Run(
        "5.7", POSTS, _IS_PET, _published((0.808, 0.874, 0.840), (0.793, 0.989, 0.881), (0.811, 0.856, 0.833))
    ),
    Run("5.7", POSTS, _IPET, _published((0.592, 0.984, 0.739), (0.690, 1, 0.816), (0.578, 0.988, 0.729))),
    Run("5.7", POSTS, _PET, _published((0.612, 0.981, 0.754), (0.706, 1, 0.828), (0.590, 0.972, 0.734))),
    Run("5.10", POSTS, _IS_IPET, _published((0.807, 0.884, 0.844))),
    *(
        Run("5.10", POSTS, _IS_IPET.without(strategy), _published(figures))
        for strategy, figures in zip(STRATEGIES, _ABLATIONS, strict=True)
    ),
    *(
        Run("5.9", posts, method, _published([precision]))
        for posts, precisions in {POSTS: (0.807, 0.592), 200: (0.708, 0.543), 80: (0.643, 0.548)}.items()
        for method, precision in zip((_IS_IPET, _IPET), precisions, strict=True)
    ),
)


def draw(folder: Path, count: int) -> list[Example]:
    """The same posts each time, and a smaller draw is part of a larger."""
    examples = read_examples([folder / "train.jsonl"], ASPECTS)
    return [examples[index] for index in np.random.default_rng(0).permutation(len(examples))[:count]]


def _cells(
    aspects: Sequence[Aspect], calibrations: Sequence[Calibration], logits: Floats, dev: Sequence[Example]
) -> list[dict[str, str]]:
    """Each aspect's figures, under its condition if it has one."""
    flags = probabilities(logits, calibrations) >= [each.threshold for each in calibrations]
    flags &= reached(aspects, flags)
    wanted = cascade_truth(aspects, truth(dev)[:, : len(aspects)]) == 1
    verdicts = [Verdict(example.post, "", "detector", {}) for example in dev]
    return [
        measure(
            aspect.name,
            [
                Case(verdict, Finding(flag), Label(yes), yes)
                for verdict, flag, yes in zip(verdicts, flags[:, column], wanted[:, column], strict=True)
            ],
        ).cells()
        for column, aspect in enumerate(aspects)
    ]


def _rows(run: Run, course: Course, dev: Sequence[Example], encoded: Encodings) -> Iterator[list[str]]:
    aspects = ASPECTS[: len(run.published)]
    classifier = course.classifier(run.method, len(aspects))
    logits = classifier.reader.score(encoded, np.arange(len(encoded.segments)))
    logits = highest_by_post(logits, encoded.segments.texts, len(dev))
    alone = [Aspect(aspect.name) for aspect in aspects]
    plain = _cells(alone, [Calibration()] * len(aspects), logits, dev)
    served = _cells(aspects, classifier.calibrations, logits, dev)
    for column, aspect in enumerate(aspects):
        figures = [*map(plain[column].get, FIGURES), served[column]["Precision"], served[column]["F1"]]
        yield list(map(str, [run.table, run.posts, run.method, aspect.name, *figures, run.published[column]]))


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="First time IS iPET, and write its model here.")
@click.option("--table", "tables", multiple=True, type=click.Choice(["5.7", "5.9", "5.10"]))
@click.option("--only", multiple=True, help='Only the rows of this method, such as "IS iPET".')
@training_options.base
@training_options.recipe
def main(
    folder: Path,
    out: Path | None,
    tables: Sequence[str],
    only: Sequence[str],
    base: str | None,
    recipe: Path | None,
) -> None:
    base, dev = base or DEFAULT_BASE, read_examples([folder / "dev.jsonl"], ASPECTS)
    with TemporaryDirectory() as work:
        with timed(base) if out else nullcontext():
            course = Course(
                Data(ASPECTS, draw(folder, POSTS)), base, read_toml(recipe, PromptRecipe), Path(work)
            )
            if out:
                course.write(course.classifier(_IS_IPET), out)
        encoded = course.encode([example.post for example in dev])
        click.echo(f"| {' | '.join(HEADER)} |\n{'|---' * len(HEADER)}|")
        for run in RUNS:
            if (not tables or run.table in tables) and (not only or str(run.method) in only):
                for row in _rows(
                    run, course if run.posts == POSTS else course.shortened(run.posts), dev, encoded
                ):
                    click.echo(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
