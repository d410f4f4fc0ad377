"""The front door: settings, the command line and, by `load`, the Python API."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

from corpus.errors import MhlError

if TYPE_CHECKING:
    from mhl.api import Scanner

__all__ = ["MhlError", "load"]


def load(
    model: str | PathLike[str] | None = None,
    *,
    analyse: str | Sequence[str] = (),
    analysers: Sequence[str | PathLike[str]] = (),
    prefilter: str | None = None,
    device: str | None = None,
    threads: int | None = None,
) -> "Scanner":
    """Load a model folder, by default the live one, and the analysers that `analyse` names.

    Other arguments that are not given come from the settings.
    """
    # Every command imports this module, so it may not wait for the libraries.
    from mhl import api, settings

    running = {"model": model, "prefilter": prefilter, "device": device, "threads": threads}
    return api.Scanner(settings.load(analyse=analyse or "none", analysers=analysers, **running))
