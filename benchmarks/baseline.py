"""The usual way to serve these detectors: three BERT-base classifiers in cascade, over every segment.

Speed does not depend on the weights, so they are random, and the caller says which posts reach the third.
"""

import time
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from corpus.clauses import find_segments, words_of
from corpus.posts import Post
from detector.devices import Runtime
from detector.folder import Shape
from detector.network import Network
from detector.onnx_runtime import open_session, usable_cores
from detector.torch_runtime import TorchRuntime
from detector.vocabulary import PAD, Floats, Integers, Vocabulary
from detector.windows import Windows
from training.export import export

BERT_BASE = Shape(layers=12, width=768, heads=12, inner_width=3072, window=254, overlap=0, smoothing=1)
SEGMENT_LENGTH = 15
CPU_BATCH_TOKENS = 1024


def posts_a_second(
    posts: Sequence[Post], reaches_third: Sequence[bool], vocabulary: Vocabulary, device: str
) -> float:
    """In 8-bit integers on ONNX Runtime for a CPU, or in half precision for a GPU. Loading is not counted."""
    network = Network(BERT_BASE, len(vocabulary), aspects=1)
    classify = TorchRuntime(network, device) if device == "cuda" else _on_cpu(network)
    classify(_segment_rows(posts[:3], vocabulary))
    start = time.perf_counter()
    rows = _segment_rows(posts, vocabulary)
    for aspect_rows in (rows, rows, _segment_rows(list(compress(posts, reaches_third)), vocabulary)):
        classify(aspect_rows)
    return len(posts) / (time.perf_counter() - start)


def _segment_rows(posts: Sequence[Post], vocabulary: Vocabulary) -> Integers:
    segments = [
        Post("", words_of(text[start:end]))
        for post in posts
        for text in (post.title, post.content)
        for start, end in find_segments(text, SEGMENT_LENGTH)
    ]
    tokens = vocabulary.encode(segments)
    return Windows.whole_texts(tokens).cut(BERT_BASE.window, BERT_BASE.overlap).rows(tokens)


def _on_cpu(network: Network) -> Runtime:
    with TemporaryDirectory() as folder:
        export(network, Path(folder, "baseline.onnx"))
        session = open_session(Path(folder, "baseline.onnx"), usable_cores())

    def classify(rows: Integers) -> Floats:
        """Batch the segments of each length together, so that none is padded."""
        lengths = (rows != PAD).sum(axis=1)
        logits = np.zeros((*rows.shape, 1), np.float32)
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            for batch in np.array_split(alike, -(-len(alike) // max(1, CPU_BATCH_TOKENS // length))):
                logits[batch, :length] = session.run(None, {"ids": rows[batch, :length]})[0]
        return logits

    return classify
