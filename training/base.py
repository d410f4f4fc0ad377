"""A pretrained BERT, turned into this project's vocabulary and network."""

import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import opencc
import torch
import transformers
from torch import Tensor, nn

from corpus.errors import MhlError
from corpus.posts import Post
from detector.folder import Shape
from detector.network import NORM_EPSILON, Network
from detector.vocabulary import SPECIAL_IDS, Vocabulary

DEFAULT_BASE = "google-bert/bert-base-chinese"
TEACHER_DROPOUT = 0.1
_LAYER_PARTS = {
    "attention_out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "out_norm": "output.LayerNorm",
}


class WordHead(nn.Module):
    """Guesses a masked token, by the network's own embeddings."""

    def __init__(self, width: int, vocabulary_size: int) -> None:
        super().__init__()
        self.dense = nn.Linear(width, width)
        self.LayerNorm = nn.LayerNorm(width, NORM_EPSILON)
        self.bias = nn.Parameter(torch.zeros(vocabulary_size))

    def forward(self, states: Tensor, embeddings: Tensor) -> Tensor:
        return nn.functional.linear(
            self.LayerNorm(nn.functional.gelu(self.dense(states))), embeddings, self.bias
        )


@dataclass(frozen=True)
class Base:
    """Where training starts."""

    vocabulary: Vocabulary
    network: Network
    word_head: WordHead


def load_base(name: str, posts: Sequence[Post], reading: Shape, aspects: int) -> Base:
    """Load a BERT from the hub or a folder, to read windows of the same size as `reading`."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        bert = transformers.AutoModelForMaskedLM.from_pretrained(name, dtype=torch.float)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise MhlError(
            f"Cannot load the base model {name}: {cause} Check its name and the network."
        ) from error
    if (config := bert.config).model_type != "bert":
        raise MhlError(f"{name} is a {config.model_type} model. Give a BERT, such as bert-base-chinese.")

    vocabulary, character_ids = _fold_characters(tokenizer.get_vocab(), posts)
    specials = [getattr(tokenizer, f"{kind}_token_id") for kind in ("pad", "unk", "cls", "sep", "mask")]
    kept = torch.tensor(specials + character_ids)
    shape = msgspec.structs.replace(
        reading,
        layers=config.num_hidden_layers,
        width=config.hidden_size,
        heads=config.num_attention_heads,
        inner_width=config.intermediate_size,
    )
    network = Network(shape, len(vocabulary), aspects, TEACHER_DROPOUT)
    network.load_state_dict(network.state_dict() | _rename(bert.bert.state_dict(), kept, shape))
    word_head = WordHead(shape.width, len(vocabulary))
    predictions = bert.cls.predictions
    word_head.load_state_dict(predictions.transform.state_dict() | {"bias": predictions.bias[kept]})
    return Base(vocabulary, network, word_head)


def save_base(base: Base, out: Path) -> None:
    """Write a folder that `load_base` reads back. It has one token for all the forms of a character."""
    shape = base.network.shape
    words = [f"[{kind}]" for kind in ("PAD", "UNK", "CLS", "SEP", "MASK")]
    words += [entry[0] for entry in base.vocabulary.entries[len(words) :]]
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=shape.width,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        intermediate_size=shape.inner_width,
        max_position_embeddings=shape.window + 2,
    )
    bert = transformers.BertForMaskedLM(config)
    bert.bert.load_state_dict(_rename_back(base.network.state_dict(), shape))
    word_head = base.word_head.state_dict()
    bert.cls.predictions.bias.data.copy_(word_head.pop("bias"))
    bert.cls.predictions.transform.load_state_dict(word_head)
    bert.half().save_pretrained(out)
    transformers.BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(out)


def _fold_characters(base_ids: dict[str, int], posts: Iterable[Post]) -> tuple[Vocabulary, list[int]]:
    """Give one id to the simplified, traditional, full-width and capital forms of a character.

    Returns the vocabulary and, for each ordinary entry, the base's id of the form most used in the posts.
    """
    simplify = opencc.OpenCC("tw2s").convert
    ignored, forms = [], defaultdict[str, list[str]](list)
    for character in map(chr, range(sys.maxunicode + 1)):
        category = unicodedata.category(character)
        if category in ("Cc", "Cf", "Mn", "Zs", "Zl", "Zp"):
            ignored.append(character)
        elif category[0] != "C":
            plain = unicodedata.normalize("NFKC", character).lower()
            # Twice, since OpenCC takes 麼 to 么, and 么 on to 幺.
            forms[simplify(simplify(plain))].append(character)

    uses = Counter[str]()
    for post in posts:
        uses.update(post.title + post.content)
    entries, ids = ["".join(ignored), *[""] * (len(SPECIAL_IDS) - 1)], []
    for group in forms.values():
        if known := [character for character in group if character in base_ids]:
            entries.append("".join(group))
            ids.append(base_ids[max(known, key=uses.__getitem__)])
    return Vocabulary(entries), ids


def _rename(bert: dict[str, Tensor], kept: Tensor, shape: Shape) -> dict[str, Tensor]:
    first_sentence = bert["embeddings.token_type_embeddings.weight"][0]
    weights = {
        "tokens.weight": bert["embeddings.word_embeddings.weight"][kept],
        "positions.weight": bert["embeddings.position_embeddings.weight"][: shape.window + 2]
        + first_sentence,
    }
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = bert[f"embeddings.LayerNorm.{kind}"]
        for layer in range(shape.layers):
            ours, theirs = f"layers.{layer}", f"encoder.layer.{layer}"
            attention = [bert[f"{theirs}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            weights[f"{ours}.query_key_value.{kind}"] = torch.cat(attention)
            weights |= {
                f"{ours}.{new}.{kind}": bert[f"{theirs}.{old}.{kind}"] for new, old in _LAYER_PARTS.items()
            }
    return weights


def _rename_back(weights: dict[str, Tensor], shape: Shape) -> dict[str, Tensor]:
    bert = {
        "embeddings.word_embeddings.weight": weights["tokens.weight"],
        "embeddings.position_embeddings.weight": weights["positions.weight"],
        "embeddings.token_type_embeddings.weight": torch.zeros(2, shape.width),
    }
    for kind in ("weight", "bias"):
        bert[f"embeddings.LayerNorm.{kind}"] = weights[f"norm.{kind}"]
        for layer in range(shape.layers):
            ours, theirs = f"layers.{layer}", f"encoder.layer.{layer}"
            attention = weights[f"{ours}.query_key_value.{kind}"].chunk(3)
            for part, values in zip(("query", "key", "value"), attention, strict=True):
                bert[f"{theirs}.attention.self.{part}.{kind}"] = values
            bert |= {
                f"{theirs}.{old}.{kind}": weights[f"{ours}.{new}.{kind}"] for new, old in _LAYER_PARTS.items()
            }
    return bert
