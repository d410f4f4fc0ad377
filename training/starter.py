"""Rebuilds the starter model: `python -m training.starter POSTS_FOLDER`."""

import zlib
from dataclasses import replace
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
MORE_EVIDENCE = MORE_LABELS.with_name("evidence.jsonl")
NOTES = MORE_LABELS.with_name("card.md")
RECIPE = MORE_LABELS.with_name("starter.toml")
MOOD_BOARDS = ("prozac", "dcard-mood")


class _Offsets(msgspec.Struct):
    """A post's model-labelled evidence, without its text."""

    id: str
    evidence: dict[str, list[tuple[Field, int, int]]] = {}
    borderline: list[str] = []


def is_kept_for_measuring(post: Post) -> bool:
    """A fifth of the everyday posts are never trained on."""
    return post.board not in MOOD_BOARDS and zlib.crc32(post.id.encode()) % 5 == 0


def starter_data(posts: Path, *, with_spare: bool = False) -> Data:
    labelled = read_examples([posts / "train.jsonl"], ASPECTS)
    everything = read_unlabelled([posts / "unlabelled.jsonl.gz"])
    unlabelled = {post.id: post for post in everything if not is_kept_for_measuring(post)}
    for row in _read_offsets(MORE_LABELS):
        if post := unlabelled.pop(row.id, None):
            labelled.append(Example(post, tuple(_label(row, aspect.name) for aspect in ASPECTS)))
    written = contrast.training_examples()
    if with_spare:
        more = {row.id: row for row in _read_offsets(MORE_EVIDENCE)}
        labelled = [_with_more_evidence(each, more.get(each.post.id, _Offsets(""))) for each in labelled]
        written += contrast.single_texts()
    tests = read_examples([posts / "dev.jsonl"], ASPECTS)
    return Data(ASPECTS, labelled, [*unlabelled.values()], written, tests, NOTES.read_text(encoding="utf-8"))


def _read_offsets(path: Path) -> list[_Offsets]:
    return msgspec.json.Decoder(_Offsets).decode_lines(path.read_bytes())


def _with_more_evidence(example: Example, row: _Offsets) -> Example:
    labels = (
        label and replace(label, evidence=label.evidence + _label(row, aspect.name).evidence)
        for aspect, label in zip(ASPECTS, example.labels, strict=True)
    )
    return Example(example.post, tuple(labels))


def _label(row: _Offsets, aspect: str) -> Label:
    """An aspect with no evidence is a no."""
    evidence = tuple(Passage(*span) for span in row.evidence.get(aspect, ()))
    return Label(bool(evidence), evidence, aspect in row.borderline)


@click.command()
@click.argument("posts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--base", default=DEFAULT_BASE, show_default=True)
@click.option("--recipe", type=click.Path(path_type=Path), default=RECIPE, help="A TOML file.")
@click.option("--work", type=click.Path(path_type=Path), default="build/training", help="For checkpoints.")
@click.option("--with-spare", is_flag=True, help="Also learn from evidence.jsonl and written/.")
def main(posts: Path, base: str, recipe: Path, work: Path, with_spare: bool) -> None:
    """Replace the starter. POSTS is a folder with train.jsonl, dev.jsonl and unlabelled.jsonl.gz."""
    train(starter_data(posts, with_spare=with_spare), base, read_toml(recipe, Recipe), STARTER, work)


if __name__ == "__main__":
    main()
