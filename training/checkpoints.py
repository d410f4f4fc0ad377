"""Weights saved after each stage of training, so that a run that was killed goes on from there."""

import copy
import hashlib
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
import torch
from torch import nn

Module = TypeVar("Module", bound=nn.Module)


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
        draft = path.with_suffix(".partial")
        safetensors.torch.save_file(module.state_dict(), draft)
        draft.replace(path)

    def average(self, stage: str, start: Module, runs: int, train: Callable[[Module, int], None]) -> Module:
        """Runs from the same start, numbered from 1, stay close enough for their weights to be averaged."""
        all_weights = []
        for number in range(1, runs + 1):
            module = copy.deepcopy(start)
            self.fit(f"{stage}-{number}", module, partial(train, module, number))
            all_weights.append(module.state_dict())
        module.load_state_dict(
            {name: torch.stack([each[name] for each in all_weights]).mean(0) for name in all_weights[0]}
        )
        return module

    def remove(self) -> None:
        shutil.rmtree(self.folder)
