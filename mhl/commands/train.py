"""`mhl train`."""

from pathlib import Path

import click

from corpus.errors import MhlError
from mhl import file_options, task_options, training_options
from mhl.file_options import FILE


@click.command()
@file_options.files
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new model folder."
)
@training_options.unlabelled
@click.option(
    "--test", "test_files", multiple=True, type=FILE, help="Labelled posts to measure it on, for its card."
)
@training_options.aspects
@training_options.method
@training_options.without
@training_options.base
@training_options.recipe
@file_options.column
@file_options.encoding
@task_options.task
@task_options.knowledge
@task_options.weak
@task_options.prompt
def command(
    files: tuple[Path, ...],
    out: Path,
    unlabelled: tuple[Path, ...],
    test_files: tuple[Path, ...],
    aspects: Path | None,
    method: str,
    without: tuple[str, ...],
    base: str | None,
    recipe: Path | None,
    columns: dict[str, str],
    encoding: str | None,
    task: str | None,
    knowledge: tuple[Path, ...],
    weak: tuple[Path, ...],
    prompt: str | None,
) -> None:
    """Train a detector from labelled posts, or with --task an analyser.

    FILES have `content`, a 1 or 0 for each aspect (`disorder`, `emotion` and `help`), and for each 1, if you
    can, a list of exact quotes such as `disorder_evidence`. After a kill, the same command goes on from its
    last finished stage. For an analyser's FILES, see docs/analysers.md.
    """
    if out.exists() and any(out.iterdir()):
        raise MhlError(f"{out} is not empty. Name a new folder, so that no model is overwritten.")
    if task:
        task_options.refuse_detector_flags("aspects", "method", "without")

        from training.analysers import pipeline
        from training.analysers.task import Extras

        extras = Extras(unlabelled, knowledge, weak, prompt)
        pipeline.train(task, files, out, base=base, extras=extras, recipe=recipe, tests=test_files)
        click.echo(f"Wrote {out}. Its card is README.md there. Use it with `--analyser`.")
        return
    task_options.refuse(("knowledge", "weak", "prompt"), "without --task")

    from mhl.inputs import Reader
    from mhl.settings import load
    from training.aspects import load_aspects
    from training.dataset import Data
    from training.labels import read_examples, read_unlabelled
    from training.methods import train

    asked, reader = load_aspects(aspects), Reader(columns, encoding)
    data = Data(
        asked,
        labelled=read_examples(files, asked, reader),
        unlabelled=read_unlabelled(unlabelled, reader),
        tests=read_examples(test_files, asked, reader) if test_files else (),
    )
    train(data, out, load().home / "training", method=method, without=without, base=base, recipe=recipe)
    click.echo(f"Wrote {out}. Its card is README.md there. Use it with `--model`.")
