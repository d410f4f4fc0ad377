"""A model run on labelled posts in each way: with the prefilter and without, in the cascade and alone."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain, compress

import msgspec
import numpy as np

from corpus.findings import Verdict
from detector.cascade import NOT_REACHED, Cascade, reached
from detector.devices import Device
from detector.folder import Aspect, Model
from detector.screening import Prefilter, Screen
from training.evaluation import Case, Figures, find_cases, judge, measure
from training.labels import Example

PREFILTER_WORDS = {"learnt": "the learnt prefilter", "keywords": "the keyword filter", "none": "no prefilter"}


@dataclass(frozen=True)
class Trial:
    """One aspect, asked in one way. An aspect that has no condition has no separate trial `alone`."""

    aspect: str
    prefilter: Prefilter
    alone: bool
    folds: list[list[Case]]
    """The cases of each model that took part."""

    @property
    def heading(self) -> str:
        return f"{self.aspect} alone" if self.alone else self.aspect

    @cached_property
    def cases(self) -> list[Case]:
        return list(chain.from_iterable(self.folds))

    @cached_property
    def figures(self) -> Figures:
        return measure(self.aspect, self.cases)

    @property
    def fold_f1(self) -> list[float]:
        """Empty, unless several models took part."""
        return [measure(self.aspect, fold).f1 for fold in self.folds if fold and len(self.folds) > 1]

    def record(self) -> dict[str, object]:
        way = {"aspect": self.aspect, "prefilter": self.prefilter, "alone": self.alone}
        return way | asdict(self.figures) | {"fold_f1": self.fold_f1}

    def cells(self) -> dict[str, str]:
        cells = self.figures.cells()
        if scores := self.fold_f1:
            cells["F1 of the folds"] = f"{min(scores):.2f} to {max(scores):.2f}"
        return cells


def run_trials(
    tests: Iterable[tuple[Model, Sequence[Example]]],
    prefilter: Prefilter = "learnt",
    device: Device = "auto",
    threads: int | None = None,
) -> list[Trial]:
    """Run each model on its own posts, and pool the cases of each aspect that has labels."""
    prefilters: list[Prefilter] = ["none"] if prefilter == "none" else [prefilter, "none"]
    pooled: dict[tuple[str, Prefilter, bool], list[list[Case]]] = {}
    for model, examples in tests:
        aspects = model.manifest.aspects
        free = tuple(msgspec.structs.replace(aspect, requires_any=()) for aspect in aspects)
        manifest = msgspec.structs.replace(model.manifest, aspects=free)
        cascade = Cascade(replace(model, manifest=manifest), device, threads)
        for each in prefilters:
            verdicts = judge(examples, Screen(model, each), cascade)
            alone = find_cases(free, examples, verdicts)
            in_cascade = find_cases(aspects, examples, _apply_conditions(aspects, verdicts))
            for aspect in aspects:
                pooled.setdefault((aspect.name, each, False), []).append(in_cascade[aspect.name])
                if aspect.requires_any:
                    pooled.setdefault((aspect.name, each, True), []).append(alone[aspect.name])
    return [Trial(*way, folds) for way, folds in pooled.items() if any(folds)]


def _apply_conditions(aspects: Sequence[Aspect], verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The findings that the cascade would give, without the cost of reading the posts again."""
    names = [aspect.name for aspect in aspects]
    flags = np.array([[verdict.findings[name].flag for name in names] for verdict in verdicts])
    return [
        replace(verdict, findings=verdict.findings | dict.fromkeys(compress(names, skipped), NOT_REACHED))
        for verdict, skipped in zip(verdicts, ~reached(aspects, flags), strict=True)
    ]


def tables(trials: Sequence[Trial]) -> list[list[list[str]]]:
    """For each prefilter, a header and rows: a column for each trial, and a row for each figure."""
    found = []
    for prefilter in dict.fromkeys(trial.prefilter for trial in trials):
        columns = {trial.heading: trial.cells() for trial in trials if trial.prefilter == prefilter}
        rows = [[name, *(cells[name] for cells in columns.values())] for name in trials[0].cells()]
        found.append([[f"With {PREFILTER_WORDS[prefilter]}", *columns], *rows])
    return found
