"""Training `questions`: knowledge infusion, then multi-label fine-tuning (Chen, Zeng and Lee, 2021)."""

from training.analysers.questions.classifier import Recipe, figures, imitation, train
from training.analysers.questions.reading import Question, read_questions
from training.analysers.task import Task

TASK = Task(
    recipe=Recipe,
    extras=("knowledge",),
    read=read_questions,
    post=Question.post,
    train=train,
    figures=figures,
    imitation=imitation,
    limits=(
        "`questions` reads only the passages that are worded as questions, so it misses a need that is "
        "merely implied. Its figures are for texts known to be questions, and are lower on posts, where most "
        "questions are rhetorical. A label says what is asked about, and nothing of risk."
    ),
)
