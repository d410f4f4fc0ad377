"""Accuracy against speed on the mixed posts, as the reviewer is asked more or less often."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
from sklearn.metrics import f1_score

from benchmarks.real_posts import DATA, exit_without_real_posts
from benchmarks.scan import everyday_posts, run_scan
from detector import folder
from training.export import write_manifest
from training.labels import cascade_truth, read_examples, truth

DOUBTS = ((0.25, 0.7), (0.05, 0.99))


@click.command(help=__doc__)
def main() -> None:
    exit_without_real_posts()
    model = folder.load()
    aspects, shipped = model.manifest.aspects, model.manifest.review
    assert shipped
    examples, everyday = read_examples([DATA / "dev.jsonl"], aspects), everyday_posts()
    mixed, wanted = [each.post for each in examples], cascade_truth(aspects, truth(examples))
    print(f"| `doubt` | {' | '.join(model.aspects)} | Mixed posts a second | Everyday posts a second |")
    print("|---" * (len(aspects) + 3) + "|")
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(model.path, Path(scratch, "model"))
        for doubt in (None, *sorted({*DOUBTS, shipped.doubt}, reverse=True)):
            review = msgspec.structs.replace(shipped, doubt=doubt) if doubt else None
            write_manifest(copy, msgspec.structs.replace(model.manifest, review=review))
            run, ordinary = (run_scan(posts, f"--model={copy}", device="cpu") for posts in (mixed, everyday))
            scores = " | ".join(f"{each:.3f}" for each in f1_score(wanted, run.flags, average=None))
            name = "{} to {}".format(*doubt) if doubt else "No reviewer"
            speeds = f"{len(mixed) / run.seconds:.0f} | {len(everyday) / ordinary.seconds:,.0f}"
            print(f"| {name} | {scores} | {speeds} |", flush=True)


if __name__ == "__main__":
    main()
