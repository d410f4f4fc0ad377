"""The flags of the commands that run a model."""

from pathlib import Path

import click

model = click.option(
    "--model", type=click.Path(path_type=Path), help="A model folder, in place of the live one."
)
prefilter = click.option(
    "--prefilter",
    type=click.Choice(["learnt", "keywords", "none"]),
    help="Which posts the model reads.  [default: learnt]",
)
device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "torch-cpu"]),
    help="Where the model runs.  [default: auto]",
)
analyse = click.option(
    "--analyse",
    metavar="NAME,...",
    help="The analysers to run on flagged posts, or none.  [default: each that has a model]",
)
analyser = click.option(
    "--analyser",
    "analysers",
    multiple=True,
    type=click.Path(path_type=Path),
    help="An analyser folder of your own, which comes before the starter. Can be repeated.",
)
