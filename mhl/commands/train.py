"""`mhl train`."""

from pathlib import Path

import click

from corpus.errors import MhlError

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new model folder."
)
@click.option("--unlabelled", multiple=True, type=FILE, help="More posts, for the model to read.")
@click.option(
    "--test", "test_files", multiple=True, type=FILE, help="Labelled posts to measure it on, for its card."
)
@click.option("--base", help="A BERT on the hub or in a folder.  [default: google-bert/bert-base-chinese]")
@click.option("--recipe", type=FILE, help="A TOML file that changes how long or how large to train.")
def command(
    files: tuple[Path, ...],
    out: Path,
    unlabelled: tuple[Path, ...],
    test_files: tuple[Path, ...],
    base: str | None,
    recipe: Path | None,
) -> None:
    """Train a detector from labelled posts.

    FILES are JSON Lines with `content`, a 1 or 0 for `disorder`, `emotion` and `help`, and for each 1
    a list of exact quotes, such as `disorder_evidence`. After a kill, the same command goes on from its last
    finished stage.
    """
    if out.exists() and any(out.iterdir()):
        raise MhlError(f"{out} is not empty. Name a new folder, so that no model is overwritten.")

    from mhl.settings import load
    from training.aspects import ASPECTS
    from training.base import DEFAULT_BASE
    from training.dataset import Data
    from training.labels import read_examples, read_unlabelled
    from training.pipeline import train
    from training.recipes import load_recipe

    data = Data(
        ASPECTS,
        labelled=read_examples(files, ASPECTS),
        unlabelled=read_unlabelled(unlabelled),
        tests=read_examples(test_files, ASPECTS) if test_files else (),
    )
    train(data, base or DEFAULT_BASE, load_recipe(recipe), out, work=load().home / "training")
    click.echo(f"Wrote {out}. Its card is README.md there. Use it with `--model`.")
