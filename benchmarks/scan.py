"""`mhl scan` beside the baseline, in one run, with what the prefilter keeps and drops."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
import numpy as np
from numpy.typing import NDArray

from benchmarks import baseline
from benchmarks.processes import MHL, measure
from benchmarks.real_posts import DATA, exit_without_real_posts
from corpus.posts import Post
from detector import folder
from detector.screening import Screen
from training.labels import read_unlabelled
from training.starter import is_kept_for_measuring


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


def everyday_posts() -> list[Post]:
    return list(filter(is_kept_for_measuring, read_unlabelled([DATA / "unlabelled.jsonl.gz"])))


def run_scan(posts: Sequence[Post], *options: str, device: str) -> Run:
    with TemporaryDirectory() as scratch:
        source, printed = Path(scratch, "in.jsonl"), Path(scratch, "out.jsonl")
        source.write_bytes(msgspec.json.Encoder().encode_lines(posts))
        cost = measure(*MHL, "scan", source, "--jsonl", f"--device={device}", *options, out=printed)
        findings = [list(json.loads(line).values())[1:] for line in printed.read_bytes().splitlines()]
    flags, scores = (
        np.array([[each[key] for each in post] for post in findings]) for key in ("flag", "score")
    )
    return Run(*cost, flags, scores)


def on_cpu(mixed: list[Post], everyday: list[Post], screen: Screen) -> list[Run]:
    """Print the figures, and return the runs on mixed posts."""
    scan = partial(run_scan, device="cpu")
    print(f"One post:            {scan(mixed[:1])}")
    print(f"Mixed posts:         {(once := scan(mixed))}")
    print(f"  repeated:          {(long := scan(mixed * 5))}")
    print(f"Everyday posts:      {(ordinary := scan(everyday))}")
    print(f"  repeated:          {scan(everyday * 5)}")
    print(f"  flagged:           {ordinary.flags.any(axis=1).mean():.2%}")
    print(f"  prefilter drops:   {np.mean([not each.aspects for each in screen(everyday)]):.1%}")
    print(f"With no prefilter:   {(unfiltered := scan(mixed, '--prefilter=none'))}")
    kept, would_flag = once.flags.any(axis=1).sum(), unfiltered.flags.any(axis=1).sum()
    print(f"  prefilter keeps:   {kept} of {would_flag} flagged posts")
    print(f"  flags by aspect:   {once.flags.sum(axis=0)} of {unfiltered.flags.sum(axis=0)}")
    return [once, long]


def on_gpu(mixed: list[Post], everyday: list[Post]) -> list[Run]:
    """Starting PyTorch takes seconds, so only long runs show what a GPU does."""
    cpu, gpu = (run_scan(mixed + everyday, device=each) for each in ("cpu", "cuda"))
    differences, flips = np.abs(cpu.scores - gpu.scores), cpu.flags != gpu.flags
    print(f"All posts, once:     {gpu}")
    print(f"  on the CPU:        {cpu}")
    print(f"  flags that differ: {flips.sum()} of {flips.size:,}")
    print(f"  scores differ by:  {differences.mean():.4f} on average, {differences.max():.3f} at most")
    print(f"Mixed posts:         {(long := run_scan(mixed * 150, device='cuda'))}")
    print(f"Everyday posts:      {run_scan(everyday * 50, device='cuda')}")
    return [long]


@click.command(help=__doc__)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
def main(device: str) -> None:
    exit_without_real_posts()
    mixed = read_unlabelled([DATA / "dev.jsonl"])
    everyday = everyday_posts()
    model = folder.load()
    print(f"{model.name} on {device}. Times include start-up.")
    runs = on_gpu(mixed, everyday) if device == "cuda" else on_cpu(mixed, everyday, Screen(model))
    reaches_third = [any(flags) for flags in runs[0].flags[: len(mixed)]]
    rate = baseline.posts_a_second(mixed, reaches_third, model.vocabulary, device)
    print(f"Baseline:            {rate:,.1f} mixed posts a second, its start-up not counted")
    for run in runs:
        print(f"Times the baseline:  {len(run.flags) / run.seconds / rate:.1f} on {len(run.flags):,} posts")


if __name__ == "__main__":
    main()
