"""What the analysers' starter and its teachers learn from, and what they are measured on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from corpus.posts import Post
from corpus.sentences import find_sentences
from detector.analysers.affect import sentences_of
from detector.analysers.questions import asking_passages, whole_questions
from detector.analysers.reader import Reader
from detector.vocabulary import Integers
from training.analysers import affect
from training.analysers.causes import WRITTEN_POSTS
from training.analysers.causes.documents import read_documents
from training.analysers.causes.lessons import variants
from training.analysers.distillation import rows_asked_for
from training.analysers.questions.boards import board_questions
from training.analysers.questions.reading import read_questions, split
from training.analysers.rubric.reading import read_essays
from training.analysers.task import Extras, load_task
from training.labels import read_unlabelled
from training.starter import MOOD_BOARDS, is_kept_for_measuring

REMIXES = 10
"""New texts for each labelled one, since a student would learn those by heart."""


@dataclass(frozen=True)
class Course:
    """One task's data. The tests are in none of the rest."""

    examples: Sequence[Any]
    tests: Sequence[Any]
    extras: Extras = field(default_factory=Extras)


class Curriculum:
    """Reads a folder that has `posts` and `datasets`."""

    def __init__(self, data: Path) -> None:
        posts, sets = data / "posts", data / "datasets"
        unlabelled = read_unlabelled([posts / "unlabelled.jsonl.gz"])
        self.personal = read_unlabelled([posts / "train.jsonl"])
        self.personal += [post for post in unlabelled if post.board in MOOD_BOARDS]
        self.everyday = [p for p in unlabelled if p.board not in MOOD_BOARDS and not is_kept_for_measuring(p)]
        essays = read_essays([*sorted(sets.glob("tocfl/*.sgml")), sets / "acea/data.json"])
        self.essays = [essay.post() for essay in essays]

        first_fold = read_documents([sets / "ecpe/fold1_test.txt"])
        unseen = {document.clauses for document in first_fold}
        documents = [d for d in read_documents([sets / "ecpe/all_data_pair.txt"]) if d.clauses not in unseen]
        self._clinic, fifth = split(read_questions([sets / "public_health_questions/train.csv"]))
        self.courses = {
            "affect": Course(
                affect.read([sets / "chinese_emobank", affect.WRITTEN]),
                affect.read([sets / "rocling2021_edu/test_ans.csv"]),
                Extras(unlabelled=[posts / "train.jsonl"]),
            ),
            "causes": Course(documents, first_fold),
            "questions": Course([*self._clinic, *board_questions(posts)], fifth),
        }

    def texts(self, task: str) -> list[Post]:
        return [*map(load_task(task).post, self.courses[task].examples)]

    def everything(self) -> list[Post]:
        labelled = [post for task in self.courses for post in self.texts(task)]
        return [*labelled, *self.personal, *self.essays, *self.everyday]

    def pools(self, teacher: Reader) -> list[Integers]:
        """Rows for a task's teacher to answer: some like its own data, and some from boards and essays."""
        task, encode = teacher.head.task, teacher.vocabulary.encode
        own = self.texts(task)
        if task == "causes":
            documents = [*self.courses[task].examples, *read_documents([WRITTEN_POSTS])]
            own = [document.post for document in documents] + variants(documents, REMIXES * len(own), seed=0)
            return [rows_asked_for(teacher, posts) for posts in (own, self.personal + self.essays[::2])]
        if task == "questions":
            clinic = [question.post() for question in self._clinic]
            whole, posts = encode(own + _remix(clinic)), self.personal * 2 + self.everyday + clinic
            tokens = encode(posts)
            return [whole_questions(whole).rows(whole), asking_passages(posts, tokens).rows(tokens)]
        groups = (own * 2 + _remix(own) + self.texts("causes"), self.personal + self.essays, self.everyday)
        return [sentences_of(posts, tokens := encode(posts)).rows(tokens) for posts in groups]


def _remix(posts: Sequence[Post]) -> list[Post]:
    """The beginning of one text and the end of another, with some clauses left out."""
    random = Random(0)
    texts = [[p.content[start:end] for start, end in find_sentences(p.content, 0, 0)] for p in posts]
    remixed = []
    for first, second in zip(texts * REMIXES, random.choices(texts, k=REMIXES * len(texts)), strict=True):
        clauses = first[: random.randint(0, len(first))] + second[random.randint(0, len(second)) :]
        kept = random.uniform(0.7, 1)
        if text := "".join(clause for clause in clauses if random.random() < kept):
            remixed.append(Post("", text))
    return remixed
