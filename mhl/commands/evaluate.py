"""`mhl evaluate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from corpus.errors import MhlError
from mhl import file_options, model_options, options, task_options, training_options

if TYPE_CHECKING:
    from training.trials import Trial

TRAINING_FLAGS = ("aspects", "method", "without", "unlabelled", "base", "recipe")


@click.command()
@file_options.files
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write an HTML file with plots and the worst errors. It holds posts' text.",
)
@options.force
@file_options.column
@file_options.encoding
@model_options.model
@model_options.prefilter
@model_options.device
@click.option(
    "--folds",
    type=click.IntRange(2),
    metavar="K",
    help="Cross-validate: train K models by the flags below, and test each on the posts that it left out.",
)
@training_options.aspects
@training_options.method
@training_options.without
@training_options.unlabelled
@training_options.base
@training_options.recipe
@task_options.task
@model_options.analyser
def command(
    files: tuple[Path, ...],
    as_json: bool,
    report: Path | None,
    force: bool,
    columns: dict[str, str],
    encoding: str | None,
    folds: int | None,
    aspects: Path | None,
    method: str,
    without: tuple[str, ...],
    unlabelled: tuple[Path, ...],
    base: str | None,
    recipe: Path | None,
    task: str | None,
    **flags: object,
) -> None:
    """Measure a model, or a way of training one, against labelled posts.

    FILES are as for `mhl train`. Without --folds, use posts that the model was not trained on.
    """
    if task:
        task_options.refuse_detector_flags("report", "force", "prefilter", "folds", *TRAINING_FLAGS)
        _evaluate_analyser(task, files, as_json, flags)
        return
    task_options.refuse(("analysers",), "without --task")
    task_options.refuse(
        ("model",) if folds else TRAINING_FLAGS, "with --folds" if folds else "without --folds"
    )

    from mhl.inputs import Reader
    from mhl.models.shelf import load_live
    from mhl.outputs import private_file
    from mhl.settings import load
    from training.labels import read_examples, read_unlabelled
    from training.trials import run_trials

    settings, reader = load(**flags), Reader(columns, encoding)
    running = settings.prefilter, settings.device, settings.threads
    with ExitStack() as stack:
        if report:  # A missing library or a taken name is to show before the long part.
            from training.report import make_report

            draft = stack.enter_context(private_file(report, force=force))
        if folds:
            from training.aspects import load_aspects
            from training.dataset import Data
            from training.folds import train_folds

            asked, work = load_aspects(aspects), settings.home / "training"
            data = Data(asked, read_examples(files, asked, reader), read_unlabelled(unlabelled, reader))
            tests = train_folds(data, folds, work, method=method, without=without, base=base, recipe=recipe)
            subject = f"the method {' without '.join([method, *without])}, in {folds} folds"
            trials = run_trials(tests, *running)
        else:
            model = load_live(settings)
            examples = read_examples(files, model.manifest.aspects, reader)
            subject, trials = model.name, run_trials([(model, examples)], *running)
        _print(trials, subject, as_json)
        if report:
            draft.write_text(make_report(trials, subject), "utf-8")
    if report:
        click.echo(f"Wrote {report}. It holds posts' text: keep it private.", err=True)


def _evaluate_analyser(task: str, files: tuple[Path, ...], as_json: bool, flags: dict[str, Any]) -> None:
    import msgspec

    from detector.analysers import folder
    from detector.analysers.running import Analysers
    from mhl import terminal
    from mhl.settings import load
    from training.analysers.task import load_task

    named = [*flags["analysers"], *filter(None, [flags["model"]])]
    if named and task not in (head.task for path in named for head in folder.load(path).manifest.heads):
        raise MhlError(f"{named[-1]} has no {task} model. Give a folder from `mhl train --task {task}`.")
    settings = load(analysers=tuple(named), device=flags["device"])
    analysers = Analysers([task], settings.analysers, settings.device, settings.threads)
    examples, model = load_task(task).read(files), analysers.models[task]
    if not examples:
        raise MhlError("The files have no examples to measure on. Give some that have.")
    figures = load_task(task).figures(analysers.readers[task], examples)
    if as_json:
        click.echo(msgspec.json.encode({"model": model, "examples": len(examples), **figures}))
        return
    console = terminal.open_console()
    console.print(f"Evaluation of {terminal.printable(model)} at {task}, on {len(examples):,} examples.")
    rows = [(measure, f"{figure:.3f}") for measure, figure in figures.items()]
    console.print("", terminal.make_table(["Measure", "Figure"], rows, numbers=[1]))


def _print(trials: list["Trial"], subject: str, as_json: bool) -> None:
    import msgspec

    from mhl import terminal
    from training.trials import tables

    if as_json:
        click.echo(msgspec.json.encode([trial.record() for trial in trials]))
        return
    console = terminal.open_console()
    console.print(f"Evaluation of {terminal.printable(subject)}, by post, with 95% intervals.")
    for header, *rows in tables(trials):
        console.print("", terminal.make_table(header, rows, numbers=range(1, len(header))))
