"""The trained top of a network, which answers at one token of each row."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.network import Layer
from detector.vocabulary import Floats, Integers
from training.base import Base
from training.loop import mixed_precision
from training.prompts.encoding import Encodings, Prompt, Rows


class Reader(nn.Module):
    """A copy of the base's top layers, under a head."""

    def __init__(self, base: Base, trained_layers: int, head: nn.Module) -> None:
        super().__init__()
        self.layers = copy.deepcopy(base.network.layers[-trained_layers:])
        self.head = head
        self.to(base.network.head.weight.device).eval()

    def forward(self, rows: Rows) -> Tensor:
        *lower, last = self.layers
        assert isinstance(last, Layer)
        states, visible = rows.states.flatten(0, 1), rows.visible[:, None, None, :]
        for layer in lower:
            states = layer(states, len(rows.states), visible)
        logits: Tensor = self.head(_at_one_token(last, states.view_as(rows.states), visible, rows.asked))
        return logits.float()

    @torch.no_grad()
    def score(self, encodings: Encodings, chosen: Integers, prompt: Prompt | None = None) -> Floats:
        """Logits by segment and answer, for one or more segments."""
        batches = list(encodings.batches(chosen))
        with mixed_precision():
            logits = torch.cat([self(encodings.rows(chosen[batch], prompt)) for batch in batches])
        return logits.cpu().numpy()[np.concatenate(batches).argsort()]


def verbalizer(base: Base, prompt: Prompt) -> nn.Module:
    """The masked-word head cut down to one logit: by how much the yes word beats the no word."""
    head, words = copy.deepcopy(base.word_head), base.network.tokens.weight
    difference = nn.Linear(words.shape[1], 1)
    difference.load_state_dict(
        {
            "weight": (words[prompt.yes] - words[prompt.no])[None],
            "bias": (head.bias[prompt.yes] - head.bias[prompt.no])[None],
        }
    )
    return nn.Sequential(head.dense, nn.GELU(), head.LayerNorm, difference)


def _at_one_token(layer: Layer, states: Tensor, visible: Tensor, asked: Tensor) -> Tensor:
    """The layer's output at one token of each row, for little more than the cost of that token.

    The query is taken back through the keys' weights, and the values' are applied after the states are
    averaged, so no other token is multiplied by any weights. The keys' bias cancels in the softmax.
    """
    width = states.shape[2]
    to_query, to_key, to_value = layer.query_key_value.weight.view(3, layer.heads, -1, width).unbind()
    query_bias, _, value_bias = layer.query_key_value.bias.view(3, layer.heads, 1, -1).unbind()
    own = states.gather(1, asked[:, None, None].expand(-1, 1, width))[:, 0]
    query = functional.linear(own, to_query.flatten(0, 1), query_bias.flatten())
    sought = query.view(len(own), layer.heads, -1).transpose(0, 1) @ to_key / to_key.shape[1] ** 0.5
    attention = (sought.transpose(0, 1) @ states.mT).masked_fill(~visible[:, 0], -torch.inf).softmax(dim=-1)
    attended = ((attention @ states).transpose(0, 1) @ to_value.mT + value_bias).transpose(0, 1).flatten(1)
    own = layer.attention_norm(own + layer.dropout(layer.attention_out(attended)))
    out: Tensor = layer.out_norm(own + layer.dropout(layer.down(functional.gelu(layer.up(own)))))
    return out
