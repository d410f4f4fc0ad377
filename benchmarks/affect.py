"""Each stage of `affect` on the ROCLING-2021 test set: `python -m benchmarks.affect DATA`."""

from pathlib import Path

import click
import numpy as np

from detector.analysers.running import Analysers
from training.analysers import affect, pipeline
from training.analysers.task import Job
from training.base import DEFAULT_BASE
from training.labels import read_unlabelled
from training.toml_files import read_toml


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--base", default=DEFAULT_BASE, show_default=True)
@click.option("--recipe", type=click.Path(path_type=Path), help="A TOML file.")
@click.option(
    "--settings", is_flag=True, help="Hold out the fifth fold of CVAS and CVAT, and measure on that."
)
@click.option("--out", type=click.Path(path_type=Path), help="Save the final model there.")
def main(data: Path, base: str, recipe: Path | None, settings: bool, out: Path | None) -> None:
    """DATA has the folders posts and datasets."""
    files = set(data.glob("datasets/chinese_emobank/*/*.csv"))
    unseen = {data / "datasets/rocling2021_edu/test_ans.csv"}
    if settings:
        unseen = {file for file in files if file.match("CVA[ST]_5*")}
    tests = affect.read(sorted(unseen))
    job = Job(affect.read([*sorted(files - unseen), affect.WRITTEN]), base, read_toml(recipe, affect.Recipe))

    def show(stage: str, ratings: np.ndarray) -> None:
        figures = affect.compare(ratings, tests)
        print(f"{stage}:", ", ".join(f"{name} {value:.4f}" for name, value in figures.items()), flush=True)

    members, ratings = [], []
    for member in affect.train_members(job):
        members.append(member)
        ratings.append(affect.predict(member.reader(), tests))
        show(f"Member {len(members)}", ratings[-1])
    final = members[-1]
    if len(members) > 1:
        show("Their mean", np.mean(ratings, axis=0))
        final = affect.merge(members, job, read_unlabelled([data / "posts/train.jsonl"]))
        show("After pseudo-labels", affect.predict(final.reader(), tests))
    if out:
        pipeline.save(out, final)
        show(
            "In 8 bits on a CPU", affect.predict(Analysers(["affect"], [out], "cpu").readers["affect"], tests)
        )


if __name__ == "__main__":
    main()
