"""The `causes` analyser on the folds of ECPE: a model for each fold, and the three forms of question."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import get_args

import click
import msgspec

from detector.analysers.causes.rows import Form
from tests.shared_data import SHARED
from training.analysers.causes import TASK, Recipe
from training.analysers.causes.documents import Document
from training.analysers.task import Figures, Job, Trained
from training.base import DEFAULT_BASE
from training.toml_files import read_toml

HELD_OUT = (8, 9, 10)
"""The folds on which settings are chosen. They are training data for folds 1 to 3."""


def train_without(
    folds: Sequence[int], data: Path, base: str, recipe: Recipe
) -> tuple[Trained, list[Document]]:
    """A model that has not seen the folds, and their documents."""
    tests = list(TASK.read([data / f"fold{fold}_test.txt" for fold in folds]))
    unseen = {document.clauses for document in tests}
    examples = [each for each in TASK.read([data / "all_data_pair.txt"]) if each.clauses not in unseen]
    return TASK.train(Job(examples, base, recipe)), tests


def show(name: str, figures: Figures) -> None:
    print(f"{name}: " + ", ".join(f"{measure} {value:.4f}" for measure, value in figures.items()), flush=True)


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), default=SHARED / "datasets" / "ecpe")
@click.option("--base", default=DEFAULT_BASE)
@click.option("--recipe", "recipe_file", type=click.Path(exists=True, path_type=Path))
@click.option("--fold", "folds", type=click.IntRange(1, 10), multiple=True, default=(1, 2, 3))
@click.option("--forms", is_flag=True, help="Compare the forms of question on folds 8 to 10 instead.")
def main(data: Path, base: str, recipe_file: Path | None, folds: Sequence[int], forms: bool) -> None:
    recipe = read_toml(recipe_file, Recipe)
    runs = (
        {form: (HELD_OUT, msgspec.structs.replace(recipe, question=form)) for form in get_args(Form)}
        if forms
        else {f"fold {fold}": ((fold,), recipe) for fold in folds}
    )
    results = []
    for name, (left_out, its_recipe) in runs.items():
        trained, tests = train_without(left_out, data, base, its_recipe)
        results.append(TASK.figures(trained.reader(), tests))
        show(name, results[-1])
    show("mean", {measure: mean(each[measure] for each in results) for measure in results[0]})


if __name__ == "__main__":
    main()
