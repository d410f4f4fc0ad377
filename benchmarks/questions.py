"""`questions` on a fixed fifth of the CSMI questions: `python -m benchmarks.questions DATASETS`."""

import json
from pathlib import Path

import click

from training.analysers import pipeline
from training.analysers.questions.classifier import Recipe, figures, probabilities, train
from training.analysers.questions.reading import read_questions, split
from training.analysers.task import Extras, Job
from training.base import DEFAULT_BASE
from training.toml_files import read_toml

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("datasets", type=FOLDER)
@click.option("--base", default=DEFAULT_BASE, show_default=True)
@click.option("--recipe", "recipe_file", type=click.Path(path_type=Path), help="A TOML file.")
@click.option("--infuse", is_flag=True, help="Read the encyclopedia first.")
@click.option("--settings", is_flag=True, help="Measure on a fifth of the training part, to choose settings.")
@click.option("--out", type=click.Path(path_type=Path), help="Save the model there.")
@click.option("--predictions", type=click.Path(path_type=Path), help="A JSON file for every probability.")
def main(
    datasets: Path,
    base: str,
    recipe_file: Path | None,
    infuse: bool,
    settings: bool,
    out: Path | None,
    predictions: Path | None,
) -> None:
    """DATASETS has the folders public_health_questions and encyclopedia."""
    learnt, unseen = split(read_questions([datasets / "public_health_questions/train.csv"]))
    if settings:
        learnt, unseen = split(learnt)
    extras = Extras(knowledge=[datasets / "encyclopedia/passages.jsonl.gz"] if infuse else [])
    trained = train(Job(learnt, base, read_toml(recipe_file, Recipe), extras))
    reader = trained.reader()
    print(pipeline.as_markdown({"questions": figures(reader, unseen)}), flush=True)
    if predictions:
        predictions.write_text(json.dumps(probabilities(reader, unseen).tolist()))
    if out:
        pipeline.save(out, trained)


if __name__ == "__main__":
    main()
