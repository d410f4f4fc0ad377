"""What a run of prompt learning costs, beside the thesis's own settings.

Those would take days, so a few of their steps are timed, and multiplied by the segments that the run
trained on and scored.
"""

import resource
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import click
import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor, nn

from training.prompts.reader import Reader

THESIS_BATCH = (4, 256)
STEPS_TIMED = 3


@contextmanager
def timed(base: str) -> Iterator[None]:
    """Print the time and memory of what runs inside, and then the thesis's time for the same segments."""
    segments = Counter[bool]()

    def tally(module: nn.Module, _: object, logits: Tensor) -> None:
        if isinstance(module, Reader):
            segments[module.training] += len(logits)

    start = _now()
    with nn.modules.module.register_module_forward_hook(tally):
        yield
    ours = _now() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    click.echo(f"{ours[0] / 60:.1f} minutes ({ours[1] / 60:.1f} of CPU), and {peak:.1f} GB at most.")
    theirs = np.zeros(2)
    for training, count in segments.items():
        each = _seconds_a_segment(base, training=training)
        verb = "Trained on" if training else "Scored"
        click.echo(
            f"{verb} {count:,} segments. The thesis takes {each[0]:.3f} s for one ({each[1]:.3f} of CPU)."
        )
        theirs += count * each
    hours, times = theirs / 3600, theirs / ours
    click.echo(
        f"In all {hours[0]:.0f} hours ({hours[1]:.0f} of CPU): {times[0]:.0f} ({times[1]:.0f}) times as long."
    )


def _now() -> NDArray[np.float64]:
    """Seconds by the clock, and of all cores together."""
    return np.array([time.perf_counter(), time.process_time()])


def _seconds_a_segment(base: str, *, training: bool) -> NDArray[np.float64]:
    """In float32, with every layer trained, and padded to 256 tokens.

    The logits over the whole vocabulary are left out, in the thesis's favour, since its classifier has none.
    """
    bert = transformers.AutoModelForSequenceClassification.from_pretrained(base, dtype=torch.float)
    optimiser = torch.optim.AdamW(bert.train(training).parameters(), 1e-5, fused=True)
    ids, ends = torch.randint(bert.config.vocab_size, THESIS_BATCH), []
    for _ in range(1 + STEPS_TIMED):
        with torch.set_grad_enabled(training):
            loss = bert(ids, labels=ids[:, 0] % 2).loss
        if training:
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
        ends.append(_now())
    return (ends[-1] - ends[0]) / STEPS_TIMED / len(ids)
