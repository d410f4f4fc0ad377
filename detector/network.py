"""The network in PyTorch: a BERT encoder that scores every token for every aspect.

It is trained and run on GPUs as it stands here, and exported to ONNX for CPUs.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.folder import Shape
from detector.vocabulary import PAD

NORM_EPSILON = 1e-12

# cuDNN plans attention anew for every shape of batch, which costs more than it saves when lengths vary.
torch.backends.cuda.enable_cudnn_sdp(False)


class Layer(nn.Module):
    """Self-attention, then a feed-forward block."""

    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query_key_value = nn.Linear(shape.width, 3 * shape.width)
        self.attention_out = nn.Linear(shape.width, shape.width)
        self.attention_norm = nn.LayerNorm(shape.width, NORM_EPSILON)
        self.up = nn.Linear(shape.width, shape.inner_width)
        self.down = nn.Linear(shape.inner_width, shape.width)
        self.out_norm = nn.LayerNorm(shape.width, NORM_EPSILON)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, rows: int, visible: Tensor | None) -> Tensor:
        head_width = states.shape[1] // self.heads
        parts = self.query_key_value(states).view(rows, -1, 3, self.heads, head_width)
        query, key, value = parts.permute(2, 0, 3, 1, 4).unbind()
        attended = functional.scaled_dot_product_attention(query, key, value, attn_mask=visible)
        attended = attended.transpose(1, 2).reshape_as(states)
        states = self.attention_norm(states + self.dropout(self.attention_out(attended)))
        out: Tensor = self.out_norm(states + self.dropout(self.down(functional.gelu(self.up(states)))))
        return out


class Network(nn.Module):
    """Rows of token ids in; logits by row, token and aspect out."""

    def __init__(self, shape: Shape, vocabulary_size: int, aspects: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        self.tokens = nn.Embedding(vocabulary_size, shape.width)
        self.positions = nn.Embedding(shape.window + 2, shape.width)
        self.norm = nn.LayerNorm(shape.width, NORM_EPSILON)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(Layer(shape, dropout) for _ in range(shape.layers))
        self.head = nn.Linear(shape.width, aspects)

    def states(self, ids: Tensor, *, padded: bool) -> list[Tensor]:
        """The embeddings and each layer's output, a token to a row.

        Two dimensions let the ONNX exporter keep each weight under its name, which is how a GPU finds it.
        """
        visible = (ids != PAD)[:, None, None, :] if padded else None
        embedded = self.tokens(ids) + self.positions.weight[: ids.shape[1]]
        states = [self.dropout(self.norm(embedded.flatten(0, 1)))]
        for layer in self.layers:
            states.append(layer(states[-1], ids.shape[0], visible))
        return states

    def token_logits(self, ids: Tensor, last_states: Tensor) -> Tensor:
        logits: Tensor = self.head(last_states).view(*ids.shape, -1).float()
        return logits

    def smooth(self, ids: Tensor, logits: Tensor) -> Tensor:
        """Average the logits of neighbouring tokens, so that a phrase counts and a lone token does not."""
        present = (ids != PAD)[..., None].to(logits.dtype)
        both = torch.cat([logits * present, present], dim=-1).transpose(1, 2)
        span = self.shape.smoothing
        means = functional.avg_pool1d(both, span, stride=1, padding=span // 2).transpose(1, 2)
        return means[..., :-1] / means[..., -1:].clamp(min=1e-3)

    def forward(self, ids: Tensor, *, padded: bool = False) -> Tensor:
        return self.smooth(ids, self.token_logits(ids, self.states(ids, padded=padded)[-1]))
