"""A network's logits over many posts, read as the cascade reads them."""

import copy

import numpy as np

from detector.network import Network
from detector.torch_runtime import TorchRuntime
from detector.vocabulary import Floats, Tokens
from detector.windows import Windows
from training.loop import best_device, mixed_precision

WINDOWS_AT_ONCE = 4096


def token_logits(network: Network, tokens: Tokens) -> Floats:
    """By token and aspect. The windows' cores cover each token once."""
    shape, runtime = network.shape, TorchRuntime(copy.deepcopy(network), best_device())
    windows = Windows.whole_texts(tokens).cut(shape.window, shape.overlap)
    parts = []
    for first in range(0, len(windows), WINDOWS_AT_ONCE):
        some = windows[np.arange(first, min(first + WINDOWS_AT_ONCE, len(windows)))]
        with mixed_precision("cpu"):
            parts.append(runtime(some.rows(tokens))[some.cores(tokens, shape.overlap)])
    return np.concatenate(parts)


def post_logits(logits: Floats, tokens: Tokens) -> Floats:
    """By post and aspect, the highest of its tokens' logits."""
    highest = np.full((len(tokens.bounds) // 2, logits.shape[1]), -30, np.float32)
    np.maximum.at(highest, tokens.posts(), logits)
    return highest
