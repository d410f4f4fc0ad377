"""The network on a CPU: ONNX Runtime, in 8-bit integers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import psutil

from detector.folder import Weights
from detector.vocabulary import PAD, Floats, Integers


def usable_cores() -> int:
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    return allowed or 1


def open_session(network: Path | bytes, threads: int) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would keep a plan for every length of row.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        network,
        options,
        providers=["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # Its kernel is slower than the two it replaces.
    )


class OnnxRuntime:
    """Runs each row alone and unpadded, a row to a thread.

    Activations are quantised by the range of a whole call, so in a shared call a post's score would depend
    on its neighbours. It is also the faster way: nothing is padded and threads never wait for each other.
    """

    def __init__(self, weights: Weights, threads: int | None = None) -> None:
        with weights.blaming():
            self._session = open_session(weights.read(), threads=1)
        self._outputs = weights.outputs
        self._threads = ThreadPoolExecutor(threads or usable_cores(), thread_name_prefix="detector")

    def __call__(self, rows: Integers) -> Floats:
        logits = np.zeros((*rows.shape, self._outputs), np.float32)

        def run(row: int, length: int) -> None:
            logits[row, :length] = self._session.run(None, {"ids": rows[row : row + 1, :length]})[0][0]

        list(self._threads.map(run, range(len(rows)), (rows != PAD).sum(axis=1).tolist()))
        return logits
