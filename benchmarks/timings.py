"""The time and memory of the commands, the Python API and the pages, on a small input and a large one.

The posts are made up and short. `train` takes as long as its recipe says, and benchmarks.cluster has the
cluster's commands.
"""

# The site and the helpers are the tests', which have no annotations.
# mypy: allow-untyped-calls

import os
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import made_up, workbench
from benchmarks.processes import MHL, Cost, measure
from detector import folder
from store.database import open_database
from tests.fake_ptt import FakePtt
from tests.test_monitor.ordeals import days_ago, site_env
from tests.test_retraining.helpers import renamed

BOARDS = 50
ANALYSERS = "affect,causes,questions"
SMALL_STORE = 1000
SCAN_STRINGS = "import mhl, sys; mhl.load().scan(open(sys.argv[1], encoding='utf-8').read().splitlines())"
SCAN_FRAME = "import mhl, pandas, sys; mhl.load().scan(pandas.read_parquet(sys.argv[1]))"

Figures = Iterator[tuple[str, str, Cost | float]]
"""A task, its input, and a process's cost or a page's milliseconds."""


@dataclass(frozen=True)
class Trial:
    """One column of the table. Slow tasks take a part of `posts`, and the table says how many."""

    folder: Path
    posts: int
    is_large: bool
    with_slow: bool

    def part(self, divisor: int) -> int:
        return max(1, self.posts // divisor // (1 if self.is_large else 10))

    def file(self, suffix: str, count: int, *, labelled: bool = False) -> Path:
        path = self.folder / f"{count}{'-labelled' * labelled}{suffix}"
        return path if path.exists() else made_up.write(path, made_up.rows(count, labelled=labelled))

    def mhl(self, *arguments: object, home: str = "home", **env: object) -> Cost:
        return measure(*MHL, *arguments, env={"MHL_HOME": self.folder / home, **env})


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def files(trial: Trial) -> Figures:
    if not trial.is_large:
        yield "`--help`", "", min(trial.mhl("--help") for _ in range(3))
    post = trial.folder / "post.txt"
    post.write_text(made_up.LONG_POST if trial.is_large else made_up.DISTRESS, "utf-8")
    size = "a post of 150 KB" if trial.is_large else "a short post"
    yield "`scan`", size, trial.mhl("scan", post)
    yield f"`scan --analyse {ANALYSERS}`", size, trial.mhl("scan", post, "--jsonl", "--analyse", ANALYSERS)
    for suffix, divisor in {".jsonl": 1, ".csv": 10, ".json": 10, ".parquet": 10, ".xlsx": 10}.items():
        path = trial.file(suffix, count := trial.part(divisor))
        yield f"`scan --jsonl`, {suffix}", _some(count, "post"), trial.mhl("scan", path, "--jsonl")
    path = trial.file(".csv", count := trial.part(100))
    yield "`scan`, as a table", _some(count, "post"), trial.mhl("scan", path)
    path = trial.file(".csv", count, labelled=True)
    yield "`evaluate`", _some(count, "post"), trial.mhl("evaluate", path)


def api(trial: Trial) -> Figures:
    count = trial.part(10) if trial.is_large else 1
    strings = trial.folder / "strings.txt"
    strings.write_text("\n".join(str(row[5]) for row in made_up.rows(count)), "utf-8")
    env = {"MHL_HOME": trial.folder / "home"}
    for name, script, path in (
        ("strings", SCAN_STRINGS, strings),
        ("a DataFrame", SCAN_FRAME, trial.file(".parquet", count)),
    ):
        yield (
            f"Python: load, and scan {name}",
            _some(count, "post"),
            measure(sys.executable, "-c", script, path, env=env),
        )


def collecting(trial: Trial) -> Figures:
    if not trial.is_large:
        yield "`demo`, with a new database", "", trial.mhl("demo")
    with open_database(None, trial.folder / "home"):
        path = trial.file(".csv", count := trial.part(10))
        yield "`import`", _some(count, "post"), trial.mhl("import", path)
        yield "`import --archive`", _some(count, "post"), trial.mhl("import", path, "--archive")
        yield "`rescore`", f"a store of {count:,}", _rescore(trial)
        path = trial.file(".csv", count := max(100, trial.part(1000)), labelled=True)
        yield "`import`, with labels", _some(count, "post"), trial.mhl("import", path)
        if trial.with_slow:
            yield "`retrain`", f"{count:,} labels", trial.mhl("retrain")
    ptt, boards = FakePtt(), BOARDS if trial.is_large else 1
    posts = made_up.rows(boards * 20)
    for number in range(boards):
        for age, row in enumerate(islice(posts, 20)):
            ptt.add(f"board{number}", body=row[5], at=time.time() - 60 * (20 - age))
    with ptt.serve() as url, open_database(None, trial.folder / "watch"):
        cost = trial.mhl(
            "watch", *ptt.boards, "--once", "--since", days_ago(1), home="watch", **site_env(url)
        )
    yield "`watch --once`, with no pause", f"{_some(boards, 'board')} of 20 posts", cost


def _rescore(trial: Trial) -> Cost:
    """With a copy of the starter by another name, since nothing is scored twice by one model."""
    model = renamed(folder.load(), "copy", trial.folder)
    return trial.mhl("rescore", "--model", model)


def store(trial: Trial) -> Figures:
    count, boards = (trial.posts, BOARDS) if trial.is_large else (SMALL_STORE, 3)
    home, size = trial.folder / "store", f"a store of {count:,}"
    backup = trial.folder / "backup"
    export = "export", "--out"
    commands: dict[str, Sequence[object]] = {
        "`status`": ["status"],
        "`sql`, over all posts": ["sql", "SELECT board, avg(disorder::int) FROM posts GROUP BY board"],
        "`models`": ["models"],
        "`accounts`": ["accounts"],
        "`report`": ["report", "--out", trial.folder / "report.html"],
        "`export`, .csv": [*export, trial.folder / "all.csv"],
        "`export --flagged --with-text`, .parquet": [
            *export,
            trial.folder / "a.parquet",
            "--flagged",
            "--with-text",
        ],
        "`backup`": ["backup", "--out", backup],
        "`forget`": ["forget", "M.1700000010.A.000"],
    }
    with open_database(None, home) as engine:
        workbench.fill(engine, count, boards, characters=40)
        for path, milliseconds in workbench.time_pages(home, count):
            yield f"Page `{path}`", size, milliseconds
        for name, arguments in commands.items():
            yield name, size, trial.mhl(*arguments, home="store")
        with FakePtt().serve() as url:
            yield "`upkeep --once`", size, trial.mhl("upkeep", "--once", home="store", **site_env(url))
    if trial.with_slow:
        yield "`restore`", size, trial.mhl("restore", backup, home="restored")


PARTS = {part.__name__: part for part in (files, api, collecting, store)}


def _cells(size: str, cost: Cost | float) -> list[str]:
    if isinstance(cost, Cost):
        return [size, f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB"]
    return [size, f"{cost:.0f} ms", ""]


@click.command(help=__doc__)
@click.option(
    "--posts", type=click.IntRange(1000), default=1_000_000, show_default=True, help="The largest input."
)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="One part of the table.")
@click.option("--slow", is_flag=True, help="Also time `retrain` and `restore`, which take minutes.")
def main(posts: int, only: tuple[str, ...], slow: bool) -> None:
    for name in [name for name in os.environ if name.startswith("MHL_")]:
        del os.environ[name]
    print(
        "| Task | Small input | Time | Memory | Large input | Time | Memory |\n|---|---|--:|--:|---|--:|--:|"
    )
    for name in only or PARTS:
        table: dict[str, list[str]] = {}
        for is_large in (False, True):
            with TemporaryDirectory() as scratch:
                for task, size, cost in PARTS[name](Trial(Path(scratch), posts, is_large, slow)):
                    table.setdefault(task, []).extend(cells := _cells(size, cost))
                    print(task, *cells, file=sys.stderr)
        for task, cells in table.items():
            print("|", " | ".join([task, *cells, "", "", ""][:7]), "|", flush=True)


if __name__ == "__main__":
    main()
