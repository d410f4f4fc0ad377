"""A bar, with the time left, for each stage of training."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import rich.progress
from rich.console import Console

Item = TypeVar("Item")


def track(items: Sequence[Item], description: str) -> Iterable[Item]:
    """Without a description there is no bar, for work that is a small part of a stage."""
    return rich.progress.track(items, description, console=Console(stderr=True)) if description else items
