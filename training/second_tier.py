"""Giving a finished model a reviewer, and refining the one that it has."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import torch

from detector import folder
from detector.folder import Blend, Model, Review
from detector.network import Network
from detector.reading import log_odds
from detector.torch_runtime import load_network
from detector.vocabulary import Floats
from training.base import TEACHER_DROPOUT, load_base
from training.blending import fit_blends
from training.checkpoints import Checkpoints
from training.dataset import Data
from training.export import write_manifest, write_reviewer
from training.loop import best_device, limit_caches
from training.recipes import Learning, ReviewRecipe
from training.reviewer import teach_reviewer
from training.scoring import token_logits
from training.teacher import TokenLabels, label_tokens

REFINED_LAYERS = 4
REFINING_RATE = 3e-5


def add_reviewer(
    path: Path, data: Data, held_out: Sequence[int], base_name: str, recipe: ReviewRecipe, work: Path
) -> None:
    """Rewrite a folder, all but its card. `held_out` are the labelled posts that its network never saw."""
    limit_caches()
    model, unseen = folder.load(path), set(held_out)
    seen = [example for number, example in enumerate(data.labelled) if number not in unseen]
    checkpoints = Checkpoints(work, model.weights.read(), seen, data.written, base_name, recipe.learning)
    torch.manual_seed(0)
    start = _lower_layers(base_name, data, model, recipe)
    labels = label_tokens([*seen, *data.written], model.vocabulary)
    tokens = model.vocabulary.encode([example.post for example in seen])
    odds = log_odds(token_logits(load_network(model.weights), tokens), model.manifest.calibrations)
    teach = partial(teach_reviewer, labels, odds, recipe.learning)
    network = checkpoints.average("reviewer", start, recipe.runs, teach)

    _shorten(network, recipe.digest_size)
    write_reviewer(path, network, recipe.levels_per_deviation)
    review = Review(network.shape, recipe.doubt, (Blend(),) * len(model.aspects))
    manifest = msgspec.structs.replace(model.manifest, name=path.resolve().name, review=review)
    tests = [data.labelled[number] for number in held_out]
    write_manifest(path, fit_blends(replace(model, manifest=manifest), tests))
    checkpoints.remove()


def refine_reviewer(live: Model, labels: TokenLabels, odds: Floats, out: Path) -> None:
    """Teach its top layers gently. `odds` are the first network's, for the labels of real posts."""
    assert live.reviewer_weights
    network = load_network(live.reviewer_weights).to(best_device())
    size, frozen = network.shape.window, max(0, network.shape.layers - REFINED_LAYERS)
    learning = Learning(
        frozen_layers=frozen, epochs=2, written_share=1 / 3, rate=REFINING_RATE, digest_sizes=(size, size)
    )
    teach_reviewer(labels, odds, learning, network, seed=0)
    write_reviewer(out, network)


def _lower_layers(base_name: str, data: Data, model: Model, recipe: ReviewRecipe) -> Network:
    """The base without its top, reading the model's own token ids."""
    learning = recipe.learning
    reading = msgspec.structs.replace(model.manifest.shape, window=learning.digest_sizes[1], overlap=0)
    base = load_base(base_name, data.posts, reading, len(model.aspects))
    shape = msgspec.structs.replace(base.network.shape, layers=min(learning.layers, len(base.network.layers)))
    network = Network(shape, len(model.vocabulary), len(model.aspects), TEACHER_DROPOUT)
    weights = base.network.state_dict()
    weights["tokens.weight"] = weights["tokens.weight"][model.vocabulary.ids_in(base.vocabulary)]
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network.to(best_device())


def _shorten(network: Network, size: int) -> None:
    """Drop the positions past a digest's end."""
    network.positions = torch.nn.Embedding.from_pretrained(network.positions.weight[: size + 2])
    network.shape = msgspec.structs.replace(network.shape, window=size)
