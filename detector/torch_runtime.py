"""The network in PyTorch: half precision on a GPU, from the same weights that a CPU runs."""

import logging

import numpy as np
import onnx
import torch

from corpus.errors import MhlError
from detector.folder import Weights
from detector.network import Network
from detector.vocabulary import PAD, Floats, Integers

BATCH_TOKENS = {"cuda": 65_536, "cpu": 2048}

logger = logging.getLogger(__name__)


def load_network(weights: Weights) -> Network:
    """Read the weights out of the ONNX file, and turn the quantised ones back into floats."""
    network = Network(weights.shape, weights.vocabulary_size, weights.outputs)
    with weights.blaming():
        graph = onnx.load_from_string(weights.read()).graph
        stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        state = {}
        for name in network.state_dict():
            if name in stored:
                state[name] = torch.tensor(stored[name])
                continue
            levels = stored[f"{name}_quantized"].astype(np.float32) - stored[f"{name}_zero_point"]
            values = torch.tensor(levels * stored[f"{name}_scale"])
            is_linear = isinstance(network.get_submodule(name.removesuffix(".weight")), torch.nn.Linear)
            state[name] = values.T if is_linear else values
        network.load_state_dict(state)
    return network


class TorchRuntime:
    """Runs rows in batches of like length, up to a budget of tokens that shrinks when memory runs out."""

    def __init__(self, network: Network, device: str) -> None:
        self._device = torch.device(device)
        self._network = network.to(self._device, torch.half if device == "cuda" else torch.float).eval()
        self.batch_tokens = BATCH_TOKENS[device]

    @torch.inference_mode()
    def __call__(self, rows: Integers) -> Floats:
        logits = np.zeros((*rows.shape, self._network.head.out_features), np.float32)
        lengths = (rows != PAD).sum(axis=1)
        waiting = np.argsort(-lengths, kind="stable")
        while len(waiting):
            length = int(lengths[waiting[0]])
            batch = waiting[: max(1, self.batch_tokens // length)]
            try:
                ids = torch.from_numpy(rows[batch, :length]).to(self._device)
                logits[batch, :length] = self._network(ids, padded=True).cpu().numpy()
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise MhlError("The GPU has no memory left. Free some, or use `--device cpu`.") from error
                self.batch_tokens = len(batch) * length // 2
                logger.warning("The GPU ran out of memory; batches now hold %d tokens.", self.batch_tokens)
            else:
                waiting = waiting[len(batch) :]
        return logits
