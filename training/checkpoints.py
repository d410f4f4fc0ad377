"""Weights saved after each stage of training, so that a run that was killed goes on from there."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

import msgspec
import safetensors.torch
from torch import nn


class Checkpoints:
    """A folder for one run, named by its inputs so that changed labels never meet old weights."""

    def __init__(self, parent: Path, *inputs: object) -> None:
        self.folder = parent / hashlib.sha256(msgspec.json.encode(inputs)).hexdigest()[:16]
        self.folder.mkdir(parents=True, exist_ok=True)

    def fit(self, stage: str, module: nn.Module, train: Callable[[], None]) -> None:
        """Load the stage's weights into the module if it was finished before, or else train and save them."""
        path = self.folder / f"{stage}.safetensors"
        if path.exists():
            module.load_state_dict(safetensors.torch.load_file(path))
            return
        train()
        partial = path.with_suffix(".partial")
        safetensors.torch.save_file(module.state_dict(), partial)
        partial.replace(path)

    def remove(self) -> None:
        shutil.rmtree(self.folder)
