"""`mhl scan` beside the baseline, in one run, with what the prefilter keeps and drops."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
import numpy as np
from numpy.typing import NDArray

from benchmarks import baseline
from benchmarks.processes import MHL, measure
from corpus.posts import Post
from detector import folder
from detector.screening import Screen
from tests.shared_data import SHARED
from training.labels import read_unlabelled
from training.starter import is_kept_for_measuring

DATA = SHARED / "posts"


@dataclass(frozen=True)
class Run:
    """One `mhl scan`, from the start of its process to its end."""

    seconds: float
    megabytes: float
    flags: NDArray[np.bool_]
    scores: NDArray[np.float64]

    def __str__(self) -> str:
        posts, seconds = len(self.flags), self.seconds
        return f"{posts:,} posts in {seconds:.2f} s, {posts / seconds:,.0f} a second, {self.megabytes:.0f} MB"


def run_scan(posts: Sequence[Post], *options: str) -> Run:
    with TemporaryDirectory() as scratch:
        source, printed = Path(scratch, "in.jsonl"), Path(scratch, "out.jsonl")
        source.write_bytes(msgspec.json.Encoder().encode_lines(posts))
        cost = measure(*MHL, "scan", source, "--jsonl", *options, out=printed)
        findings = [list(json.loads(line).values())[1:] for line in printed.read_bytes().splitlines()]
    flags, scores = (
        np.array([[each[key] for each in post] for post in findings]) for key in ("flag", "score")
    )
    return Run(*cost, flags, scores)


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
def main(device: str) -> None:
    if not DATA.is_dir():
        print("Skipped: no real posts. Set MHL_TEST_DATA to their folder.")
        return
    model, on_device = folder.load(), f"--device={device}"
    mixed = read_unlabelled([DATA / "dev.jsonl"])
    everyday = list(filter(is_kept_for_measuring, read_unlabelled([DATA / "unlabelled.jsonl.gz"])))
    repeats = 400 if device == "cuda" else 5

    once, long = run_scan(mixed, on_device), run_scan(mixed * repeats, on_device)
    print(f"{model.name} on {device}. Times include start-up.")
    print(f"One post:            {run_scan(mixed[:1], on_device)}")
    print(f"Mixed posts:         {once}")
    print(f"  repeated:          {long}")
    print(f"Everyday posts:      {(ordinary := run_scan(everyday, on_device))}")
    print(f"  repeated:          {run_scan(everyday * (repeats // 4 + 4), on_device)}")
    print(f"  flagged:           {ordinary.flags.any(axis=1).mean():.2%}")
    print(f"  prefilter drops:   {np.mean([not each.aspects for each in Screen(model)(everyday)]):.1%}")

    unfiltered = run_scan(mixed, on_device, "--prefilter=none")
    kept, would_flag = once.flags.any(axis=1).sum(), unfiltered.flags.any(axis=1).sum()
    print(f"With no prefilter:   {unfiltered}")
    print(f"  prefilter keeps:   {kept} of {would_flag} flagged posts")
    print(f"  flags by aspect:   {once.flags.sum(axis=0)} of {unfiltered.flags.sum(axis=0)}")
    if device == "cuda":
        on_cpu, on_gpu = (run_scan(mixed + everyday, f"--device={each}") for each in ("cpu", "cuda"))
        differences = np.abs(on_cpu.scores - on_gpu.scores)
        flips = on_cpu.flags != on_gpu.flags
        print(f"Against the CPU:     {flips.sum()} of {flips.size:,} flags differ")
        print(f"  scores differ by:  {differences.mean():.4f} on average, {differences.max():.3f} at most")

    rate = baseline.posts_a_second(mixed, [any(flags) for flags in once.flags], model.vocabulary, device)
    print(f"Baseline:            {rate:,.1f} mixed posts a second, its start-up not counted")
    ratios = (len(run.flags) / run.seconds / rate for run in (once, long))
    print("Times the baseline:  {:.1f}, or {:.1f} on the repeated posts".format(*ratios))


if __name__ == "__main__":
    main()
