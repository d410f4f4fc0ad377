"""The flags of the commands that train a detector."""

from pathlib import Path

import click

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
METHODS = ("windows", "pet", "ipet", "is-pet", "is-ipet")

method = click.option(
    "--method", type=click.Choice(METHODS), default=METHODS[0], show_default=True, help="How to train."
)
without = click.option(
    "--without",
    multiple=True,
    type=click.Choice(["selection", "margin-loss", "soft-labelling"]),
    help="Leave one strategy out of is-pet or is-ipet, to see what it adds.",
)
unlabelled = click.option("--unlabelled", multiple=True, type=FILE, help="More posts, for the model to read.")
base = click.option(
    "--base", help="A BERT on the hub or in a folder.  [default: google-bert/bert-base-chinese]"
)
recipe = click.option("--recipe", type=FILE, help="A TOML file that changes how long or how large to train.")
aspects = click.option("--aspects", type=FILE, help="A TOML file of aspects, in place of the usual three.")
