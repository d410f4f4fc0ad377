"""A network's logits over many posts, read as the cascade reads them."""

import copy

import numpy as np

from detector.digests import LOWEST_ODDS
from detector.network import Network
from detector.reading import read_windows
from detector.reviewing import highest_by_text
from detector.torch_runtime import TorchRuntime
from detector.vocabulary import Floats, Tokens
from detector.windows import Windows
from training.loop import best_device, mixed_precision

WINDOWS_AT_ONCE = 4096


def token_logits(network: Network, tokens: Tokens) -> Floats:
    """By token and aspect. The windows' cores cover each token once."""
    shape, runtime = network.shape, TorchRuntime(copy.deepcopy(network), best_device())
    windows = Windows.whole_texts(tokens).cut(shape.window, shape.overlap)
    logits = np.full((len(tokens.ids), network.head.out_features), -np.inf, np.float32)
    for first in range(0, len(windows), WINDOWS_AT_ONCE):
        some = windows[np.arange(first, min(first + WINDOWS_AT_ONCE, len(windows)))]
        with mixed_precision("cpu"):
            np.maximum(logits, read_windows(runtime, tokens, some, shape.overlap), out=logits)
    return logits


def post_logits(logits: Floats, tokens: Tokens) -> Floats:
    """By post and aspect, the highest of its tokens' logits."""
    by_text = highest_by_text(logits, tokens)
    return np.maximum(by_text[::2], by_text[1::2]).clip(min=LOWEST_ODDS)
