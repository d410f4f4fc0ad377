"""`mhl evaluate`."""

from pathlib import Path

import click

from mhl import model_options


@click.command()
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
@model_options.model
@model_options.prefilter
@model_options.device
def command(files: tuple[Path, ...], as_json: bool, **flags: object) -> None:
    """Measure a model against labelled posts.

    FILES are JSON Lines, as for `mhl train`. Use posts that the model was not trained on.
    """
    import msgspec

    from detector.cascade import Cascade
    from detector.screening import Screen
    from mhl.models.shelf import load_live
    from mhl.settings import load
    from training.evaluation import as_markdown, evaluate
    from training.labels import read_examples

    settings = load(**flags)
    model = load_live(settings)
    examples = read_examples(files, model.manifest.aspects)
    stages = Screen(model, settings.prefilter), Cascade(model, settings.device, settings.threads)
    figures = evaluate(model.manifest.aspects, examples, *stages)
    click.echo(msgspec.json.encode(figures) if as_json else as_markdown(figures))
