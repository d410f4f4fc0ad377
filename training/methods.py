"""The one way in to training, by any method."""

from pathlib import Path

from training import pipeline
from training.base import DEFAULT_BASE
from training.dataset import Data
from training.recipes import load_recipe


def train(
    data: Data,
    out: Path,
    work: Path,
    *,
    method: str = "windows",
    base: str | None = None,
    recipe: Path | None = None,
) -> None:
    """Write a model folder to `out`, keeping each finished stage under `work` until then."""
    pipeline.train(data, base or DEFAULT_BASE, load_recipe(recipe), out, work)
