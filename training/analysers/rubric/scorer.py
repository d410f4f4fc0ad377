"""The attentional recurrent convolutional network, as Song et al. (2020) use it."""

import copy
import io
import warnings

import torch
from torch import Tensor, nn

from detector.analysers.rubric import LONGEST_SENTENCE

FILTERS, KERNEL, HIDDEN = 100, 5, 100
USUAL_TOKENS = 400


class Attention(nn.Module):
    """A weighted mean of each row's vectors, of which only those present count."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.importance = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False))

    def forward(self, vectors: Tensor, present: Tensor) -> Tensor:
        weights: Tensor = self.importance(vectors).masked_fill(~present[..., None], -1e9).softmax(1)
        return (weights * vectors).sum(1)


class Scorer(nn.Module):
    """Convolution and attention over a sentence's tokens, then an LSTM and attention over the sentences.

    Attention cannot count, so the last layer is also told the essay's length.
    """

    def __init__(self, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.convolution = nn.Conv1d(width, FILTERS, KERNEL, padding=KERNEL // 2)
        self.over_tokens = Attention(FILTERS)
        self.lstm = nn.LSTM(FILTERS, HIDDEN, batch_first=True)
        self.over_sentences = Attention(HIDDEN)
        self.out = nn.Linear(HIDDEN + 1, 1)

    def features(self, embeddings: Tensor, present: Tensor) -> Tensor:
        """By sentence and token. This is nearly all of the arithmetic."""
        convolved: Tensor = self.convolution((embeddings * present[..., None]).transpose(1, 2))
        return convolved.transpose(1, 2).float().tanh()

    def logits(self, features: Tensor, present: Tensor, essays: Tensor) -> Tensor:
        """Score several essays. Each row of `essays` has the numbers of one's sentences, and then -1."""
        sentences = self.dropout(self.over_tokens(features, present))
        written = essays >= 0
        whole = self.over_sentences(self.lstm(sentences[essays])[0], written)
        length = (present.sum(1)[essays] * written).sum(1, keepdim=True) / USUAL_TOKENS
        logits: Tensor = self.out(torch.cat([self.dropout(whole), length.log()], dim=1))[:, 0]
        return logits

    def forward(self, embeddings: Tensor, present: Tensor) -> Tensor:
        """The logit of the one essay that these sentences make."""
        return self.logits(
            self.features(embeddings, present), present, torch.arange(embeddings.shape[0])[None]
        )


def as_onnx(scorer: Scorer) -> bytes:
    shape = (2, LONGEST_SENTENCE + 2)
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            copy.deepcopy(scorer).cpu().eval(),
            (torch.zeros(*shape, scorer.convolution.in_channels), torch.ones(shape, dtype=torch.bool)),
            file,  # type: ignore[arg-type]
            input_names=["embeddings", "present"],
            dynamic_axes={"embeddings": [0], "present": [0]},
            dynamo=False,  # The newer exporter fixes the number of an LSTM's steps.
        )
    return file.getvalue()
