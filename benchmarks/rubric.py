"""The stages of `rubric` on TOCFL's largest prompts, five-fold: `python -m benchmarks.rubric DATASETS`."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np

from training.analysers.rubric import measures, stages
from training.analysers.rubric.embedding import Embedded, frozen_encoder
from training.analysers.rubric.reading import ACEA_GRADES, Essay, read_essays
from training.analysers.rubric.scorer import Scorer
from training.analysers.rubric.stages import FOLDS, Recipe, Scores, hold_out, scores_of
from training.base import DEFAULT_BASE
from training.toml_files import read_toml

Method = Callable[[Sequence[Essay], Sequence[Essay]], Scores]
"""From the essays to learn from and those to score, the grades of the latter."""


def by_length(learnt: Sequence[Essay], unseen: Sequence[Essay]) -> Scores:
    """A line in the logarithm of the length, put on the scale as the scorer is."""
    known, asked = (np.log([len(essay.text) for essay in part]) for part in (learnt, unseen))
    slope = np.polyfit(known, scores_of(learnt), 1)[0]
    return stages.fit_scale(slope * known, scores_of(learnt))(slope * asked)


def by_scorer(
    start: Scorer, embedded: Embedded, recipe: Recipe, learnt: Sequence[Essay], unseen: Sequence[Essay]
) -> Scores:
    scorer, scale = stages.tune(start, embedded, learnt, recipe)
    return scale(stages.predict(scorer, embedded, unseen))


def cross_validate(method: Method, essays: Sequence[Essay]) -> tuple[Scores, Scores]:
    """Every essay's true score, and its grade from the fold in which it was unseen."""
    folds = [hold_out(essays, FOLDS, fold) for fold in range(FOLDS)]
    truth = np.concatenate([scores_of(unseen) for _, unseen in folds])
    return truth, np.concatenate([method(*fold) for fold in folds])


@click.command()
@click.argument("datasets", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--base", default=DEFAULT_BASE, show_default=True)
@click.option("--recipe", "recipe_file", type=click.Path(path_type=Path), help="A TOML file.")
@click.option("--settings", is_flag=True, help="Measure on the next four prompts, to choose settings.")
@click.option("--sample", is_flag=True, help="For a CPU: one level of TOCFL, and a tenth of ACEA.")
@click.option("--predictions", type=click.Path(path_type=Path), help="A JSON file for every grade given.")
def main(
    datasets: Path,
    base: str,
    recipe_file: Path | None,
    settings: bool,
    sample: bool,
    predictions: Path | None,
) -> None:
    """DATASETS has the folders tocfl and acea. No essay of a measured prompt is in an earlier stage."""
    recipe = read_toml(recipe_file, Recipe)
    essays = read_essays(sorted(datasets.glob("tocfl/*B1.sgml" if sample else "tocfl/*.sgml")))
    weak = read_essays([datasets / "acea/data.json"])
    if sample:
        weak = [essay for essay in weak if essay.score != ACEA_GRADES["Medium"]][::5]
    largest = [prompt for prompt, _ in Counter(x.prompt for x in essays).most_common(8 if settings else 4)]
    prompts, others = largest[-4:], [essay for essay in essays if essay.prompt not in largest]
    embedded = Embedded([*essays, *weak], *frozen_encoder(base, essays, recipe.layers))
    fresh = stages.new_scorer(embedded, recipe)
    pretrained = stages.pretrain(fresh, embedded, weak, recipe)
    starts = {
        "all three": stages.transfer(pretrained, embedded, others, recipe),
        "cross-prompt + target": stages.transfer(fresh, embedded, others, recipe),
        "weak + target": pretrained,
        "target only": fresh,
    }
    methods: dict[str, Method] = {"length only": by_length}
    methods |= {name: partial(by_scorer, start, embedded, recipe) for name, start in starts.items()}

    print("| QWK (Pearson r)", *prompts, "Mean |", sep=" | ")
    grades = {}
    for name, method in methods.items():
        results = [cross_validate(method, [x for x in essays if x.prompt == prompt]) for prompt in prompts]
        figures = np.array([[*measures(*result).values()] for result in results])
        cells = (f"{kappa:.3f} ({r:.3f})" for kappa, r in [*figures, figures.mean(axis=0)])
        print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)
        grades[name] = [np.array(result).tolist() for result in results]
        if predictions:
            predictions.write_text(json.dumps(grades))


if __name__ == "__main__":
    main()
