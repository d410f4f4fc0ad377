"""What the starter analysers add to the cost of a flagged post, on one core."""

import time
from collections.abc import Callable
from functools import partial

import click

from benchmarks.real_posts import DATA, exit_without_real_posts
from detector import folder
from detector.analysers.running import Analysers
from detector.cascade import Cascade
from detector.screening import Screen
from training.labels import read_unlabelled

RUNS = 3


def least_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(RUNS):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


@click.command(help=__doc__)
def main() -> None:
    exit_without_real_posts()
    model = folder.load()
    screen, cascade = Screen(model), Cascade(model, "cpu", threads=1)
    verdicts = cascade(screen(read_unlabelled([DATA / "dev.jsonl"])))
    posts = [verdict.post for verdict in verdicts if verdict.stage == "flagged"]

    total = detection = least_seconds(lambda: cascade(screen(posts)))
    print(f"{len(posts)} flagged posts. Processor time for each, the least of {RUNS} runs:")
    print(f"{model.name:<32} {1000 * detection / len(posts):5.1f} ms")
    for name, serving in Analysers().models.items():
        total += (seconds := least_seconds(partial(Analysers([name], (), "cpu", threads=1), posts)))
        print(f"{f'{name} ({serving})':<32} {1000 * seconds / len(posts):5.1f} ms")
    print(f"All together cost {total / detection:.2f} times what detection does.")


if __name__ == "__main__":
    main()
