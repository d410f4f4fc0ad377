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
from onnxruntime.quantization import QuantType, quantize_dynamic

from detector import folder
from detector.folder import Manifest
from detector.network import Network
from detector.vocabulary import UNKNOWN, Floats, Vocabulary


def write_folder(
    out: Path, manifest: Manifest, network: Network, vocabulary: Vocabulary, prefilter: Floats
) -> None:
    """Write all but the card. Findings name their model, so the name gains a hash of everything else."""
    out.mkdir(parents=True, exist_ok=True)
    export(network, out / folder.WEIGHTS_FILE)
    np.save(out / folder.PREFILTER_FILE, prefilter.astype(np.float16))
    (out / folder.VOCABULARY_FILE).write_bytes(msgspec.json.encode(vocabulary.entries))
    digest = hashlib.sha256(msgspec.json.encode(manifest))
    for name in (folder.WEIGHTS_FILE, folder.PREFILTER_FILE, folder.VOCABULARY_FILE):
        digest.update((out / name).read_bytes())
    named = msgspec.structs.replace(manifest, name=f"{manifest.name}-{digest.hexdigest()[:8]}")
    (out / folder.MANIFEST_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(named)) + b"\n")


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
            reduce_range=True,  # Full-range weights overflow on processors without VNNI.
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
