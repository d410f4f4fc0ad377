"""Rebuilds the analysers' starter and its card: `python -m training.analysers.starter DATA`."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path

import click
import msgspec
import numpy as np
import torch

from detector.analysers import folder
from detector.analysers.folder import STARTER, Head
from detector.analysers.reader import Reader
from detector.folder import ANALYSER_FILE, Count, Shape
from detector.network import Network
from detector.torch_runtime import TorchRuntime, load_network
from detector.vocabulary import Vocabulary
from training.analysers import joint, pipeline
from training.analysers.curriculum import Curriculum
from training.analysers.distillation import Teacher, distil, in_turn
from training.analysers.task import Job, load_task
from training.analysers.tuning import LONGEST_ROW, start
from training.base import DEFAULT_BASE
from training.excerpts import Excerpts
from training.loop import best_device
from training.recipes import Amount, Positive
from training.student import start_from
from training.toml_files import read_toml

NOTES = Path(__file__).parents[1] / "data" / "analysers_card.md"
EXCERPT_TOKENS = 160
FROM_LABELS = """It starts from the lowest layers of the starter detector, which was distilled from \
google-bert/bert-base-chinese on PTT and Dcard posts. It then learnt the labels below, on a CPU."""
FROM_TEACHERS = """It is distilled from a full-size model of each task, on the texts below, on PTT and Dcard \
posts, and on the essays of TOCFL (Lee, Tseng and Chang, LREC 2018) and ACEA."""
TURNS = {"affect": 2, "causes": 2, "questions": 1}


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to distil. The defaults need a GPU."""

    shape: Shape = Shape(
        layers=4, width=320, heads=5, inner_width=896, window=LONGEST_ROW - 2, overlap=0, smoothing=1
    )
    batch_tokens: Count = 8192
    repeats: Amount = 2
    rate: Positive = 1e-3
    general_steps: Count = 5000
    """Of learning the base's states, before any task."""
    task_steps: Count = 8000


def learn_language(base: str, curriculum: Curriculum, recipe: Recipe) -> tuple[Network, Vocabulary]:
    torch.manual_seed(0)
    texts = curriculum.everything()
    loaded = start(base, texts, outputs=1)
    student = Network(recipe.shape, len(loaded.vocabulary), 1).to(best_device())
    start_from(student, loaded.network)
    tokens = loaded.vocabulary.encode(texts)
    excerpts = Excerpts(tokens, np.ones(len(tokens.ids), np.float32), EXCERPT_TOKENS, best_device(), seed=0)
    teacher = Teacher(loaded.network, map(excerpts.draw, repeat(recipe.batch_tokens)))
    distil(student, [teacher], recipe.general_steps, recipe.rate, recipe.repeats, "Learning the language")
    return student, loaded.vocabulary


def open_teacher(path: Path, curriculum: Curriculum, recipe: Recipe) -> tuple[Head, Teacher]:
    loaded = folder.load(path)
    [head], network = loaded.manifest.heads, load_network(loaded)
    reader = Reader(head, loaded.vocabulary, TorchRuntime(network, best_device()), slice(None), path)
    rows = in_turn(curriculum.pools(reader), recipe.batch_tokens, seed=0)
    return head, Teacher(network, rows, load_task(head.task).imitation, TURNS[head.task])


def learn_tasks(student: Network, teachers: Sequence[Teacher], recipe: Recipe) -> None:
    student.head = torch.nn.Linear(
        student.shape.width, sum(each.network.head.out_features for each in teachers)
    )
    distil(student, teachers, recipe.task_steps, recipe.rate, recipe.repeats, "Learning the tasks")


def write_card(out: Path, curriculum: Curriculum, method: str) -> None:
    tasks = [head.task for head in folder.load(out).manifest.heads]
    figures = {task: pipeline.measure(task, curriculum.courses[task].tests, [out], "cpu") for task in tasks}
    data, on_posts = NOTES.read_text(encoding="utf-8").split("\n## On posts\n")
    limits = "\n\n".join([*(load_task(task).limits.strip() for task in tasks), on_posts.strip()])
    pipeline.write_card(out, f"{method}\n\n{data.strip()}", pipeline.as_markdown(figures), limits)


def distilled(curriculum: Curriculum, base: str, recipe: Recipe, teachers: Path) -> joint.Shared:
    for name, course in curriculum.courses.items():
        if not (teachers / name / ANALYSER_FILE).exists():
            task = load_task(name)
            job = Job(course.examples, base, task.recipe(), course.extras)
            pipeline.save(teachers / name, task.train(job))
    student, vocabulary = learn_language(base, curriculum, recipe)
    opened = [open_teacher(teachers / name, curriculum, recipe) for name in curriculum.courses]
    learn_tasks(student, [teacher for _, teacher in opened], recipe)
    return student, vocabulary, [head for head, _ in opened]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--recipe", type=click.Path(path_type=Path), help="A TOML file.")
@click.option("--teachers", type=click.Path(path_type=Path), help="Distil, from the teachers kept there.")
@click.option("--base", default=DEFAULT_BASE, show_default=True, help="Of the teachers.")
@click.option("--out", type=click.Path(path_type=Path), default=STARTER, help="In place of the starter.")
@click.option("--card-only", is_flag=True, help="Keep the weights, and measure them again.")
def main(
    data: Path, recipe: Path | None, teachers: Path | None, base: str, out: Path, card_only: bool
) -> None:
    """Replace the starter. DATA has the folders posts and datasets."""
    curriculum = Curriculum(data)
    if not card_only:
        if teachers:
            shared = distilled(curriculum, base, read_toml(recipe, Recipe), teachers)
        else:
            examples = {name: course.examples for name, course in curriculum.courses.items()}
            shared = joint.train(examples, read_toml(recipe, joint.Recipe))
        pipeline.write_folder(out, "analysers", *shared, files={})
    write_card(out, curriculum, FROM_TEACHERS if teachers else FROM_LABELS)


if __name__ == "__main__":
    main()
