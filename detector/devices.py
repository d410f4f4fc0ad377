"""Choosing where a model runs."""

import shutil
from collections.abc import Callable
from importlib.util import find_spec
from typing import Literal

from corpus.errors import MhlError
from detector.folder import Weights
from detector.onnx_runtime import OnnxRuntime
from detector.vocabulary import Floats, Integers

Device = Literal["auto", "cpu", "cuda", "torch-cpu"]
Runtime = Callable[[Integers], Floats]
"""Takes padded rows of token ids, and gives logits by row, token and output."""


def open_runtime(weights: Weights, device: Device, threads: int | None) -> Runtime:
    if device == "auto":
        # Importing PyTorch takes seconds, so look for a driver first.
        equipped = shutil.which("nvidia-smi") and find_spec("torch") and find_spec("onnx")
        device = "cuda" if equipped and _has_cuda() else "cpu"
    if device == "cpu":
        return OnnxRuntime(weights, threads)
    if device == "cuda" and not _has_cuda():
        raise MhlError(
            "PyTorch finds no CUDA GPU. Check the driver with `nvidia-smi`, or use `--device cpu`."
        )

    from detector.torch_runtime import TorchRuntime, load_network

    return TorchRuntime(load_network(weights), device.removeprefix("torch-"))


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
