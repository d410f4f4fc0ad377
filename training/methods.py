"""The one way in to training, by any method."""

from collections.abc import Collection
from pathlib import Path

from corpus.errors import MhlError
from training import pipeline as windows
from training.base import DEFAULT_BASE
from training.dataset import Data
from training.prompts import pipeline as prompts
from training.prompts.recipe import METHODS, PromptRecipe
from training.recipes import Recipe
from training.toml_files import read_toml


def train(
    data: Data,
    out: Path,
    work: Path,
    *,
    method: str = "windows",
    without: Collection[str] = (),
    base: str | None = None,
    recipe: Path | None = None,
) -> None:
    """Write a model folder to `out`, keeping each finished stage under `work` until then."""
    base = base or DEFAULT_BASE
    if without and not method.startswith("is-"):
        raise MhlError(f"The method {method} has no strategy to leave out. Use `--method is-ipet`.")
    if method == "windows":
        windows.train(data, base, read_toml(recipe, Recipe), out, work)
    else:
        prompts.train(
            data, base, METHODS[method].without(*without), read_toml(recipe, PromptRecipe), out, work
        )
