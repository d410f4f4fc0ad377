"""What the analysers' starter and its teachers learn from, and what they are measured on."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import rjieba

from corpus.posts import Post
from corpus.sentences import find_sentences
from detector.analysers.affect import LONGEST_SENTENCE, SHORTEST_SENTENCE
from training.analysers import affect
from training.analysers.causes.documents import COMMA, Document, read_documents
from training.analysers.causes.lessons import variants
from training.analysers.questions.boards import board_questions
from training.analysers.questions.reading import read_questions, split
from training.analysers.rubric.reading import read_essays
from training.analysers.task import load_task
from training.keywords import simplify
from training.labels import read_unlabelled
from training.starter import MOOD_BOARDS, is_kept_for_measuring

CLAUSES_BEFORE, CLAUSES_AFTER = 4, 2
LONGEST_SCENE = 130


@dataclass(frozen=True)
class Course:
    """One task's data. The tests are in none of the rest."""

    examples: Sequence[Any]
    tests: Sequence[Any]
    for_student: Sequence[Any] = ()
    """More examples, which the teacher does without."""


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
        clinic, fifth = split(read_questions([sets / "public_health_questions/train.csv"]))
        self.courses = {
            "affect": Course(
                affect.read([sets / "chinese_emobank", affect.WRITTEN]),
                affect.read([sets / "rocling2021_edu/test_ans.csv"]),
            ),
            "causes": Course(documents, first_fold),
            "questions": Course(clinic, fifth, board_questions(posts)),
        }

    def unlabelled(self, task: str, count: int) -> list[Post]:
        """Up to so many new texts for a teacher to answer, since a student learns the labelled by heart."""
        random, examples = Random(0), self.courses[task].examples
        own = [load_task(task).post(example).content for example in examples]
        if task == "causes":
            # The teacher knows only news, and would take every symptom on a mood board for an emotion.
            scenes = [*_scenes(self.everyday + self.essays, examples)]
            kinds = [scenes, scenes, [post.content for post in variants(examples, count, seed=0)]]
        elif task == "affect":
            words = _common_words(self.personal + self.essays, count // 4)
            kinds = [words, _sentences(self.personal), _sentences(self.essays), _remixes(own, count)]
        else:
            kinds = [_remixes(own, count)]
        drawn = (text for kind in kinds for text in random.sample(kind, min(len(kind), count // len(kinds))))
        return [Post("", text) for text in dict.fromkeys(drawn)]


def _pieces(text: str, shortest: int = 0, longest: int = 0) -> list[str]:
    """Sentences of about these lengths or, without any, clauses."""
    return [text[start:end] for start, end in find_sentences(text, shortest, longest)]


def _sentences(posts: Sequence[Post]) -> list[str]:
    return [each for post in posts for each in _pieces(post.content, SHORTEST_SENTENCE, LONGEST_SENTENCE)]


def _common_words(posts: Sequence[Post], count: int) -> list[str]:
    uses = Counter(word for post in posts for word in rjieba.cut(simplify(post.content)) if word.isalpha())
    return [word for word, _ in uses.most_common(count)]


def _scenes(posts: Sequence[Post], documents: Sequence[Document]) -> Iterator[str]:
    """The clauses around each use of a word that shows an emotion in one of the documents."""
    words = {word for document in documents for word in document.keywords.values() if len(word) > 1}
    keyword = re.compile("|".join(map(re.escape, words)))
    for post in posts:
        clauses = re.findall(r"\w+", simplify(post.content))
        for number, clause in enumerate(clauses):
            scene = COMMA.join(clauses[max(0, number - CLAUSES_BEFORE) : number + CLAUSES_AFTER + 1])
            if keyword.search(clause) and len(scene) <= LONGEST_SCENE:
                yield scene


def _remixes(texts: Sequence[str], count: int) -> list[str]:
    """The beginning of one text and the end of another, with some clauses left out."""
    random = Random(0)
    divided = [clauses for clauses in map(_pieces, texts) if len(clauses) > 1]
    remixed = []
    for _ in range(count):
        first, second = random.choices(divided, k=2)
        clauses = first[: random.randint(0, len(first))] + second[random.randint(0, len(second)) :]
        kept = random.uniform(0.7, 1)
        if text := "".join(clause for clause in clauses if random.random() < kept):
            remixed.append(text)
    return remixed
