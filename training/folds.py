"""Cross-validation by post: a model for each fold, trained on the others."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from corpus.errors import MhlError
from detector import folder
from training import methods
from training.checkpoints import Checkpoints
from training.dataset import Data
from training.holding_out import fingerprint
from training.labels import Example


def deal(examples: Sequence[Example], count: int) -> list[list[Example]]:
    """Deal posts into folds like cards, sorted by their answers so that each fold gets its share of each.

    Copies of one text stay together.
    """
    copies: dict[int, list[Example]] = {}
    for example in examples:
        copies.setdefault(fingerprint(example.post), []).append(example)
    if len(copies) < count:
        raise MhlError(f"There are {len(copies):,} different posts for {count:,} folds. Ask for fewer folds.")
    order = sorted(
        copies, key=lambda text: ([each.positive if each else -1 for each in copies[text][0].labels], text)
    )
    return [[example for text in order[first::count] for example in copies[text]] for first in range(count)]


def hold_out(data: Data, fold: Sequence[Example]) -> Data:
    """The data without any copy of the fold's posts, even an unlabelled one."""
    held = {fingerprint(example.post) for example in fold}
    try:
        return replace(
            data,
            labelled=[example for example in data.labelled if fingerprint(example.post) not in held],
            unlabelled=[post for post in data.unlabelled if fingerprint(post) not in held],
        )
    except MhlError as error:
        raise MhlError(f"With a fold held out, {error} More folds would leave more to train on.") from error


def train_folds(
    data: Data,
    count: int,
    work: Path,
    *,
    method: str,
    without: Sequence[str],
    base: str | None,
    recipe: Path | None,
) -> Iterator[tuple[folder.Model, list[Example]]]:
    """Yield each fold's model with the posts that it never saw. Models stay under `work` until the last."""
    folds = deal(data.labelled, count)
    rests = [hold_out(data, fold) for fold in folds]  # Each is checked before any training starts.
    checkpoints = Checkpoints(work, data, count, method, without, base, recipe and recipe.read_bytes())
    for number, (fold, rest) in enumerate(zip(folds, rests, strict=True), start=1):
        Console(stderr=True).print(f"Fold {number} of {count}", highlight=False)
        path = checkpoints.folder / f"fold-{number}"
        if not path.exists():
            draft = path.with_suffix(".partial")
            shutil.rmtree(draft, ignore_errors=True)
            methods.train(rest, draft, work, method=method, without=without, base=base, recipe=recipe)
            draft.rename(path)
        yield folder.load(path), fold
    checkpoints.remove()
