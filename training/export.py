"""Writing a model folder, with its network as an 8-bit ONNX file."""

import copy
import hashlib
import logging
import warnings
from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch
import zstandard
from onnxruntime.quantization import QuantType, quantize_dynamic

from detector import folder
from detector.folder import Manifest
from detector.network import Network
from detector.vocabulary import UNKNOWN, Floats, Vocabulary

HIGHEST_LEVEL = 64
"""Of a weight. The full range of a byte overflows on processors without VNNI."""
HASHED_FILES = (folder.WEIGHTS_FILE, folder.REVIEWER_FILE, folder.PREFILTER_FILE, folder.VOCABULARY_FILE)


def write_folder(
    out: Path, manifest: Manifest, network: Network, vocabulary: Vocabulary, prefilter: Floats
) -> None:
    """Write all but the card. A reviewer is to be there already."""
    out.mkdir(parents=True, exist_ok=True)
    export(network, out / folder.WEIGHTS_FILE)
    np.save(out / folder.PREFILTER_FILE, prefilter.astype(np.float16))
    (out / folder.VOCABULARY_FILE).write_bytes(msgspec.json.encode(vocabulary.entries))
    write_manifest(out, manifest)


def write_manifest(out: Path, manifest: Manifest) -> None:
    """Findings name their model, so the name gains a hash of everything else."""
    digest = hashlib.sha256(msgspec.json.encode(manifest))
    for name in HASHED_FILES:
        if manifest.review or name != folder.REVIEWER_FILE:
            digest.update((out / name).read_bytes())
    named = msgspec.structs.replace(manifest, name=f"{manifest.name}-{digest.hexdigest()[:8]}")
    (out / folder.MANIFEST_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(named)) + b"\n")


def write_reviewer(out: Path, network: Network, levels_per_deviation: float | None = None) -> None:
    """Weights that are rounded to fewer levels compress to fewer bits, and still run as fast 8-bit ones.

    Without a number, all levels are used and rounding is at random: to the nearest level, it would undo the
    small steps that retraining takes from weights that were rounded before.
    """
    out.mkdir(parents=True, exist_ok=True)
    path = out / folder.REVIEWER_FILE
    export(network, path)
    model, random = onnx.load(path), np.random.default_rng(0)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for name, part in network.layers.named_modules(prefix="layers"):
        if isinstance(part, torch.nn.Linear):
            weights = part.weight.detach().cpu().numpy().T
            scales = np.abs(weights).max(axis=0) / HIGHEST_LEVEL
            if levels_per_deviation:
                scales = np.maximum(scales, weights.std(axis=0) / levels_per_deviation)
            lift = 0.5 if levels_per_deviation else random.random(weights.shape, np.float32)
            levels = np.floor(weights / scales + lift).clip(-HIGHEST_LEVEL, HIGHEST_LEVEL).astype(np.int8)
            for kind, values in ("scale", scales), ("quantized", levels):
                tensor = stored[f"{name}.weight_{kind}"]
                tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    # The weights are noise with no repeats, in which a search for matches only finds costly false ones.
    settings = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, write_checksum=True)
    path.write_bytes(
        zstandard.ZstdCompressor(compression_params=settings).compress(model.SerializeToString())
    )


def export(network: Network, path: Path) -> None:
    network = copy.deepcopy(network).cpu().float().eval()
    length = torch.export.Dim("length", min=3, max=network.shape.window + 2)
    logging.disable(logging.WARNING)  # Both tools advise at length on matters that do not apply here.
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                network,
                (torch.full((2, 8), UNKNOWN),),
                input_names=["ids"],
                output_names=["logits"],
                dynamic_shapes={"ids": {0: torch.export.Dim("rows"), 1: length}},
                opset_version=20,
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        model = program.model_proto
        del model.graph.value_info[:]
        # The exporter notes the source file of every node, which is nobody else's business.
        for node in model.graph.node:
            del node.metadata_props[:]
        del model.graph.metadata_props[:]
        quantize_dynamic(
            model,
            path,
            op_types_to_quantize=["MatMul", "Gather"],
            per_channel=True,
            weight_type=QuantType.QInt8,
            reduce_range=True,  # To `HIGHEST_LEVEL`.
        )
    finally:
        logging.disable(logging.NOTSET)
    _restore_names(path)


def _restore_names(path: Path) -> None:
    """A GPU finds each weight by its name, to which some versions of the quantiser add a word."""
    model = onnx.load(path)
    del model.graph.value_info[:]
    for tensor in model.graph.initializer:
        tensor.name = tensor.name.replace("_Transposed", "")
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [name.replace("_Transposed", "") for name in names]
    onnx.save(model, path)
