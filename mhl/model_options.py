"""The flags of the commands that run a model."""

from pathlib import Path

import click

model = click.option(
    "--model", type=click.Path(path_type=Path), help="A model folder, in place of the live one."
)
prefilter = click.option(
    "--prefilter", type=click.Choice(["learnt", "keywords", "none"]), help="[default: learnt]"
)
device = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda", "torch-cpu"]), help="[default: auto]"
)
