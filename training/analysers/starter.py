"""Rebuilds the analysers' starter and its card: `python -m training.analysers.starter DATA`."""

from collections.abc import Sequence
from pathlib import Path

import click

from corpus.posts import Post
from detector.analysers import folder
from detector.analysers.folder import STARTER
from detector.analysers.reader import Reader
from detector.analysers.running import Analysers, open_analyser
from detector.folder import ANALYSER_FILE
from training.analysers import joint, pipeline
from training.analysers.curriculum import Course, Curriculum
from training.analysers.distillation import answers_of
from training.analysers.questions import classifier
from training.analysers.questions.reading import Question
from training.analysers.task import Job, load_task
from training.base import DEFAULT_BASE
from training.toml_files import read_toml

NOTES = Path(__file__).parents[1] / "data" / "analysers_card.md"
CPU_RECIPES = NOTES.with_name("cpu")


def open_teacher(name: str, course: Course, base: str, path: Path) -> Reader:
    """Train it first, unless the folder has one."""
    if not (path / ANALYSER_FILE).exists():
        task = load_task(name)
        recipe = read_toml(CPU_RECIPES / f"{name}.toml", task.recipe)
        pipeline.save(path, task.train(Job(course.examples, base, recipe)))
    return Analysers([name], [path]).readers[name]


def ask(teacher: Reader, posts: Sequence[Post]) -> object:
    if teacher.head.task == "questions":
        return classifier.probabilities(teacher, [Question(post.content) for post in posts])
    return open_analyser(teacher)(posts)


def rebuild(out: Path, curriculum: Curriculum, base: str, recipe: joint.Recipe, teachers: Path) -> None:
    answers, examples = {}, {}
    for name, course in curriculum.courses.items():
        teacher = open_teacher(name, course, base, teachers / name)
        answers[name] = answers_of(teacher, ask, curriculum.unlabelled(name, recipe.unlabelled[name]))
        examples[name] = [*course.examples, *course.for_student]
    network, heads = joint.train(examples, answers, teacher.vocabulary, recipe)
    pipeline.write_folder(out, "analysers", network, teacher.vocabulary, heads, files={})


def write_card(out: Path, curriculum: Curriculum) -> None:
    tasks = [head.task for head in folder.load(out).manifest.heads]
    figures = {task: pipeline.measure(task, curriculum.courses[task].tests, [out], "cpu") for task in tasks}
    about, on_posts = NOTES.read_text(encoding="utf-8").split("\n## On posts\n")
    limits = "\n\n".join([*(load_task(task).limits.strip() for task in tasks), on_posts.strip()])
    pipeline.write_card(out, about.strip(), pipeline.as_markdown(figures), limits)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--recipe", type=click.Path(path_type=Path), help="A TOML file.")
@click.option("--teachers", type=click.Path(path_type=Path), default="build/teachers", show_default=True)
@click.option("--base", default=DEFAULT_BASE, show_default=True, help="Of the teachers.")
@click.option("--out", type=click.Path(path_type=Path), default=STARTER, help="In place of the starter.")
@click.option("--card-only", is_flag=True, help="Keep the weights, and measure them again.")
def main(data: Path, recipe: Path | None, teachers: Path, base: str, out: Path, card_only: bool) -> None:
    """Replace the starter. DATA has the folders posts and datasets."""
    curriculum = Curriculum(data)
    if not card_only:
        rebuild(out, curriculum, base, read_toml(recipe, joint.Recipe), teachers)
    write_card(out, curriculum)


if __name__ == "__main__":
    main()
