"""The optimisation loop that every stage of training uses."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from detector.network import Network
from training.progress import track

WARM_UP_SHARE = 0.06


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def mixed_precision(device: str | None = None) -> torch.autocast:
    """Use bfloat16 only where the hardware has it: emulated, it is several times slower than float32.

    Name the CPU for a network that a GPU would already hold in half precision.
    """
    device = device or best_device()
    native = (
        torch.cuda.is_bf16_supported(False) if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(device, torch.bfloat16, enabled=native)


def limit_caches() -> None:
    """PyTorch keeps buffers for 1,024 shapes of matrix, gigabytes in all, and most batches bring new ones."""
    for cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")


def freeze(network: Network, layers: int) -> None:
    """Keep so many lower layers as they are, and with them the embeddings. The top layer always learns."""
    if frozen := min(layers, network.shape.layers - 1):
        for part in (network.tokens, network.positions, network.norm, network.layers[:frozen]):
            part.requires_grad_(False)


def steps(module: nn.Module, groups: Iterable[dict[str, Any]], count: int, description: str) -> Iterator[int]:
    """Yield each step's number, and then apply the gradients that the caller has accumulated."""
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    warm_up = max(1.0, WARM_UP_SHARE * count)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, (count - step) / max(1.0, count - warm_up))
    )
    module.train()
    for step in track(range(count), description):
        yield step
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    module.eval()


@contextmanager
def against_gradient(weights: Tensor, distance: float) -> Iterator[None]:
    """Move weights, for a while, the way that most raises the loss (Miyato, Dai and Goodfellow, 2017)."""
    assert weights.grad is not None
    move = distance * weights.grad / weights.grad.norm().clamp(min=1e-12)
    weights.data += move
    yield
    weights.data -= move
