"""Rebuilds the starter model: `python -m training.starter POSTS_FOLDER`."""

import shutil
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
from training.card import write_card
from training.dataset import Data
from training.labels import Example, Label, read_examples, read_unlabelled
from training.pipeline import split, train
from training.recipes import Recipe, ReviewRecipe
from training.second_tier import add_reviewer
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


def starter_data(posts: Path) -> Data:
    labelled = read_examples([posts / "train.jsonl"], ASPECTS)
    everything = read_unlabelled([posts / "unlabelled.jsonl.gz"])
    unlabelled = {post.id: post for post in everything if not is_kept_for_measuring(post)}
    for row in _read_offsets(MORE_LABELS):
        if post := unlabelled.pop(row.id, None):
            labelled.append(Example(post, tuple(_label(row, aspect.name) for aspect in ASPECTS)))
    tests = read_examples([posts / "dev.jsonl"], ASPECTS)
    return Data(ASPECTS, labelled, [*unlabelled.values()], (), tests, NOTES.read_text(encoding="utf-8"))


def for_reviewer(data: Data) -> Data:
    """Add the further evidence and the written texts. Tuning the first network on them gains nothing."""
    more = {row.id: row for row in _read_offsets(MORE_EVIDENCE)}
    labelled = [_with_more_evidence(each, more.get(each.post.id, _Offsets(""))) for each in data.labelled]
    return replace(data, labelled=labelled, written=[*contrast.training_examples(), *contrast.single_texts()])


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
@click.option("--review-recipe", type=click.Path(path_type=Path), help="A TOML file, for the reviewer.")
@click.option("--work", type=click.Path(path_type=Path), default="build/training", help="For checkpoints.")
@click.option("--out", type=click.Path(path_type=Path), default=STARTER, help="In place of the starter.")
@click.option("--reviewer-only", is_flag=True, help="Keep the first network and the prefilter.")
def main(
    posts: Path,
    base: str,
    recipe: Path,
    review_recipe: Path | None,
    work: Path,
    out: Path,
    reviewer_only: bool,
) -> None:
    """Replace the starter. POSTS is a folder with train.jsonl, dev.jsonl and unlabelled.jsonl.gz."""
    data, first, second = (
        starter_data(posts),
        read_toml(recipe, Recipe),
        read_toml(review_recipe, ReviewRecipe),
    )
    if not reviewer_only:
        train(data, base, first, out, work)
    elif not out.exists():
        shutil.copytree(STARTER, out)
    data = for_reviewer(data)
    add_reviewer(out, data, split(data, first)[1].tolist(), base, second, work)
    write_card(
        out, data, f"The first is distilled from {base}, and the reviewer is its lower layers, fine-tuned."
    )


if __name__ == "__main__":
    main()
