"""Rebuilds the starter model: `python -m training.starter POSTS_FOLDER`."""

import zlib
from pathlib import Path

import click
import msgspec

from corpus.findings import Field, Passage
from corpus.posts import Post
from detector.folder import STARTER
from training import contrast
from training.aspects import ASPECTS
from training.base import DEFAULT_BASE
from training.dataset import Data
from training.labels import Example, Label, read_examples, read_unlabelled
from training.pipeline import train
from training.recipes import Recipe
from training.toml_files import read_toml

MORE_LABELS = Path(__file__).with_name("data") / "labels.jsonl"
NOTES = MORE_LABELS.with_name("card.md")
RECIPE = MORE_LABELS.with_name("starter.toml")
MOOD_BOARDS = ("prozac", "dcard-mood")


class _Offsets(msgspec.Struct):
    """A model-labelled post of the unlabelled file, without its text. An aspect with no evidence is a no."""

    id: str
    evidence: dict[str, list[tuple[Field, int, int]]] = {}
    borderline: list[str] = []


def is_kept_for_measuring(post: Post) -> bool:
    """A fifth of the everyday posts are never trained on."""
    return post.board not in MOOD_BOARDS and zlib.crc32(post.id.encode()) % 5 == 0


def starter_data(posts: Path) -> Data:
    labelled = read_examples([posts / "train.jsonl"], ASPECTS)
    everything = read_unlabelled([posts / "unlabelled.jsonl.gz"])
    unlabelled = {post.id: post for post in everything if not is_kept_for_measuring(post)}
    for row in msgspec.json.Decoder(_Offsets).decode_lines(MORE_LABELS.read_bytes()):
        if post := unlabelled.pop(row.id, None):
            labelled.append(Example(post, tuple(_label(row, aspect.name) for aspect in ASPECTS)))
    tests = read_examples([posts / "dev.jsonl"], ASPECTS)
    return Data(
        ASPECTS,
        labelled,
        list(unlabelled.values()),
        contrast.training_examples(),
        tests,
        NOTES.read_text(encoding="utf-8"),
    )


def _label(row: _Offsets, aspect: str) -> Label:
    evidence = tuple(Passage(*span) for span in row.evidence.get(aspect, ()))
    return Label(bool(evidence), evidence, aspect in row.borderline)


@click.command()
@click.argument("posts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--base", default=DEFAULT_BASE, show_default=True)
@click.option("--recipe", type=click.Path(path_type=Path), default=RECIPE, help="A TOML file.")
@click.option("--work", type=click.Path(path_type=Path), default="build/training", help="For checkpoints.")
def main(posts: Path, base: str, recipe: Path, work: Path) -> None:
    """Replace the starter. POSTS is a folder with train.jsonl, dev.jsonl and unlabelled.jsonl.gz."""
    train(starter_data(posts), base, read_toml(recipe, Recipe), STARTER, work)


if __name__ == "__main__":
    main()
